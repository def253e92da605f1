"""Checks that a device trains and searches as the CPU does, from one seed and without dropout."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench import COMPACT, MUON, PAPER, TOY, Bench, Json, Recipe
from searching import method, programs, solve

# The paper's architecture, at a size that the CPU can follow and that learns in seconds.
MODELS = [COMPACT, PAPER | {"width": 64, "mlp": 128, "layers": 2, "decoder_layers": 2}]
# The largest relative gap between two losses.
CURVE_TOLERANCE = {"f32": 0.005, "bf16": 0.05}
# Of the tasks that either device solves, the least share with the same program.
LEAST_AGREEMENT = {"f32": 0.95, "bf16": 0.7}


def checks(bench: Bench, model: Json) -> Iterator[tuple[bool, str]]:
    """Whether each check passed, and what it found."""
    both = (replace(bench, device="cpu"), bench)
    model = model | {"dropout": 0} | (TOY if bench.small else {})
    steps, batch, count = (60, 16, 20) if bench.small else (500, 128, 100)
    long = Recipe(model, MUON, steps, steps, batch)
    synthesizer, decomposer = bench.train_synthesizer(long)[0], bench.train_decomposer(long)[0]
    tasks = bench.tasks(count, per_search=10)
    for precision, tolerance in CURVE_TOLERANCE.items():
        name = f"{model['architecture']}, {precision}"
        # Rounding differences grow with every step, so only the start of a curve is compared.
        short = Recipe(model, MUON, 20, 5, min(batch, 32), precision, validation_records=32)
        trainings = {
            "synthesizer": [b.train_synthesizer(short)[0] for b in both],
            "SAD": [b.train_decomposer(short, synthesizer)[0] for b in both],
        }
        for role, folders in trainings.items():
            gap = max(abs(b / a - 1) for a, b in zip(*map(losses, folders), strict=True))
            yield gap <= tolerance, f"{name}, {role} curve: gap {gap:.1e}, limit {tolerance}"
        for role, helper in [("synthesizer alone", None), ("with a decomposer", decomposer)]:
            runs = (solve(b, tasks, method(b, synthesizer, helper, precision)) for b in both)
            pairs = [pair for pair in zip(*map(programs, runs), strict=True) if any(pair)]
            same, least = sum(a == b for a, b in pairs), LEAST_AGREEMENT[precision]
            # Two searches that solve nothing prove nothing, but toy models may do no better.
            passed = same >= least * len(pairs) and (bool(pairs) or bench.small)
            yield (
                passed,
                f"{name}, {role}: {same} of {len(pairs)} programs agree, limit {least:.0%}",
            )


def losses(folder: Path) -> list[float]:
    """The SAD loss itself is left out: one different sample can move it a long way."""
    rows = csv.DictReader((folder / "curve.csv").read_text().splitlines())
    return [float(row[name]) for row in rows for name in ("supervised_loss", "validation_loss")]
