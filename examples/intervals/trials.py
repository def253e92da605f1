"""What the interval methods share: reading samples, and scoring an interval from each."""

import argparse
import csv
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path

# The ends of each method's interval, by the method's name.
Intervals = dict[str, tuple[float, float]]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("samples", type=Path, help="what draw.py printed")
    parser.add_argument("--level", type=level, required=True)
    return parser


def level(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def mean_and_error(sample: list[float]) -> tuple[float, float]:
    size = len(sample)
    # `fsum`, because `sum` rounds differently from Python 3.12 on.
    mean = math.fsum(sample) / size
    squares = math.fsum([(x - mean) * (x - mean) for x in sample])
    return mean, math.sqrt(squares / (size * (size - 1)))


def score(samples: Path, methods: Callable[[list[float]], Intervals]) -> None:
    """Prints a CSV row for each sample and method."""
    drawn = json.loads(samples.read_text())
    rows = csv.writer(sys.stdout, lineterminator="\n")
    rows.writerow(["distribution", "size", "method", "trial", "covers", "width"])
    for trial, sample in enumerate(drawn["samples"]):
        setting = [drawn["distribution"], len(sample)]
        for method, (low, high) in methods(sample).items():
            covers = int(low <= drawn["mean"] <= high)
            rows.writerow([*setting, method, trial, covers, f"{high - low:.6f}"])
