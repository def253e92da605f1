"""Writes each model's squared error on a part of the data, and its predictions for a plot."""

import argparse
import csv
import json
import statistics
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", help="the stem of a file in data/")
part = parser.parse_args().part

rows = list(csv.DictReader(Path(f"data/{part}.csv").read_text().splitlines()))
errors, points = {}, ["model,actual,predicted\n"]
for path in sorted(Path("models").glob("*.json")):
    model = json.loads(path.read_text())
    pairs = [(float(row["y"]), model["slope"] * float(row["x"]) + model["offset"]) for row in rows]
    errors[path.stem] = round(statistics.fmean((y - guess) ** 2 for y, guess in pairs), 6)
    points += [f"{path.stem},{y},{guess:.4f}\n" for y, guess in pairs]

for name, text in {
    f"metrics/{part}.json": [json.dumps(errors)],
    f"plots/{part}.csv": points,
}.items():
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(text))
