"""The command-line options that `run` and `gpu` share."""

import argparse
from collections.abc import Sequence
from pathlib import Path


def parser(name: str, description: str | None, suites: Sequence[str]) -> argparse.ArgumentParser:
    def suite(text: str) -> str:
        if text not in suites:
            raise argparse.ArgumentTypeError(f"`{text}` is not one of {', '.join(suites)}")
        return text

    parser = argparse.ArgumentParser(f"benchmarks/{name}", description=description)
    add, names = parser.add_argument, ", ".join(suites)
    add("suites", nargs="*", type=suite, default=suites, metavar="SUITE", help=f"of {names}")
    add("--seed", type=int, default=2024, metavar="N", help="of the inputs and the models")
    add("--json", type=output, metavar="FILE", help="also write the measurements here")
    add("--compile", action="store_true", help="add the twin with torch.compile; takes minutes")
    return parser


def binaries(text: str) -> Path:
    for name in ("repro", "sad"):
        existing(f"{text}/{name}")
    return Path(text).resolve()


def existing(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text)


def output(text: str) -> Path:
    if Path(text).is_dir() or not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} must name a file in a folder that exists")
    return Path(text)
