"""What the compact model reads of DeepCoder: a bag of cells for each variable in view.

Shapes: B inputs, V values (the goal, then the variables in view), G bags, E examples, P positions,
C cells. NaN stands for no element.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deepcoder import MAX_INT, Column, State, items

Array = NDArray[Any]

EXAMPLES, POSITIONS, WINDOW, PINNED_INPUTS = 3, 5, 6, 2
CELLS = EXAMPLES * POSITIONS
CODES = 2 + 2 * MAX_INT
SYMBOLS, ALPHABET, NUMBERS = 8, CODES * CODES, 4 * 8 + 18 * 6 + 3 * 5 + 6 + 11 + 3 * 5
RIDGE = 0.05
ABSENT, INT, LIST = 0, 1, 2
KINDS = {int: INT, tuple: LIST}
AT = np.arange(POSITIONS)


def window(variables: int, inputs: int) -> list[int]:
    """The positions of the variables in view, newest first."""
    pinned = min(inputs, PINNED_INPUTS)
    return [*range(pinned), *range(pinned, variables)[pinned - WINDOW :]][::-1]


class Contents(NamedTuple):
    symbols: Array  # [C, SYMBOLS]
    numbers: Array  # [C, NUMBERS]
    bags: Array  # [C], the bag of each cell
    inputs: Array  # [G], the input of each bag


class View(NamedTuple):
    kinds: Array  # [B, V]
    items: Array  # [B, V, E, P]. An int is one item.
    variables: list[State]  # Those in view, newest first.

    @classmethod
    def of(cls, states: Sequence[State], goals: Sequence[Column], inputs: Sequence[int]) -> Self:
        kinds = np.full((len(states), 1 + WINDOW), ABSENT)
        grid = np.full((*kinds.shape, EXAMPLES, POSITIONS), np.nan)
        variables = []
        for b, (state, goal, count) in enumerate(zip(states, goals, inputs, strict=True)):
            variables.append(tuple(state[n] for n in window(len(state), count)))
            for v, column in enumerate([goal, *variables[b]]):
                kinds[b, v] = KINDS[type(column[0])]
                for e, row in enumerate(map(items, column)):
                    grid[b, v, e, : len(row)] = row
        return cls(kinds, grid, variables)

    def contents(self) -> Contents:
        inputs, recency = np.nonzero(self.kinds[:, 1:])
        # The goal, the bag's variable and the newest variable: [3, G, E, P].
        which = inputs, np.stack([0 * recency, 1 + recency, 0 * recency + 1])
        values, is_int = self.items[which], (self.kinds[which] == INT)[..., None, None]
        lengths = np.isfinite(values).sum(-1, keepdims=True)
        is_cell = lengths[:2].max(0).clip(1) > AT
        # An int stands at every position.
        here = np.where(is_cell, np.where(is_int, values[..., :1], values), np.nan)
        t, x, y = here
        t0, x0 = before(t), before(x)
        rise, (t_length, x_length, y_length) = t - t0, lengths
        count = np.where(is_int[1], x, np.where(is_int[2], y, np.nan))
        pairs = [
            *((x, t), (y, t), (x, y), (x, rise), (x, t - y), (t0, t), (y, rise), (x, t + y)),
            *((x, ratio(t, y)), (x, ratio(t, t0)), (x0, x), (x0, t0), (x - x0, rise)),
            (item(values[1], x_length - 1 - AT), t),
            (item(values[1], x_length - t_length + AT), t),
            *((x_length, t_length), (y_length, t_length), (count, t_length)),
        ]
        firsts, seconds = (code(stack(*side)[is_cell]) for side in zip(*pairs, strict=True))
        codes = firsts * CODES + seconds
        lacking = (
            np.isfinite(here[b]) & (here[b][..., None] != values[a][..., None, :]).all(-1)
            for a, b in [(0, 1), (1, 0), (0, 2), (2, 0), (2, 1), (1, 2)]
        )
        newness = recency[:, None, None]
        others = [
            *places(values, is_int, lengths),
            agreement(here, is_cell),
            stack(*lacking, AT == 0, AT == 1, newness == 0, newness == 1, AT / 2),
            regression(stack(1, x, np.nan_to_num(y), np.nan_to_num(t0)), t),
        ]
        tables = SINGLE_TABLE[code(stack(t, x, y, rise)[is_cell])], PAIR_TABLE[codes]
        parts = [part.reshape(len(codes), -1) for part in tables] + [p[is_cell] for p in others]
        numbers = np.concatenate(parts, -1, dtype=np.float32)
        return Contents(codes[:, :SYMBOLS], numbers, np.nonzero(is_cell)[0], inputs)


def places(values: Array, is_int: Array, lengths: Array) -> Array:
    """Where an int points, or where an element stands in its list: [3, G, E, P, 5]."""
    n, others, mine = values[..., :1], values[..., None, :], values[..., None]
    of_int = stack(True, n > AT, n == AT, False, False)
    extremes = ~(others > mine).any(-1), ~(others < mine).any(-1)
    is_sorted = ~(np.diff(values) < 0).any(-1, keepdims=True)
    of_list = stack(False, lengths == AT + 1, *extremes, is_sorted) * np.isfinite(mine)
    return np.where(is_int[..., None], of_int, of_list)


def agreement(here: Array, is_cell: Array) -> Array:
    """How each cell's elements move against those of the bag's other cells: [G, E, P, 6]."""
    t, x, y = np.sign(here[..., None] - here.reshape(3, -1, 1, 1, CELLS))
    features = []
    for first, second in [(x, t), (y, t), (x, y)]:
        features.append(np.nansum(first * second, -1) / is_cell.sum((1, 2), keepdims=True))
        features.append(((np.abs(second) > 0) & (np.abs(second - first) > 0)).any(-1))
    return stack(*features)


def regression(terms: Array, t: Array) -> Array:
    """Lines through a bag's cells on the first 2, 3 and 4 terms: [G, E, P, 15]."""
    is_point = np.isfinite(terms.sum(-1) + t)[..., None]
    a, b = (
        np.where(is_point, side, 0.0).reshape(len(t), CELLS, -1) for side in (terms, t[..., None])
    )
    transposed = a.swapaxes(1, 2)
    gram, right = transposed @ a + RIDGE * np.eye(4), transposed @ b
    parts = []
    for n in (2, 3, 4):
        line = np.zeros_like(right)
        line[:, :n] = np.linalg.solve(gram[:, :n, :n], right[:, :n])
        parts += [np.broadcast_to(line.swapaxes(1, 2), a.shape), 2 * np.abs(b - a @ line)]
    numbers = np.concatenate(parts, -1).reshape(*t.shape, -1)
    return np.asarray(numbers / (1 + np.abs(numbers) / 3) * is_point)


