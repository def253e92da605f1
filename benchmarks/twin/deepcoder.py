"""DeepCoder: its interpreter, its task files and the paper's tokens."""

import json
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from loss import Record
from model import EOS

MAX_INT, MAX_VARIABLES = 50, 10

Value = int | tuple[int, ...]
Column = tuple[Value, ...]  # A variable's value on each example.
State = tuple[Column, ...]

UNARY: dict[str, Callable[..., int]] = {
    "(+1)": lambda x: x + 1,
    "(-1)": lambda x: x - 1,
    "(*2)": lambda x: x * 2,
    "(/2)": lambda x: x // 2,
    "(*(-1))": lambda x: -x,
    "(**2)": lambda x: x * x,
    "(*3)": lambda x: x * 3,
    "(/3)": lambda x: x // 3,
    "(*4)": lambda x: x * 4,
    "(/4)": lambda x: x // 4,
}
PREDICATES: dict[str, Callable[..., int]] = {
    "(>0)": lambda x: x > 0,
    "(<0)": lambda x: x < 0,
    "(%2==0)": lambda x: x % 2 == 0,
    "(%2==1)": lambda x: x % 2 == 1,
}
BINARY: dict[str, Callable[..., int]] = {
    "(+)": operator.add,
    "(-)": operator.sub,
    "(*)": operator.mul,
    "(min)": min,
    "(max)": max,
}
LAMBDAS = UNARY | PREDICATES | BINARY


class Operation(NamedTuple):
    arguments: tuple[type, ...]
    run: Callable[..., Any]  # Takes the lambda first, and gives None where it is undefined.
    lambdas: tuple[str, ...] = ()


OPERATIONS = {
    "Head": Operation((tuple,), lambda xs: xs[0] if xs else None),
    "Last": Operation((tuple,), lambda xs: xs[-1] if xs else None),
    "Take": Operation((int, tuple), lambda n, xs: xs[:n]),
    "Drop": Operation((int, tuple), lambda n, xs: xs[n:]),
    "Access": Operation((int, tuple), lambda n, xs: xs[n] if 0 <= n < len(xs) else None),
    "Minimum": Operation((tuple,), lambda xs: min(xs, default=None)),
    "Maximum": Operation((tuple,), lambda xs: max(xs, default=None)),
    "Reverse": Operation((tuple,), lambda xs: xs[::-1]),
    "Sort": Operation((tuple,), lambda xs: tuple(sorted(xs))),
    "Sum": Operation((tuple,), sum),
    "Map": Operation((tuple,), lambda f, xs: tuple(map(f, xs)), tuple(UNARY)),
    "Filter": Operation((tuple,), lambda f, xs: tuple(filter(f, xs)), tuple(PREDICATES)),
    "Count": Operation((tuple,), lambda f, xs: sum(map(f, xs)), tuple(PREDICATES)),
    "ZipWith": Operation((tuple, tuple), lambda f, xs, ys: tuple(map(f, xs, ys)), tuple(BINARY)),
    "Scanl1": Operation((tuple,), lambda f, xs: tuple(accumulate(xs, f)), tuple(BINARY)),
}

WORDS = ["|", "=", "INPUT", "[", "]", *OPERATIONS, *LAMBDAS]
WORDS += [f"x{n}" for n in range(MAX_VARIABLES)] + [str(n) for n in range(-MAX_INT, MAX_INT + 1)]
TOKENS = {word: token for token, word in enumerate(WORDS, EOS + 1)}
VOCABULARY = EOS + 1 + len(WORDS)


class Statement(NamedTuple):
    operation: str
    lambdas: tuple[str, ...]  # One or none.
    arguments: tuple[int, ...]  # Positions in the state.

    def __str__(self) -> str:
        return " ".join([self.operation, *self.lambdas, *(f"x{n}" for n in self.arguments)])

    def run(self, state: State) -> Column | None:
        """None if the statement is undefined or leaves the range on any example."""
        run, lambdas = OPERATIONS[self.operation].run, [LAMBDAS[name] for name in self.lambdas]
        examples = zip(*(state[n] for n in self.arguments), strict=True)
        column = tuple(run(*lambdas, *values) for values in examples)
        fails = any(v is None or any(abs(x) > MAX_INT for x in items(v)) for v in column)
        return None if fails else column


class Step(NamedTuple):
    state: State
    target: Column
    subgoal: Column
    statement: Statement

    def record(self) -> Record:
        states = (
            " | ".join(f"x{n} = {show(value)}" for n, value in enumerate(values))
            for values in zip(*self.state, strict=True)
        )
        return Record(
            states=[tokens(state) for state in states],
            targets=[tokens(show(value)) for value in self.target],
            subgoal=tokens(" | ".join(map(show, self.subgoal))),
            statement=tokens(str(self.statement)),
        )


@dataclass(frozen=True)
class Task:
    inputs: State
    target: Column
    program: tuple[Statement, ...]

    def steps(self) -> Iterator[Step]:
        state = self.inputs
        for statement in self.program:
            if (subgoal := statement.run(state)) is None:
                raise ValueError(f"`{statement}` fails on {state}")
            yield Step(state, self.target, subgoal, statement)
            state += (subgoal,)

    def show(self, program: tuple[Statement, ...]) -> str:
        sides = ["INPUT"] * len(self.inputs) + list(map(str, program))
        return " | ".join(f"x{n} = {side}" for n, side in enumerate(sides))


def read_tasks(path: Path) -> list[Task]:
    """Reads a test set as `sad generate` writes it, with variables named in order."""
    return [parse_task(json.loads(line)) for line in path.read_text().splitlines()]


def parse_task(task: dict[str, Any]) -> Task:
    def sides(text: str) -> list[str]:
        return [binding.split(" = ")[1] for binding in text.split(" | ")]

    def statement(operation: str, *words: str) -> Statement:
        arguments = tuple(int(word[1:]) for word in words if word not in LAMBDAS)
        return Statement(operation, tuple(word for word in words if word in LAMBDAS), arguments)

    return Task(
        tuple(zip(*(map(parse_value, sides(text)) for text in task["inputs"]), strict=True)),
        tuple(map(parse_value, task["outputs"])),
        tuple(statement(*side.split()) for side in sides(task["program"]) if side != "INPUT"),
    )


def parse_value(text: str) -> Value:
    return tuple(map(int, text[1:-1].split())) if text.startswith("[") else int(text)


def show(value: Value) -> str:
    return str(value) if isinstance(value, int) else " ".join(["[", *map(str, value), "]"])


def items(value: Value) -> tuple[int, ...]:
    return (value,) if isinstance(value, int) else value


def tokens(text: str) -> list[int]:
    return [TOKENS[word] for word in text.split()]
