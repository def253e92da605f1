"""What the compact model writes: statements and subgoals, and the hints that guide each token.

Shapes: N hypotheses, T tokens so far. The vocabularies leave room for LambdaBeam, as the Rust
model's do.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from cells import CELLS, INT, KINDS, LIST, POSITIONS, WINDOW, Array, View
from deepcoder import LAMBDAS, MAX_INT, OPERATIONS, Column, Statement
from model import EOS, PAD

FIRST_OPERATION, FIRST_LAMBDA, FIRST_VARIABLE, STATEMENT_VOCABULARY = 3, 26, 57, 74
INT_TOKEN, LIST_TOKEN, NOTHING, ZERO, SUBGOAL_VOCABULARY = 3, 4, 5, 6 + MAX_INT, 107
SLOTS_PER_OPERATION, SLOTS, COPIES, LONGEST_LABEL = 5, 117, 1, CELLS + 2
OPERATION_NAMES, LAMBDA_NAMES = list(OPERATIONS), list(LAMBDAS)


class Hints(NamedTuple):
    allowed: Array  # [N, vocabulary]
    slots: Array  # [N]
    copies: Array  # [N, COPIES]


def grammar() -> tuple[Array, Array]:
    """By operation and later token: the tokens always allowed, and the kind of variable wanted."""
    fixed = np.zeros((len(OPERATIONS), SLOTS_PER_OPERATION, STATEMENT_VOCABULARY), bool)
    wanted = np.full(fixed.shape[:2], -1)
    for n, (arguments, _, lambdas) in enumerate(OPERATIONS.values()):
        wanted[n, : len(arguments)] = [KINDS[argument] for argument in arguments]
        fixed[n, len(arguments), [FIRST_LAMBDA + LAMBDA_NAMES.index(f) for f in lambdas]] = True
        fixed[n, len(arguments) + bool(lambdas) :, EOS] = True
    return fixed, wanted


FIXED, WANTED = grammar()


def statement_hints(view: View, inputs: Array, prefixes: Array) -> Hints:
    """`inputs` [N] says which of the view's inputs each of `prefixes` [N, T] answers."""
    (count, written), kinds = prefixes.shape, view.kinds[inputs, 1:]
    if written == 0:
        has_int, has_list = ((kinds == kind).any(1, keepdims=True) for kind in (INT, LIST))
        allowed = np.zeros((count, STATEMENT_VOCABULARY), bool)
        usable = has_list & (has_int | (WANTED != INT).all(1))
        allowed[:, FIRST_OPERATION : FIRST_OPERATION + len(OPERATIONS)] = usable
        allowed[:, EOS] = ~has_list[:, 0]
        slots = np.ones(count, np.int64)
    else:
        operations = prefixes[:, 0] - FIRST_OPERATION
        allowed, wanted = FIXED[operations, written - 1], WANTED[operations, written - 1]
        allowed[:, FIRST_VARIABLE : FIRST_VARIABLE + WINDOW] = kinds == wanted[:, None]
        slots = 1 + operations * SLOTS_PER_OPERATION + written
    return Hints(allowed, slots, np.full((count, COPIES), PAD))


def subgoal_hints(view: View, inputs: Array, prefixes: Array) -> Hints:
    """A subgoal is its type, then a token for each cell."""
    count, written = prefixes.shape
    allowed, copies = np.zeros((count, SUBGOAL_VOCABULARY), bool), np.full((count, COPIES), PAD)
    if written > CELLS:
        allowed[:, EOS] = True
        return Hints(allowed, np.zeros(count, np.int64), copies)
    if written == 0:
        allowed[:, [INT_TOKEN, LIST_TOKEN]] = True
    else:
        is_int = prefixes[:, 0] == INT_TOKEN
        ended = ((written - 1) % POSITIONS > 0) & (is_int | (prefixes[:, -1] == NOTHING))
        allowed[:, NOTHING], allowed[:, NOTHING + 1 :] = ended | ~is_int, ~ended[:, None]
    copies[:, 0] = spell_goals(view)[inputs, written]
    return Hints(allowed, np.full(count, 1 + written), copies)


def spell_goals(view: View) -> Array:
    """[B, 1 + CELLS]."""
    cells = np.nan_to_num(view.items[:, 0] + ZERO, nan=NOTHING).reshape(-1, CELLS)
    types = np.where(view.kinds[:, 0] == INT, INT_TOKEN, LIST_TOKEN)
    return np.column_stack([types, cells.astype(np.int64)])


def spell_statement(statement: Statement, window: list[int]) -> list[int]:
    return [
        FIRST_OPERATION + OPERATION_NAMES.index(statement.operation),
        *(FIRST_VARIABLE + window.index(n) for n in statement.arguments),
        *(FIRST_LAMBDA + LAMBDA_NAMES.index(name) for name in statement.lambdas),
    ]


def read_statement(label: Sequence[int], window: list[int]) -> Statement:
    return Statement(
        OPERATION_NAMES[label[0] - FIRST_OPERATION],
        tuple(LAMBDA_NAMES[t - FIRST_LAMBDA] for t in label[1:] if t < FIRST_VARIABLE),
        tuple(window[t - FIRST_VARIABLE] for t in label[1:] if t >= FIRST_VARIABLE),
    )


def read_subgoal(label: Sequence[int]) -> Column:
    rows = (label[start : start + POSITIONS] for start in range(1, 1 + CELLS, POSITIONS))
    lists = [tuple(t - ZERO for t in takewhile(lambda t: t != NOTHING, row)) for row in rows]
    return tuple(items[0] if label[0] == INT_TOKEN else items for items in lists)
