"""`sad enumerate` beside the same search through the plain interpreter."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from bench import ROOT, Bench
from measure import Failure, Run, median
from table import Row, figure


def rows(bench: Bench, inputs: Path | None) -> Iterator[Row]:
    scalar = bench.binaries / "examples" / "count_scalar"
    if not scalar.exists():
        target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
        example = ["--package", "sad-lists-symbolic", "--example", scalar.name]
        bench.run(["cargo", "build", "--release", *example, "--target-dir", target], ROOT)
        scalar = target / "release" / "examples" / scalar.name

    start = median([bench.run([bench.binaries / "sad", "--version"]).usage for _ in range(3)])
    note = f"same counts; ours includes {figure(start.wall)} s of start-up"
    for length, drawn in [(2, 4), (3, 2)] if bench.small else [(4, 20), (5, 4)]:
        text = (inputs or bench.tasks(drawn, per_search=1)).read_text("utf-8-sig")
        lines = [line for line in text.splitlines() if line.strip()]
        file = bench.folder() / "inputs.jsonl"
        file.write_text("\n".join(lines))
        ours = bench.run(bench.sad("enumerate", "--max-length", length, file), stamp="{")
        theirs = bench.run([scalar, length, file], stamp="{")
        if counts(ours) != counts(theirs) or len(ours.lines) != len(lines):
            raise Failure(f"the counts differ: {counts(ours)} and {counts(theirs)}")
        work = (
            f"Enumeration to length {length}, {len(lines)} {'given' if inputs else 'drawn'} inputs"
        )
        yield Row(work, ours.usage, "scalar Rust, one thread", theirs.usage, note)


def counts(run: Run) -> list[tuple[list[int], list[int]]]:
    return [(row["all"], row["distinct"]) for row in (json.loads(line.text) for line in run.lines)]
