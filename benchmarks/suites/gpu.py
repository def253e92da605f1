"""Times training and search on a GPU, checks its results against the CPU's, and runs `smoke`."""

import importlib.util
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import agreement
import options
import searching
import training
from bench import ROOT, Bench
from measure import Failure
from table import Table, hardware

# Leaves time to stop the jobs and print the table within ten minutes.
SECONDS = 570
SMOKE_FILES = ["pipeline.yaml", "paper/claims.yaml", "paper/published.yaml", "paper/settings.json"]


def main() -> int:
    deadline = time.monotonic() + SECONDS
    parser = options.parser("gpu", __doc__, ["train", "search", "agree", "smoke"])
    add = parser.add_argument
    add("--bin", type=options.binaries, required=True, metavar="DIR", help="has `repro` and `sad`")
    add("--device", choices=["cuda", "cpu"], default="cuda", help="`cpu` is a dry run at toy size")
    args = parser.parse_args()
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        parser.error(f"{sys.executable} has no torch; set PYTHON to an interpreter that has")
    libraries = [str(Path(torch.origin).with_name("lib")), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, libraries))

    with tempfile.TemporaryDirectory(prefix="repro-benchmarks-") as scratch:
        bench = Bench(
            args.bin, Path(scratch), args.device == "cpu", args.seed, args.device, deadline
        )
        try:
            table = Table(f"{device_name(bench)}; {hardware()}")
        except Failure as error:
            parser.exit(1, f"error: torch finds no GPU; `--device cpu` is a dry run\n{error}")
        timings = {"train": training.rows(bench, args.compile), "search": searching.rows(bench)}
        for name in filter(args.suites.__contains__, timings):
            table.collect(name, timings[name])

        # The checks are not timed, so they share the device.
        checks = [("agree", agreement.checks(bench, model)) for model in agreement.MODELS]
        checks = [check for check in [*checks, ("smoke", smoke(bench))] if check[0] in args.suites]
        with ThreadPoolExecutor() as pool:
            passed = list(pool.map(report, (check for _, check in checks)))
        table.failures += sorted({n for (n, _), ok in zip(checks, passed, strict=True) if not ok})
    print(f"\n{table}")
    table.save(args.json)
    return 1 if table.failures else 0


def device_name(bench: Bench) -> str:
    if bench.device == "cpu":
        return "no GPU (dry run)"
    # In another process: torch's memory would count in the peak of every later child.
    ask = "import torch; print('GPU', torch.cuda.get_device_name())"
    return bench.run([sys.executable, "-c", ask], stamp="GPU").lines[0].text[4:].strip()


def smoke(bench: Bench) -> Iterator[tuple[bool, str]]:
    """Runs in a copy, so that the project's own results stay as they are."""
    project = bench.folder()
    shutil.copytree(ROOT / "paper" / "source", project / "paper" / "source")
    for name in SMOKE_FILES:
        shutil.copy(ROOT / name, project / name)
    settings = ["--profile", "smoke", "--set", f"runtime.device={bench.device}"]
    usage = bench.run([bench.binaries / "repro", "run", "all", *settings], project).usage
    yield True, f"the smoke profile on {bench.device}, in {usage.wall:.0f} s"


def report(checks: Iterator[tuple[bool, str]]) -> bool:
    all_passed = True
    try:
        for passed, text in checks:
            print(f"- {'ok' if passed else 'FAILED'}: {text}\n", end="", flush=True)
            all_passed &= passed
    except (Failure, OSError) as error:
        print(f"- FAILED: {error}", flush=True)
        return False
    return all_passed


if __name__ == "__main__":
    sys.exit(main())
