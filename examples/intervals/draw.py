"""Prints samples from a distribution, with its true mean, as JSON."""

import argparse
import json
import math
import random
from collections.abc import Callable
from statistics import NormalDist

# Each distribution's quantile function and mean.
DISTRIBUTIONS: dict[str, tuple[Callable[[float], float], float]] = {
    "normal": (NormalDist().inv_cdf, 0.0),
    "lognormal": (lambda p: math.exp(NormalDist().inv_cdf(p)), math.exp(0.5)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--distribution", choices=DISTRIBUTIONS, required=True)
    for name in ("--size", "--trials", "--seed"):
        parser.add_argument(name, type=int, required=True)
    args = parser.parse_args()
    if args.size < 2 or args.trials < 1:
        parser.error("--size must be at least 2, and --trials at least 1")

    quantile, mean = DISTRIBUTIONS[args.distribution]
    # Python promises the same stream across versions for `random()` alone, not for `gauss()`.
    uniform = random.Random(f"draw {args.seed} {args.distribution} {args.size}").random
    # Rounded, because maths libraries may differ in the last bit.
    samples = [
        [round(quantile(uniform()), 6) for _ in range(args.size)] for _ in range(args.trials)
    ]
    print(json.dumps({"distribution": args.distribution, "mean": mean, "samples": samples}))


if __name__ == "__main__":
    main()