def stack(*features: ArrayLike) -> Array:
    return np.stack(np.broadcast_arrays(*features), -1, dtype=np.float64)


def before(x: Array) -> Array:
    return np.where(AT > 0, x[..., AT - 1], np.nan)


def item(values: Array, index: Array) -> Array:
    inside = index.clip(0, POSITIONS - 1)
    return np.where(index == inside, np.take_along_axis(values, inside, -1), np.nan)


def ratio(a: Array, b: Array) -> Array:
    """Only where it is whole."""
    quotient = a / np.where(b == 0, np.nan, b)
    return np.where(quotient == np.floor(quotient), quotient, np.nan)


def code(n: Array) -> Array:
    """0 for nothing, or for a number out of range."""
    return np.where(np.abs(n) <= MAX_INT, n + MAX_INT + 1, 0).astype(np.int64)


def signed_log(x: Array) -> Array:
    return np.asarray(np.sign(x) * np.log1p(np.abs(x)) / 2)


def tables() -> tuple[Array, Array]:
    """By code, the features of one number and of a pair."""
    b = np.arange(-MAX_INT, MAX_INT + 1)
    a, size = b[:, None], np.log(np.abs(b).clip(0.5))
    singles = np.zeros((CODES, 8), np.float32)
    multiples = (b % k == 0 for k in (2, 3, 4))
    singles[1:] = stack(1, b / 20, signed_log(b), np.sign(b), *multiples, np.isin(b, b * b))
    pairs = np.zeros((CODES, CODES, 6), np.float32)
    pairs[1:, 1:] = stack(
        *(np.sign(b - a), signed_log(b - a), signed_log(b + a), np.sign(a * b)),
        size - size[:, None],
        ((b == 0) | np.isfinite(ratio(b, a))) - 0.5,
    )
    return singles, pairs.reshape(ALPHABET, -1)


SINGLE_TABLE, PAIR_TABLE = tables()
