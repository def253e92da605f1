"""The results, as one Markdown table and as JSON."""

import json
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from measure import Failure, Usage


@dataclass(frozen=True)
class Row:
    """Both usages are for the same work: `count` of `unit`, if it is shown as a rate."""

    work: str
    ours: Usage
    peer: str
    theirs: Usage
    note: str = ""
    count: int = 0
    unit: str = ""

    def cost(self, usage: Usage) -> str:
        if not self.count:
            return f"{figure(usage.wall)} s, {figure(usage.cpu)} CPU s"
        wall, cpu = quotient(self.count, usage.wall), quotient(self.count, usage.cpu)
        return f"{wall} {self.unit}/s, {cpu}/CPU s"

    def __str__(self) -> str:
        ours, theirs = self.ours, self.theirs
        ratios = f"{quotient(theirs.wall, ours.wall)}, {quotient(theirs.cpu, ours.cpu)}"
        memory = f"{ours.peak_bytes / 1e6:,.0f}, {theirs.peak_bytes / 1e6:,.0f}"
        cells = [self.work, self.cost(ours), self.peer, self.cost(theirs), ratios, memory]
        return f"| {' | '.join([*cells, self.note])} |"


@dataclass
class Table:
    hardware: str
    rows: list[Row] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def collect(self, name: str, rows: Iterable[Row]) -> None:
        """A failure ends its own suite and keeps every row so far."""
        try:
            for row in rows:
                print(row, file=sys.stderr, flush=True)
                self.rows.append(row)
        except (Failure, OSError) as error:
            print(f"error: {name}: {error}", file=sys.stderr, flush=True)
            self.failures.append(name)

    def save(self, path: Path | None) -> None:
        if path is not None:
            path.write_text(json.dumps(asdict(self), indent=2) + "\n")

    def __str__(self) -> str:
        lines = [
            "| Work | Ours | Peer | Theirs | Ratio: wall, CPU | Peak MB: ours, theirs | Note |",
            "|---|---|---|---|---|---|---|",
            *map(str, self.rows),
            "",
            f"A ratio is the peer's time over ours. Hardware: {self.hardware}.",
        ]
        return "\n".join(lines + [f"FAILED: {name}" for name in self.failures])


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def quotient(a: float, b: float) -> str:
    """A span of a toy run can be shorter than a tick of the CPU clock."""
    return figure(a / b) if a and b else "n/a"


def hardware() -> str:
    info = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", info)
    features = [flag for flag in ("avx2", "avx512_bf16", "amx_bf16") if flag in info.split()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    name, cores = model[1] if model else os.uname().machine, len(os.sched_getaffinity(0))
    return ", ".join([name, *features, f"{cores} cores", f"{memory:.0f} GiB"])
