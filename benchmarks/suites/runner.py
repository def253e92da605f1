"""`repro run` on trivial jobs and on one large output, beside ninja, Snakemake and DVC."""

import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import ROOT, Bench
from measure import Command, Failure, Usage, median
from table import Row

MIB = 1 << 20


@dataclass(frozen=True)
class Tool:
    command: Command
    file: str
    no_ops: int  # How many to take the median of.
    setup: tuple[Command, ...] = ()

    def project(self, bench: Bench, text: str) -> Path:
        folder = bench.folder()
        (folder / self.file).write_text(text)
        for command in self.setup:
            bench.run(command, folder)
        # Nobody pays for flushing what an earlier run wrote.
        os.sync()
        return folder


def rows(bench: Bench) -> Iterator[Row]:
    tools = install(bench)
    sizes = [("ninja", 3000), ("ninja", 30_000), ("Snakemake", 1000), ("DVC", 100)]
    if bench.small:
        sizes = [("ninja", 30), ("Snakemake", 3), ("DVC", 3)]
    for peer, jobs in sizes:
        files = trivial_jobs(jobs)
        ours, theirs = (build(bench, tools[name], files[name], jobs) for name in ("repro", peer))
        yield Row(f"First run, {jobs:,} trivial jobs", ours[0], peer, theirs[0])
        yield Row(f"No-op run, {jobs:,} jobs", ours[1], peer, theirs[1])
    size = 16 if bench.small else 1024
    own, dvc = (take_in(bench, tools[name], size) for name in ("repro", "DVC"))
    yield Row(f"Taking in an output of {size:,} MiB", own, "DVC", dvc)


def install(bench: Bench) -> dict[str, Tool]:
    """The peers have a venv of their own, which only the runner's suites need."""
    venv = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "repro" / "peers"
    pip, ninja, snakemake, dvc = (venv / "bin" / n for n in ("pip", "ninja", "snakemake", "dvc"))
    if not pip.exists():
        bench.run([sys.executable, "-m", "venv", venv])
    bench.run([pip, "install", "--requirement", ROOT / "benchmarks" / "peers.txt"])
    os.environ.update(DVC_NO_ANALYTICS="1", DVC_SITE_CACHE_DIR=str(bench.folder()))
    offline = ([dvc, "config", key, "false"] for key in ("core.analytics", "core.check_update"))
    cores = str(len(os.sched_getaffinity(0)))
    return {
        "repro": Tool([bench.binaries / "repro", "run", "-q", "-j", cores], "pipeline.yaml", 5),
        "ninja": Tool([ninja, "--quiet", "-j", cores], "build.ninja", 5),
        "Snakemake": Tool([snakemake, "--quiet", "all", "--cores", cores], "Snakefile", 1),
        "DVC": Tool([dvc, "repro", "-q"], "dvc.yaml", 1, ([dvc, "init", "--no-scm"], *offline)),
    }


def trivial_jobs(jobs: int) -> dict[str, str]:
    """In each tool's language: job N writes N to out/N.txt."""
    numbers = list(range(jobs))
    return {
        "repro": f"stages:\n  write:\n    matrix: {{n: {numbers}}}\n"
        "    run: echo ${{ n }} > out/${{ n }}.txt\n"
        '    outs: ["out/${{ n }}.txt"]\n',
        "ninja": "rule write\n  command = echo $n > $out\n"
        + "".join(f"build out/{n}.txt: write\n  n = {n}\n" for n in numbers),
        "Snakemake": f'rule all:\n  input: expand("out/{{n}}.txt", n=range({jobs}))\n'
        'rule write:\n  output: "out/{n}.txt"\n  shell: "echo {wildcards.n} > {output}"\n',
        "DVC": f"stages:\n  write:\n    foreach: {numbers}\n    do:\n"
        "      cmd: echo ${item} > out/${item}.txt\n"
        '      outs: ["out/${item}.txt"]\n',
    }


def build(bench: Bench, tool: Tool, text: str, jobs: int) -> tuple[Usage, Usage]:
    """The first run, and a no-op run."""
    folder = tool.project(bench, text)
    (folder / "out").mkdir()
    first = bench.run(tool.command, folder).usage
    if any((folder / "out" / f"{n}.txt").read_text() != f"{n}\n" for n in range(jobs)):
        raise Failure(f"{tool.command[0]} wrote a wrong output")
    os.sync()
    return first, median([bench.run(tool.command, folder).usage for _ in range(tool.no_ops)])


def adopting(bench: Bench, tool: Tool, source: Path) -> Path:
    """A project whose one job only renames `source`, so that the time is the tool's."""
    key = "cmd" if tool.file == "dvc.yaml" else "run"
    job = f'mv "$(cat source)" {source.name}'
    text = f"stages:\n  adopt:\n    {key}: {job}\n    deps: [source]\n    outs: [{source.name}]\n"
    folder = tool.project(bench, text)
    (folder / "source").write_text(str(source))
    return folder


def take_in(bench: Bench, tool: Tool, mebibytes: int) -> Usage:
    """The file is fresh and unflushed."""
    source = bench.folder() / "large.bin"
    folder = adopting(bench, tool, source)
    with source.open("wb") as file:
        file.writelines(os.urandom(MIB) for _ in range(mebibytes))
    usage = bench.run(tool.command, folder).usage
    shutil.rmtree(folder)
    return usage
