"""Runs a command, and measures its wall time, CPU time and peak memory. Linux only."""

import os
import shlex
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

Command = Sequence[str | Path | int]
TICKS = os.sysconf("SC_CLK_TCK")


class Failure(Exception):
    """A command failed, so there is no figure to report."""


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    peak_bytes: int


@dataclass(frozen=True)
class Line:
    """A line of output, with the seconds that its process had used by then."""

    text: str
    wall: float
    cpu: float


@dataclass(frozen=True)
class Run:
    usage: Usage
    lines: list[Line]

    def between(self, marks: Sequence[Line]) -> Usage:
        """The median cost from one mark to the next, which leaves out start-up and shutdown."""
        spans = [
            replace(self.usage, wall=b.wall - a.wall, cpu=b.cpu - a.cpu) for a, b in pairwise(marks)
        ]
        return median(spans)


def median(usages: Sequence[Usage]) -> Usage:
    return Usage(
        statistics.median(usage.wall for usage in usages),
        statistics.median(usage.cpu for usage in usages),
        max(usage.peak_bytes for usage in usages),
    )


def run(command: Command, folder: Path, deadline: float | None = None, stamp: str = "") -> Run:
    """Keeps the lines that start with `stamp`, if it is given.

    `deadline` is a reading of `time.monotonic`.
    """
    words = list(map(str, command))
    start = time.monotonic()
    if deadline is not None and start >= deadline:
        raise Failure("no time was left")
    output, lines = [], []
    with subprocess.Popen(
        words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert process.stdout is not None
        alarm = threading.Timer((deadline or 0) - start, os.kill, [process.pid, signal.SIGTERM])
        if deadline is not None:
            alarm.start()
        try:
            for text in process.stdout:
                output.append(text)
                if stamp and text.startswith(stamp):
                    lines.append(Line(text, time.monotonic() - start, cpu_so_far(process.pid)))
        finally:
            alarm.cancel()
        _, status, used = os.wait4(process.pid, 0)
        end = time.monotonic()
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        late = deadline is not None and end >= deadline
        cause = "ran out of time" if late else f"exited with {process.returncode}"
        raise Failure(f"{shlex.join(words)}\n{cause}:\n{''.join(output[-20:])}")
    return Run(Usage(end - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024), lines)


def cpu_so_far(pid: int) -> float:
    """User and system seconds of all the process's threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / TICKS
