"""Scores the models that a profile built on ExeDec's test files. Run it in the project."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROWS = [("deepcoder", "synthesizer"), ("deepcoder", "exedec"), ("robustfill", "synthesizer")]
SPLITS = ["NONE", "LENGTH_GENERALIZATION"]
ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks/accuracy", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds DOMAIN/SPLIT.jsonl")
    parser.add_argument("--profile", default="best")
    parser.add_argument("--domain", choices=sorted(dict(ROWS)), help="default: each")
    parser.add_argument("--sad", type=Path, default=ROOT / "sad", metavar="PROGRAM")
    args = parser.parse_args()

    print(f"| Domain | Method | {' | '.join(SPLITS)} |\n|---|---|---|---|")
    for domain, method in ROWS:
        if args.domain in (None, domain):
            files = (args.data / domain / f"{split}.jsonl" for split in SPLITS)
            cells = (score(args.sad, args.profile, domain, method, file) for file in files)
            print(f"| {domain} | {method} | {' | '.join(cells)} |", flush=True)


def score(sad: Path, profile: str, domain: str, method: str, file: Path) -> str:
    """An answer counts only if `sad exec` gets the task's outputs from it."""
    tasks = lines(file.read_text())
    solve = ["solve", "--domain", domain, "--method", method, "--profile", profile]
    answers = lines(subprocess.check_output([sad, *solve, file], text=True))
    pairs = zip(tasks, answers, strict=True)
    tried = [task | {"program": answer["program"]} for task, answer in pairs if answer["program"]]
    results = []
    if tried:
        with tempfile.NamedTemporaryFile("w") as programs:
            print("\n".join(map(json.dumps, tried)), file=programs, flush=True)
            run = ["exec", "--domain", domain, programs.name]
            results = lines(subprocess.check_output([sad, *run], text=True))
    solved = sum(a["outputs"] == b["outputs"] for a, b in zip(tried, results, strict=True))
    return f"{100 * solved / len(tasks):.1f}% of {len(tasks)}"


def lines(text: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in text.splitlines() if line.strip()]


if __name__ == "__main__":
    main()
