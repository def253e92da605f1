"""The compact model's rules: one for each well-typed statement, and one that copies the target.

Shapes: B inputs, N hypotheses, R rules, T tokens. Inputs with fewer rules are padded with rules
that offer only PAD.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from cells import ABSENT, CELLS, KINDS, POSITIONS, WINDOW, Array, View
from deepcoder import LAMBDAS, MAX_INT, OPERATIONS, Column, Statement, items
from labels import (
    INT_TOKEN,
    LIST_TOKEN,
    LONGEST_LABEL,
    NOTHING,
    OPERATION_NAMES,
    ZERO,
    spell_goals,
    spell_statement,
)
from model import PAD

GATES, FAMILIES, COMPANIES = 139, 24, 3
NO_GATE = -1
COMMUTATIVE = {"(+)", "(*)", "(min)", "(max)"}
GIVE_INTS = {"Head", "Last", "Access", "Minimum", "Maximum", "Sum", "Count"}


class Rules(NamedTuple):
    gates: Array  # [B, R, 2], among those of all bags end to end
    families: Array  # [B, R]
    labels: Array  # [B, R, T], what each rule offers at each position

    @classmethod
    def of(cls, view: View, for_subgoals: bool) -> Self:
        lists = [statements(tuple(kinds[kinds != ABSENT])) for kinds in view.kinds[:, 1:]]
        shape = len(lists), 1 + max(len(listed.statements) for listed in lists)
        rules = cls(
            np.full((*shape, 2), NO_GATE),
            np.full(shape, FAMILIES - 1),
            np.full((*shape, LONGEST_LABEL), PAD),
        )
        first_gate = 0
        for b, (listed, variables) in enumerate(zip(lists, view.variables, strict=True)):
            own = slice(1, 1 + len(listed.statements))
            rules.gates[b, 0, 0] = first_gate
            rules.gates[b, own] = listed.gates + first_gate * (listed.gates != NO_GATE)
            rules.families[b, own], rules.labels[b, own] = listed.families, listed.spellings
            if for_subgoals and listed.statements:
                rules.labels[b, own, : 1 + CELLS] = [
                    offers(s.operation, s.lambdas, *(variables[n] for n in s.arguments))
                    for s in listed.statements
                ]
            first_gate += GATES * len(variables)
        if for_subgoals:
            rules.labels[:, 0, : 1 + CELLS] = spell_goals(view)
        return rules

    def offered(self, inputs: Array, prefixes: Array) -> Array:
        """[N, R]: the next token of each rule that the prefix has followed, else PAD."""
        written = prefixes.shape[1]
        labels = self.labels[inputs, :, : written + 1]
        return np.where((labels[..., :-1] == prefixes[:, None]).all(-1), labels[..., -1], PAD)


class Listed(NamedTuple):
    statements: list[Statement]  # Variables are numbered by recency.
    gates: Array
    families: Array
    spellings: Array


@cache
def statements(kinds: tuple[int, ...]) -> Listed:
    found, gates, first_gate = [], [], 1
    for name, (types, _, lambdas) in OPERATIONS.items():
        choices = [[n for n, kind in enumerate(kinds) if kind == KINDS[t]] for t in types]
        for form in [lambdas[n : n + 1] for n in range(len(lambdas) or 1)]:
            for reads in product(*choices):
                if reads[0] < reads[-1] and COMMUTATIVE.intersection(form):
                    continue
                found.append(Statement(name, form, reads))
                company = 0 if len(set(reads)) < len(reads) else 1 if 0 in reads else 2
                own = [n * GATES + COMPANIES * place for place, n in enumerate(reads)]
                gates.append([first_gate + company + gate for gate in own])
            first_gate += COMPANIES * len(types)
    spellings = [spell_statement(s, list(range(WINDOW))) for s in found]
    families = np.array([OPERATION_NAMES.index(s.operation) for s in found], np.int64)
    return Listed(found, padded(gates, 2, NO_GATE), families, padded(spellings, LONGEST_LABEL, PAD))


def padded(rows: Sequence[list[int]], length: int, filler: int) -> Array:
    filled = [row + [filler] * (length - len(row)) for row in rows]
    return np.array(filled, np.int64).reshape(-1, length)


@lru_cache(maxsize=1 << 14)
def offers(operation: str, lambdas: tuple[str, ...], *columns: Column) -> list[int]:
    """A subgoal's tokens under a rule. A cell that is undefined or out of range is PAD."""
    tokens = [INT_TOKEN if operation in GIVE_INTS else LIST_TOKEN]
    for values in zip(*columns, strict=True):
        first, last = items(values[0]), items(values[-1])
        if operation == "Access" and first[0] < 0:
            # The rules serve LambdaBeam too, where such an index counts from the end.
            values = (first[0] + len(last), last)
        result = OPERATIONS[operation].run(*(LAMBDAS[name] for name in lambdas), *values)
        numbers = (MAX_INT + 1,) if result is None else items(result)
        tokens += [n + ZERO if abs(n) <= MAX_INT else PAD for n in numbers]
        tokens += [NOTHING] * (POSITIONS - len(numbers))
    return tokens
