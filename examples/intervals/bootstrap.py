"""Scores the percentile and bootstrap-t intervals on each sample."""

import math
import random
from collections.abc import Callable

import trials


def main() -> None:
    parser = trials.arguments(__doc__)
    parser.add_argument("--resamples", type=int, required=True)
    parser.add_argument("--seed", type=int, required=True)
    args = parser.parse_args()
    # With 199 resamples, a 95% interval ends at the fifth from each side.
    rank = round((args.resamples + 1) * (1 - args.level) / 2)
    if rank < 1:
        parser.error(f"{args.resamples} resamples are too few for a level of {args.level}")
    uniform = random.Random(f"bootstrap {args.seed}").random
    trials.score(args.samples, lambda sample: intervals(sample, args.resamples, rank, uniform))


def intervals(
    sample: list[float], resamples: int, rank: int, uniform: Callable[[], float]
) -> trials.Intervals:
    size = len(sample)
    mean, error = trials.mean_and_error(sample)
    means, pivots = [], []
    for _ in range(resamples):
        # Not `choices()`, whose draws may change between versions of Python.
        new_mean, new_error = trials.mean_and_error([sample[int(uniform() * size)] for _ in sample])
        shift = new_mean - mean
        means.append(new_mean)
        # A resample of one repeated value has no spread.
        pivots.append(shift / new_error if new_error else math.copysign(math.inf, shift))
    means.sort()
    pivots.sort()
    return {
        "percentile": (means[rank - 1], means[-rank]),
        "bootstrap-t": (mean - pivots[-rank] * error, mean - pivots[rank - 1] * error),
    }


if __name__ == "__main__":
    main()
