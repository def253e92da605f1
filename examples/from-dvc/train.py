"""Fits a line to data/train.csv by gradient descent, resuming from its checkpoint if it has one."""

import argparse
import csv
import json
import random
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
for name, kind in {"epochs": int, "rate": float, "decay": float, "seed": int}.items():
    parser.add_argument(f"--{name}", type=kind, required=True)
parser.add_argument("--checkpoints", type=Path, required=True)
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()

rows = list(csv.DictReader(Path("data/train.csv").read_text().splitlines()))
checkpoint = args.checkpoints / "state.json"
for path in (checkpoint, args.out):
    path.parent.mkdir(parents=True, exist_ok=True)

start = (0, random.Random(args.seed).random(), 0.0)
done, slope, offset = json.loads(checkpoint.read_text()) if checkpoint.exists() else start
for epoch in range(done, args.epochs):
    for row in rows:
        x, y = float(row["x"]), float(row["y"])
        error = slope * x + offset - y
        slope -= args.rate * (error * x + args.decay * slope)
        offset -= args.rate * error
    # Renamed into place, so that an interrupt leaves a whole checkpoint.
    partial = checkpoint.with_suffix(".partial")
    partial.write_text(json.dumps([epoch + 1, slope, offset]))
    partial.replace(checkpoint)
args.out.write_text(json.dumps({"slope": round(slope, 6), "offset": round(offset, 6)}))
