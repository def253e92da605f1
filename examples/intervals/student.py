"""Scores Student's t interval on each sample."""

import math
from functools import cache

import trials


def main() -> None:
    args = trials.arguments(__doc__).parse_args()
    trials.score(args.samples, lambda sample: interval(sample, args.level))


def interval(sample: list[float], level: float) -> trials.Intervals:
    mean, error = trials.mean_and_error(sample)
    margin = critical_value(level, len(sample) - 1) * error
    return {"t": (mean - margin, mean + margin)}


@cache
def critical_value(level: float, freedom: int) -> float:
    """The t for which P(|T| < t) is `level`.

    With T = sqrt(freedom) tan(angle), the angle's density is proportional to cos^(freedom - 1).
    """
    low, high = 0.0, math.pi / 2
    wanted = level * cosine_integral(freedom - 1, high)
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if cosine_integral(freedom - 1, angle) < wanted else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def cosine_integral(power: int, angle: float) -> float:
    """The integral of cos^power from 0 to `angle`, by the reduction formula."""
    integral = math.sin(angle) if power % 2 else angle
    for n in range(2 + power % 2, power + 1, 2):
        integral = (math.cos(angle) ** (n - 1) * math.sin(angle) + (n - 1) * integral) / n
    return integral


if __name__ == "__main__":
    main()
