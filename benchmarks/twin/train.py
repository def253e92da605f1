"""Trains a joint synthesizer on DeepCoder, with the JSON options of `sad train-synth`.

This is for timing: it builds a few batches beforehand, goes round them, and saves nothing.
"""

import argparse
import json
import random
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cells import View, window
from compact import Compact
from deepcoder import VOCABULARY, Step, read_tasks
from labels import (
    STATEMENT_VOCABULARY,
    spell_goals,
    spell_statement,
    statement_hints,
    subgoal_hints,
)
from loss import Batch, pad, supervised_loss
from model import EOS, Config, Transformer
from muon import Muon
from rules import Rules

MOST_BATCHES = 16

Lesson = tuple[Step, int]  # A step, and how many inputs its task has.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="a tasks.jsonl from `sad generate --part test`")
    for option in ("--model", "--training", "--runtime"):
        parser.add_argument(option, type=json.loads, required=True, metavar="JSON")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(args.runtime["threads"])
    device, training, settings = args.runtime["device"], args.training, args.training["optimiser"]

    model, collate = build(args.model)
    model.to(device)
    lessons = [(step, len(task.inputs)) for task in read_tasks(args.tasks) for step in task.steps()]
    draw = random.Random(0)
    batches = [
        [tensor.to(device) for tensor in collate(draw.choices(lessons, k=training["batch"]))]
        for _ in range(min(MOST_BATCHES, training["steps"]))
    ]

    hidden = model.hidden_matrices() if isinstance(model, Compact) and settings["muon_rate"] else []
    muon = Muon(hidden, settings["muon_rate"] or 0, settings["betas"][0], settings["weight_decay"])
    adamw = torch.optim.AdamW(
        [p for p in model.parameters() if all(p is not matrix for matrix in hidden)],
        betas=tuple(settings["betas"]),
        eps=settings["epsilon"],
        weight_decay=settings["weight_decay"],
        fused=True,
    )

    def loss_of(batch: list[Tensor]) -> Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=args.runtime["precision"] == "bf16"):
            return supervised_loss(model(*batch), batch[2])

    forward = torch.compile(loss_of, dynamic=True) if args.compile else loss_of
    for step, batch in zip(range(1, training["steps"] + 1), cycle(batches)):
        model.zero_grad()
        loss = forward(batch)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), settings["clip"], foreach=True)
        warmed = min(1, step / settings["warmup"])
        adamw.param_groups[0]["lr"] = settings["rate"] * warmed
        adamw.step()
        muon.step(warmed)
        if step % training["window"] == 0:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)


def build(sizes: dict[str, Any]) -> tuple[nn.Module, Callable[[Sequence[Lesson]], list[Tensor]]]:
    """The model, and what makes its arguments. The third of those is always the labels."""
    if sizes["architecture"] == "compact":
        return Compact(STATEMENT_VOCABULARY, sizes), compact_batch
    shape = {name: sizes[name] for name in ("width", "mlp", "heads", "layers", "dropout")}
    return Transformer(Config(VOCABULARY, VOCABULARY, **shape)), paper_batch


def paper_batch(lessons: Sequence[Lesson]) -> list[Tensor]:
    batch = Batch.of([step.record() for step, _ in lessons])
    return [batch.states, batch.targets, batch.statements]


def compact_batch(lessons: Sequence[Lesson], for_subgoals: bool = False) -> list[Tensor]:
    steps, inputs = zip(*lessons, strict=True)
    states = [step.state for step in steps]
    view = View.of(states, [step.target for step in steps], inputs)
    if for_subgoals:
        spelled = spell_goals(View.of(states, [step.subgoal for step in steps], inputs)).tolist()
    else:
        spelled = [spell_statement(s.statement, window(len(s.state), n)) for s, n in lessons]
    labels = pad([[*label, EOS] for label in spelled]).numpy()
    hint, rules = subgoal_hints if for_subgoals else statement_hints, Rules.of(view, for_subgoals)
    rows, prefixes = np.arange(len(labels)), (labels[:, :t] for t in range(labels.shape[1]))
    hints = [(*hint(view, rows, prefix), rules.offered(rows, prefix)) for prefix in prefixes]
    symbols, numbers, *owners = view.contents()
    arrays = [symbols, numbers, labels, *owners, rules.gates, rules.families]
    arrays += [np.stack(part, 1) for part in zip(*hints, strict=True)]
    return [torch.from_numpy(array).contiguous() for array in arrays]


if __name__ == "__main__":
    main()
