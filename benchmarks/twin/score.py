"""Prints the log-probability that a compact model gives each token of each step's true label."""

import argparse
import json
from pathlib import Path

from compact import Compact
from deepcoder import read_tasks
from labels import SUBGOAL_VOCABULARY
from loss import pick
from model import PAD
from train import compact_batch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="a tasks.jsonl from `sad generate --part test`")
    parser.add_argument("model", type=Path, help="the folder of its checkpoint")
    args = parser.parse_args()
    model = Compact.load(args.model)
    lessons = [(step, len(task.inputs)) for task in read_tasks(args.tasks) for step in task.steps()]
    batch = compact_batch(lessons, model.vocabulary == SUBGOAL_VOCABULARY)
    labels = batch[2]
    print(json.dumps(pick(model(*batch).log_softmax(-1), labels)[labels != PAD].tolist()))


if __name__ == "__main__":
    main()
