"""Batches, the supervised loss and the SAD loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypedDict

import torch
import torch.nn.functional as F
from torch import Tensor

from model import EOS, PAD, Transformer


class Record(TypedDict):
    """One step of a program. No sequence has an EOS."""

    states: list[list[int]]
    targets: list[list[int]]
    subgoal: list[int]
    statement: list[int]


@dataclass(frozen=True)
class Batch:
    states: Tensor  # [B, E, T]
    targets: Tensor  # [B, E, T]
    subgoals: Tensor  # [B, T], with EOS
    statements: Tensor  # [B, T], with EOS

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        by_example = (len(records), len(records[0]["states"]), -1)
        return cls(
            pad([state for record in records for state in record["states"]]).view(by_example),
            pad([target for record in records for target in record["targets"]]).view(by_example),
            pad([[*record["subgoal"], EOS] for record in records]),
            pad([[*record["statement"], EOS] for record in records]),
        )


@dataclass(frozen=True)
class Objective:
    separator: int
    supervised: bool = True
    entropy_weight: float = 0.01
    centre_advantage: bool = False


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    """Pads to the longest row, and to one token if all are empty."""
    length = max(1, *map(len, rows))
    return torch.tensor([[*row, *[PAD] * (length - len(row))] for row in rows])


def supervised_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=PAD)


def sad_loss(
    logits: Tensor,
    synthesizer: Transformer,
    batch: Batch,
    objective: Objective,
    sample: Tensor | None = None,
) -> Tensor:
    """The loss of a decomposer's teacher-forced `logits`. `synthesizer` must be in eval mode.

    `sample` [B, T] replaces the draw at each label position.
    """
    counted = batch.subgoals != PAD
    log_p = logits.log_softmax(-1)
    p = log_p.exp()
    with torch.no_grad():
        if sample is None:
            sample = torch.multinomial(p.flatten(0, 1), 1).view_as(counted)
        # Sample and greedy baseline go through the synthesizer as one batch.
        drawn = torch.stack([sample, logits.argmax(-1)]).masked_fill(~counted, PAD).flatten(0, 1)
        goals = split(drawn, batch.states.shape[1], objective.separator)
        states, statements = batch.states.repeat(2, 1, 1), batch.statements.repeat(2, 1)
        sampled, greedy = reward(synthesizer, states, goals, statements).chunk(2)
        advantage = sampled - greedy
        if objective.centre_advantage:
            advantage -= advantage.mean()
    reinforce = -(advantage * (pick(log_p, sample) * counted).sum(1)).mean()
    entropy = (-(p * log_p).sum(-1) * counted).sum() / counted.sum()
    loss = reinforce - objective.entropy_weight * entropy
    return loss + supervised_loss(logits, batch.subgoals) if objective.supervised else loss


def split(tokens: Tensor, examples: int, separator: int) -> Tensor:
    """Cuts [B, T] at the first E - 1 separators into left-aligned parts [B, E, longest]."""
    is_separator = tokens == separator
    part = is_separator.cumsum(1).clamp(max=examples - 1)
    kept = ~is_separator & (tokens != EOS) & (tokens != PAD)
    example = torch.arange(examples, device=tokens.device)[:, None]
    member = kept[:, None] & (part[:, None] == example)  # [B, E, T]
    order = member.argsort(dim=-1, descending=True, stable=True)
    longest = max(1, int(member.sum(-1).max()))
    return torch.where(member, tokens[:, None], PAD).gather(-1, order[..., :longest])


def reward(synthesizer: Transformer, states: Tensor, goals: Tensor, statements: Tensor) -> Tensor:
    """The log-probability [B] of each statement, its EOS left out."""
    log_p = synthesizer(states, goals, statements).log_softmax(-1)
    return (pick(log_p, statements) * ((statements != PAD) & (statements != EOS))).sum(1)


def pick(log_p: Tensor, tokens: Tensor) -> Tensor:
    return log_p.gather(-1, tokens[..., None]).squeeze(-1)
