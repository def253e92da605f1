"""`repro push` and `repro pull` beside DVC's: to a folder, and to S3 if a test server is up."""

import filecmp
import os
import shutil
from collections.abc import Iterator

from bench import Bench
from measure import Command, Failure, Usage
from runner import MIB, Tool, adopting, install
from table import Row


def rows(bench: Bench) -> Iterator[Row]:
    tools = install(bench)
    places = ["a folder"]
    if endpoint := os.environ.get("REPRO_TEST_S3"):
        places.append("S3")
        os.environ.update(
            AWS_ENDPOINT_URL=endpoint,
            AWS_ACCESS_KEY_ID=os.environ["REPRO_TEST_S3_KEY"],
            AWS_SECRET_ACCESS_KEY=os.environ["REPRO_TEST_S3_SECRET"],
            AWS_DEFAULT_REGION="us-east-1",
            AWS_EC2_METADATA_DISABLED="true",
        )
    loads = [(1, 1024 * MIB, "1 GiB in one file"), (2000, 4096, "2,000 files of 4 KiB")]
    if bench.small:
        loads = [(2, MIB, "two files")]
    for place in places:
        for files, size, load in loads:
            ours, theirs = (trip(bench, tools[n], place, files, size) for n in ("repro", "DVC"))
            yield Row(f"Push to {place}, {load}", ours[0], "DVC", theirs[0])
            yield Row(f"Pull from {place}, {load}", ours[1], "DVC", theirs[1])


def trip(bench: Bench, tool: Tool, place: str, files: int, size: int) -> tuple[Usage, Usage]:
    """A push, and a pull into a project that has only the pipeline and its lock file."""
    source, remote = bench.folder() / "data", bench.folder()
    source.mkdir()
    for number in range(files):
        with (source / str(number)).open("wb") as file:
            file.writelines(os.urandom(min(size, MIB)) for _ in range(max(1, size // MIB)))
    url = f"s3://private/{os.getpid()}/{remote.name}" if place == "S3" else str(remote)
    first, second = adopting(bench, tool, source), adopting(bench, tool, source)
    bench.run(tool.command, first)
    program = tool.command[0]
    arguments: Command = ["-q", url]
    if tool.file == "dvc.yaml":
        arguments = ["-q"]
        shutil.copy(first / "dvc.lock", second)
        for project in (first, second):
            bench.run([program, "remote", "add", "--default", "shared", url], project)
    else:
        shutil.copytree(first / "locks", second / "locks")

    os.sync()
    push = bench.run([program, "push", *arguments], first).usage
    os.sync()
    pull = bench.run([program, "pull", *arguments], second).usage
    names = list(map(str, range(files)))
    if filecmp.cmpfiles(first / "data", second / "data", names, shallow=False)[0] != names:
        raise Failure(f"{program} pulled wrong files")
    for folder in (first, second, remote):
        shutil.rmtree(folder)
    return push, pull
