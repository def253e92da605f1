"""Splits raw.csv into train.csv and valid.csv, all in the current directory."""

import argparse
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--fraction", type=float, required=True, help="the share to train on")
fraction = parser.parse_args().fraction

header, *rows = Path("raw.csv").read_text().splitlines(keepends=True)
cut = round(fraction * len(rows))
Path("train.csv").write_text("".join([header, *rows[:cut]]))
Path("valid.csv").write_text("".join([header, *rows[cut:]]))
