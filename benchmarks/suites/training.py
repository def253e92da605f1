"""Training steps beside the twin's, and a SAD step beside a solver-blind one."""

from collections.abc import Iterator
from dataclasses import replace

from bench import ADAMW, COMPACT, MUON, PAPER, TOY, Bench, Recipe
from measure import Run, Usage
from table import Row, quotient


def rows(bench: Bench, compiled: bool) -> Iterator[Row]:
    # A step of the paper's model takes seconds on a CPU.
    steps, window = (3, 1) if bench.device == "cpu" else (100, 25)
    paper, compact = Recipe(PAPER, ADAMW, steps, window), Recipe(COMPACT, MUON, 160, 40)
    if bench.small:
        paper, compact = (Recipe(r.model | TOY, r.optimiser, 8, 4, 16) for r in (paper, compact))
    tasks = bench.tasks(80 if bench.small else 2000, per_search=40)

    def twin(recipe: Recipe, *flags: str) -> Usage:
        command = bench.twin("train", tasks, *bench.options(recipe), *flags)
        return steady(bench.run(command, stamp="step "))

    def row(recipe: Recipe, what: str, ours: Usage, peer: str, theirs: Usage, note: str) -> Row:
        model = f"{'toy ' * bench.small}{recipe.model['architecture']} model"
        work = f"{what}, {model}, batch {recipe.batch}, {recipe.precision}"
        return Row(work, ours, peer, theirs, note, recipe.window * recipe.batch, "records")

    for recipe in (paper, replace(paper, precision="bf16"), compact):
        synthesizer, run = bench.train_synthesizer(recipe)
        ours = steady(run)
        note = f"{quotient(1000 * ours.wall, recipe.window)} ms a step"
        yield row(recipe, "Training", ours, "twin", twin(recipe), note)
        if recipe.precision == "f32":
            # The two costs are close, so their ratio needs more windows than the others do.
            longer = replace(recipe, steps=10 * recipe.window)
            blind, sad = (steady(bench.train_decomposer(longer, c)[1]) for c in (None, synthesizer))
            cost = f"costs {quotient(sad.wall, blind.wall)}x"
            yield row(recipe, "SAD step", sad, "our solver-blind step", blind, cost)
        elif compiled:
            # More windows, so that the median passes over a late recompilation.
            longer = replace(recipe, steps=recipe.steps + 3 * recipe.window)
            theirs = twin(longer, "--compile")
            yield row(recipe, "Training", ours, "twin with torch.compile", theirs, note)


def steady(run: Run) -> Usage:
    """The cost of one window. The first is the warm-up."""
    return run.between(run.lines)
