"""Runs the examples as their pages describe, each in a temporary copy.

REPRO names the runner. DVC, if set, names that program.
"""

import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent
# What running an example in place leaves behind.
BUILT = shutil.ignore_patterns(".repro", "locks", "tables", "work", "*.tar")


def program(variable: str) -> Path:
    """The program that a variable names, by a path or by a name on PATH."""
    found = shutil.which(os.environ.get(variable, ""))
    if found is None:
        raise RuntimeError(f"set {variable} to the path of the `{variable.lower()}` program")
    return Path(found).absolute()


def execute(folder: Path, *command: str | Path, status: int = 0) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode != status:
        raise AssertionError(f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def run(folder: Path, *words: str) -> Counter[str]:
    """How many jobs of each stage a run executes."""
    report = json.loads(execute(folder, program("REPRO"), "run", "--json", *words))
    return Counter(job.partition("@")[0] for job in report["ran"])


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


class InCopy(unittest.TestCase):
    def scratch(self) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def repro(self, folder: Path, *words: str | Path, status: int = 0) -> str:
        return execute(folder, program("REPRO"), *words, status=status)


class Intervals(InCopy):
    built: Path
    first_run: Counter[str]

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.built = Path(folder.name)
        shutil.copytree(EXAMPLES / "intervals", cls.built, ignore=BUILT, dirs_exist_ok=True)
        cls.first_run = run(cls.built)

    def setUp(self) -> None:
        self.project = self.scratch()
        shutil.copytree(self.built, self.project, dirs_exist_ok=True)
        self.table = self.project / "tables/quick.csv"

    def edit(self, name: str, old: str, new: str) -> None:
        text = (self.project / name).read_text()
        self.assertIn(old, text)
        (self.project / name).write_text(text.replace(old, new, 1))

    def assert_prints(self, command: str) -> None:
        """The README's transcript of a command is true, but for times and what it leaves out."""
        transcripts = blocks(self.project / "README.md", "text")
        [shown] = [text for text in transcripts if text.startswith(f"$ repro {command}\n")]
        printed = self.repro(self.project, *command.split())
        times = re.compile(r"[\d.]+s\b")
        for part in shown.partition("\n")[2].split("…\n"):
            self.assertIn(times.sub("", part), times.sub("", printed))

    def test_the_first_run_gives_the_readme_s_table_and_the_second_does_nothing(self) -> None:
        self.assertEqual(self.first_run, Counter(draw=4, student=4, bootstrap=4, table=1))
        [shown] = blocks(self.project / "README.md", "csv")
        self.assertEqual(self.table.read_text()[: len(shown)], shown)
        self.assertEqual(run(self.project), Counter())

    def test_the_claims_are_true(self) -> None:
        rows = list(csv.DictReader(self.table.read_text().splitlines()))

        def cells(column: str, distribution: str, size: str) -> dict[str, float]:
            chosen = (r for r in rows if (r["distribution"], r["size"]) == (distribution, size))
            return {row["method"]: float(row[column]) for row in chosen}

        skewed = cells("coverage", "lognormal", "10")
        self.assertTrue(skewed["percentile"] < skewed["t"] < 90, "C2")
        for size in ("10", "30"):
            self.assertTrue(93 < cells("coverage", "normal", size)["t"] < 97, "C1")
            for column in ("coverage", "median_width"):
                values = cells(column, "lognormal", size)
                self.assertGreater(values.pop("bootstrap-t"), max(values.values()), "C3")

    def test_critical_values_match_the_printed_tables_of_t(self) -> None:
        code = (
            "import student\nfor n in 1, 2, 9, 29: print(f'{student.critical_value(.95, n):.3f}')"
        )
        printed = execute(self.project, "python3", "-c", code)
        self.assertEqual(printed.split(), ["12.706", "4.303", "2.262", "2.045"])

    def test_a_param_reruns_only_the_jobs_that_use_it(self) -> None:
        before = self.table.read_text()
        self.edit("pipeline.yaml", "resamples: 199", "resamples: 399")
        self.assert_prints("status")
        self.assertIn("current: NO", self.repro(self.project, "audit", status=1))
        # Fewer than the README's, to save time.
        self.edit("pipeline.yaml", "resamples: 399", "resamples: 39")
        self.assertEqual(run(self.project), Counter(bootstrap=4, table=1))
        self.assertNotEqual(self.table.read_text(), before)
        self.edit("pipeline.yaml", "resamples: 39", "resamples: 199")
        self.assertEqual(run(self.project), Counter())
        self.assertEqual(self.table.read_text(), before)

    def test_a_comment_reruns_its_stage_and_no_later_one(self) -> None:
        self.edit("student.py", "import math", "# A comment.\nimport math")
        self.assertEqual(run(self.project), Counter(student=4))

    def test_the_second_profile_sits_beside_the_first(self) -> None:
        run(self.project, "--profile", "full", "--set", "trials=10")
        self.assertNotEqual(self.table.with_stem("full").read_text(), self.table.read_text())
        for profile in ("quick", "full"):
            self.assert_traced(self.repro(self.project, "audit", "--profile", profile))

    def assert_traced(self, audit: str) -> None:
        # An audit passes even if a claim's rows match nothing.
        self.assertNotIn("no evidence", audit)
        for claim, cells in {"C1": 2, "C2": 2, "C3": 12}.items():
            self.assertIn(f"{claim}: traced to {cells} cells", audit)

    def test_the_audit_passes_until_a_cell_is_edited(self) -> None:
        self.assert_prints("audit C2")
        self.edit("tables/quick.csv", "78.8", "94.8")
        audit = self.repro(self.project, "audit", status=1)
        self.assertIn("intact: NO", audit)
        self.assertIn("tables/quick.csv", audit)
        self.assertEqual(run(self.project), Counter())
        self.assert_prints("audit C2")

    def test_the_bundle_audits_and_reruns_without_the_project(self) -> None:
        self.repro(self.project, "export")
        elsewhere = self.scratch()
        shutil.move(self.project / "repro-quick.tar", elsewhere)
        shutil.rmtree(self.project)
        self.assert_traced(self.repro(elsewhere, "audit", "repro-quick.tar"))
        execute(elsewhere, "tar", "-xf", "repro-quick.tar")
        self.repro(elsewhere / "repro-quick", "audit", "--rerun", "C2")


class FromDvc(InCopy):
    # Of the outputs that DVC 3.68.0 gives for the page's dvc.yaml.
    DIGEST = "450ab71f0f369fbbf1a0b71fb91ee787d6785d14042460ed765406d4a910676c"

    def setUp(self) -> None:
        self.project = self.scratch()
        shutil.copytree(EXAMPLES / "from-dvc", self.project, dirs_exist_ok=True)
        for block in blocks(EXAMPLES.parent / "docs/from-dvc.md", "yaml"):
            if name := re.match(r"# (\w+\.yaml)\n", block):
                (self.project / name[1]).write_text(block)

    def digest(self) -> str:
        patterns = ("data/*.csv", "models/*.json", "metrics/*.json", "plots/*.csv")
        paths = sorted(path for pattern in patterns for path in self.project.glob(pattern))
        files = {str(path.relative_to(self.project)): path.read_bytes().hex() for path in paths}
        return hashlib.sha256(json.dumps(files).encode()).hexdigest()

    def test_after(self) -> None:
        self.assertEqual(run(self.project), Counter(split=1, train=4, evaluate=2))
        self.assertEqual(self.digest(), self.DIGEST)
        self.repro(self.project, "audit")

    @unittest.skipUnless("DVC" in os.environ, "DVC is not set")
    def test_before(self) -> None:
        settings = ("DVC_NO_ANALYTICS=1", f"DVC_SITE_CACHE_DIR={self.scratch()}")
        steps = ("init --no-scm", "config core.check_update false", "add data/raw.csv", "repro")
        for words in steps:
            execute(self.project, "env", *settings, program("DVC"), *words.split())
        self.assertEqual(self.digest(), self.DIGEST)
