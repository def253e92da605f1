"""Prints each method's coverage in percent, its standard error, and the median width, as CSV."""

import argparse
import csv
import math
import statistics
import sys
from collections import defaultdict
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="what the methods printed")
    groups = defaultdict(list)
    for path in parser.parse_args().files:
        for row in csv.DictReader(path.read_text().splitlines()):
            groups[row["distribution"], int(row["size"]), row["method"]].append(row)

    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["distribution", "size", "method", "coverage", "standard_error", "median_width"])
    for setting, rows in sorted(groups.items()):
        share = statistics.fmean(int(row["covers"]) for row in rows)
        error = math.sqrt(share * (1 - share) / len(rows))
        width = statistics.median(float(row["width"]) for row in rows)
        table.writerow([*setting, f"{100 * share:.1f}", f"{100 * error:.1f}", f"{width:.2f}"])


if __name__ == "__main__":
    main()
