"""The beam search with compact models, one task at a time. Prints what `sad solve` prints."""

import argparse
import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from cells import Array, View, window
from compact import Compact, Memory
from deepcoder import MAX_VARIABLES, Column, State, Statement, Task, read_tasks
from labels import (
    LONGEST_LABEL,
    SUBGOAL_VOCABULARY,
    read_statement,
    read_subgoal,
    statement_hints,
    subgoal_hints,
)
from model import BOS, EOS, MASKED
from rules import Rules

Program = tuple[Statement, ...]


class Prompt(NamedTuple):
    program: Program
    state: State
    goal: Column
    score: float


class Written(NamedTuple):
    score: float
    prompt: int
    label: list[int]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="a tasks.jsonl from `sad generate --part test`")
    parser.add_argument("--method", type=json.loads, required=True, help="as for `sad evaluate`")
    args = parser.parse_args()
    method, device = args.method, args.method["runtime"]["device"]
    torch.set_num_threads(method["runtime"]["threads"])
    synthesizer = Compact.load(Path(method["synthesizer"])).to(device)
    decomposer = method["decomposer"] and Compact.load(Path(method["decomposer"])).to(device)
    for index, task in enumerate(read_tasks(args.tasks)):
        program = solve(task, synthesizer, decomposer, method["beam"])
        print(json.dumps({"index": index, "program": program and task.show(program)}), flush=True)


def solve(
    task: Task, synthesizer: Compact, decomposer: Compact | None, width: int
) -> Program | None:
    inputs = len(task.inputs)
    beam = [Prompt((), task.inputs, task.target, 0.0)]
    for variables in range(inputs, MAX_VARIABLES):
        if decomposer is not None:
            beam = [
                beam[prompt]._replace(goal=read_subgoal(label), score=score)
                for score, prompt, label in write(decomposer, beam, inputs, width)
            ]
        best: dict[State, Prompt] = {}
        for score, prompt, label in write(synthesizer, beam, inputs, width):
            statement = read_statement(label, window(variables, inputs)) if label else None
            if statement is None or (column := statement.run(beam[prompt].state)) is None:
                continue
            program, state = (*beam[prompt].program, statement), (*beam[prompt].state, column)
            if column == task.target:
                return program
            best.setdefault(state, Prompt(program, state, task.target, score))
        if not (beam := list(best.values())):
            break
    return None


@torch.inference_mode()
def write(model: Compact, prompts: list[Prompt], inputs: int, width: int) -> list[Written]:
    """One token-level beam search over all the prompts."""

    def tensor(array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(model.logits.weight.device)

    view = View.of([p.state for p in prompts], [p.goal for p in prompts], [inputs] * len(prompts))
    for_subgoals = model.vocabulary == SUBGOAL_VOCABULARY
    hint, rules = subgoal_hints if for_subgoals else statement_hints, Rules.of(view, for_subgoals)
    memory = model.encode(*map(tensor, (*view.contents(), rules.gates, rules.families)))
    scores, origins = np.array([p.score for p in prompts]), np.arange(len(prompts))
    tokens = np.full((len(prompts), 1), BOS)
    finished: list[Written] = []
    for _ in range(LONGEST_LABEL):
        hints = (*hint(view, origins, tokens[:, 1:]), rules.offered(origins, tokens[:, 1:]))
        logits = model.decode(memory, *(tensor(part[:, None]) for part in (tokens[:, -1], *hints)))
        totals = logits[:, 0].log_softmax(-1).cpu() + torch.from_numpy(scores)[:, None]
        scores, chosen = (part.numpy() for part in totals.flatten().topk(2 * width))
        rows, token = np.divmod(chosen, totals.shape[1])
        for n in np.flatnonzero((token == EOS) & (scores > MASKED / 2)):
            finished.append(Written(scores[n], origins[rows[n]], tokens[rows[n], 1:].tolist()))
        finished = sorted(finished, key=lambda written: -written.score)[:width]
        # Scores only fall, so nothing below a full pool's worst can enter it.
        worst = finished[-1].score if len(finished) == width else -math.inf
        live = np.flatnonzero((token != EOS) & (scores > max(worst, MASKED / 2)))[:width]
        if len(live) == 0:
            break
        scores, origins = scores[live], origins[rows[live]]
        tokens = np.column_stack([tokens[rows[live]], token[live]])
        parents = tensor(rows[live])
        memory = Memory(*(part.index_select(0, parents) for part in memory))
    return finished


if __name__ == "__main__":
    main()
