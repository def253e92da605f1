"""What the compact model reads of DeepCoder: a grid with a cell for each example and position.

Shapes: B inputs, V values (the goal, then the variables in view), E examples, P positions.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from deepcoder import MAX_INT, Column, State, items

Array = NDArray[Any]

EXAMPLES, POSITIONS, WINDOW, PINNED_INPUTS = 3, 5, 5, 2
CELLS = EXAMPLES * POSITIONS
SYMBOLS, ALPHABET, NUMBERS = 1 + WINDOW, 2 + 2 * MAX_INT, 11 + WINDOW * (11 + 15)
ABSENT, INT, LIST = 0, 1, 2
KINDS = {int: INT, tuple: LIST}
AT = np.arange(POSITIONS)


def window(variables: int, inputs: int) -> list[int]:
    """The positions of the variables in view, newest first."""
    pinned = min(inputs, PINNED_INPUTS)
    return [*range(pinned), *range(pinned, variables)[pinned - WINDOW :]][::-1]


class View(NamedTuple):
    kinds: Array  # [B, V]
    items: Array  # [B, V, E, P], 0 past the end. An int is one item.
    lengths: Array  # [B, V, E, 1]

    @classmethod
    def of(cls, states: Sequence[State], goals: Sequence[Column], inputs: Sequence[int]) -> Self:
        kinds = np.full((len(states), SYMBOLS), ABSENT)
        grid = np.zeros((*kinds.shape, EXAMPLES, POSITIONS), np.int64)
        lengths = np.zeros((*kinds.shape, EXAMPLES, 1), np.int64)
        for b, (state, goal, count) in enumerate(zip(states, goals, inputs, strict=True)):
            for v, column in enumerate([goal, *(state[n] for n in window(len(state), count))]):
                kinds[b, v] = KINDS[type(column[0])]
                for e, row in enumerate(map(items, column)):
                    grid[b, v, e, : len(row)], lengths[b, v, e] = row, len(row)
        return cls(kinds, grid, lengths)

    def features(self) -> tuple[Array, Array]:
        """Symbols [B, cells, SYMBOLS] and numbers [B, cells, NUMBERS]."""
        kinds = self.kinds[..., None, None]
        is_int, valid = kinds == INT, self.lengths > AT
        # An int stands at every position.
        x, has = np.where(is_int, self.items[..., :1], self.items), valid | is_int
        largest = self.items.max(-1, keepdims=True, where=valid, initial=-MAX_INT)
        smallest = self.items.min(-1, keepdims=True, where=valid, initial=MAX_INT)
        element = stack(
            *(has, x / 20, signed_log(x), np.sign(x), x % 2, np.sign(x - before(x)) * (AT > 0)),
            np.where(is_int, x > AT, self.lengths == AT + 1),
            np.where(is_int, x == AT, x == largest),
            ~is_int & (x == smallest),
        )
        types = np.broadcast_to(stack(is_int, kinds == LIST), (*x.shape, 2))
        own = np.concatenate([types, element * has[..., None]], -1)
        related = self.relations(x, has) * (kinds[:, 1:, ..., None] != ABSENT)
        variables = np.moveaxis(np.concatenate([own[:, 1:], related], -1), 1, 3)
        parts = [part.reshape(len(x), CELLS, -1) for part in (own[:, 0], variables)]
        symbols = np.moveaxis((x + MAX_INT + 1) * has, 1, 3).reshape(len(x), CELLS, SYMBOLS)
        return symbols, np.concatenate(parts, -1)

    def relations(self, elements: Array, has: Array) -> Array:
        """How each variable's element `x` relates to the goal's `t`: [B, WINDOW, E, P, 15]."""
        t, x, has_t, has_x = elements[:, :1], elements[:, 1:], has[:, :1], has[:, 1:]
        known = np.where(self.lengths > AT, self.items, MAX_INT + 1)
        longer = self.lengths[:, 1:] - self.lengths[:, :1]
        from_end = self.lengths[:, 1:] - 1 - AT
        mirrored = np.take_along_axis(self.items[:, 1:], from_end.clip(0), -1)
        whole = stack(
            longer == 0,
            np.sign(longer),
            has_x & (x[..., None] != known[:, :1, :, None]).all(-1),
            has_t & (t[..., None] != known[:, 1:, :, None]).all(-1),
            has_t & (from_end >= 0) & (mirrored == t),
        )
        rise = t - before(t)
        pairs = stack(
            *(t == x, np.sign(t - x), (t - x) / 20, signed_log(t - x), np.sign(t * x)),
            np.log(np.abs(t).clip(1) / np.abs(x).clip(1)) * (t * x != 0),
            divides(x, t),
            t == -x,
            (1 * (rise == x) - (rise == -x)) * (AT > 0),
            divides(before(t), t) & (AT > 0),
        )
        return np.concatenate([whole, pairs * (has_t & has_x)[..., None]], -1)


def stack(*features: Array) -> Array:
    return np.stack(np.broadcast_arrays(*features), -1, dtype=np.float32)


def before(x: Array) -> Array:
    """Position 0 wraps round, so callers mask it."""
    return x[..., AT - 1]


def signed_log(x: Array) -> Array:
    return np.asarray(np.sign(x) * np.log1p(np.abs(x)) / 2)


def divides(a: Array, b: Array) -> Array:
    return np.asarray((a != 0) & (b % np.where(a == 0, 1, a) == 0))
