"""`sad solve` beside a twin that takes one task at a time, with the same checkpoints."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench import COMPACT, MUON, Bench, Json, Recipe
from measure import Failure, Run
from table import Row

BEAM, BATCH = 10, 25
# Sums round differently in batches of other shapes, which can swap two close hypotheses.
LEAST_AGREEMENT = 0.95


def rows(bench: Bench) -> Iterator[Row]:
    steps, count = (30, 2 * BATCH) if bench.small else (400, 11 * BATCH)
    recipe = Recipe(COMPACT, MUON, steps, steps, batch=32 if bench.small else 128)
    synthesizer, decomposer = bench.train_synthesizer(recipe)[0], bench.train_decomposer(recipe)[0]
    tasks = bench.tasks(count, per_search=10)
    for name, helper in [("synthesizer alone", None), ("with a decomposer", decomposer)]:
        settings = method(bench, synthesizer, helper)
        ours = solve(bench, tasks, settings)
        theirs = bench.run(bench.twin("solve", tasks, "--method", json.dumps(settings)), stamp="{")
        same = sum(a == b for a, b in zip(programs(ours), programs(theirs), strict=True))
        solved = sum(program is not None for program in programs(ours))
        note = f"{same} of {count} answers the same; {solved} solved"
        # The first batch is the warm-up.
        own, twin = (run.between([run.lines[BATCH - 1], run.lines[-1]]) for run in (ours, theirs))
        work = f"Search, compact model, beam {BEAM}, {name}"
        yield Row(work, own, "twin, one task at a time", twin, note, count - BATCH, "tasks")
        if same < LEAST_AGREEMENT * count:
            raise Failure(f"only {note}")


def method(
    bench: Bench, synthesizer: Path, decomposer: Path | None, precision: str = "f32"
) -> Json:
    return {
        "kind": "models",
        "synthesizer": str(synthesizer),
        "decomposer": decomposer and str(decomposer),
        "beam": BEAM,
        "batch": BATCH,
        "runtime": bench.runtime(precision),
    }


def solve(bench: Bench, tasks: Path, settings: Json) -> Run:
    """`sad solve` finds its method where the pipeline's `solver` stage would put it."""
    project = bench.folder()
    (project / "pipeline.yaml").touch()
    solvers = project / "artifacts" / "benchmark" / "deepcoder" / "solvers"
    solvers.mkdir(parents=True)
    (solvers / "models.json").write_text(json.dumps(settings))
    command = bench.sad("solve", "-j1", "--profile", "benchmark", "--method", "models", tasks)
    return bench.run(command, project, stamp="{")


def programs(run: Run) -> list[str | None]:
    return [json.loads(line.text)["program"] for line in run.lines]
