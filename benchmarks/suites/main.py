"""Times each feature beside its peer, and prints one table. All suites run if none is named."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import enumeration
import options
import runner
import searching
import sharing
import training
from bench import ROOT, Bench
from table import Table, hardware


def main() -> int:
    parser = options.parser("run", __doc__, ["runner", "share", "enumerate", "train", "search"])
    add = parser.add_argument
    add("--bin", type=options.binaries, metavar="DIR", help="use these `repro` and `sad` unbuilt")
    add("--scale", choices=["small", "full"], default="full", help="`small` only tries things out")
    add("--inputs", type=options.existing, metavar="FILE", help="tasks for `enumerate`")
    args = parser.parse_args()
    if args.bin is None:
        if subprocess.call([ROOT / "repro", "--version"], stdout=sys.stderr):
            return 1
        args.bin = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "release"

    table = Table(hardware())
    with tempfile.TemporaryDirectory(prefix="repro-benchmarks-") as scratch:
        bench = Bench(args.bin, Path(scratch), args.scale == "small", args.seed)
        suites = {
            "runner": runner.rows(bench),
            "share": sharing.rows(bench),
            "enumerate": enumeration.rows(bench, args.inputs),
            "train": training.rows(bench, args.compile),
            "search": searching.rows(bench),
        }
        for name in args.suites:
            table.collect(name, suites[name])
    print(table)
    table.save(args.json)
    return 1 if table.failures else 0


if __name__ == "__main__":
    sys.exit(main())
