"""What the suites share: the binaries, a scratch folder, and `sad`'s commands on DeepCoder.

The models and optimisers have the settings of pipeline.yaml.
"""

import json
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import measure
from measure import Command, Run

ROOT = Path(__file__).resolve().parents[2]
Json = dict[str, Any]

LENGTHS = {"stride": 60, "distance": 60, "memory_distance": 180}
LENGTHS |= {"longest_subgoal": 30, "longest_statement": 42}
COMPACT: Json = {"architecture": "compact", "width": 64, "mlp": 128, "heads": 4}
COMPACT |= {"layers": 1, "decoder_layers": 1, "dropout": 0}
PAPER: Json = {"architecture": "paper", "width": 512, "mlp": 1024, "heads": 4}
PAPER |= {"layers": 3, "decoder_layers": 3, "dropout": 0.1, "lengths": LENGTHS}
TOY: Json = {"width": 16, "mlp": 32, "heads": 2, "layers": 1, "decoder_layers": 1}

MUON: Json = {"rate": 8e-3, "muon_rate": 6e-3, "schedule": "linear-decay", "warmup": 50}
MUON |= {"betas": [0.9, 0.98], "epsilon": 1e-9, "weight_decay": 0.01, "clip": 1}
ADAMW = MUON | {"rate": 2e-4, "muon_rate": None, "schedule": "square-root", "warmup": 16000}
ADAMW |= {"weight_decay": 0.1}
REWARD: Json = {"entropy_weight": 0.01, "centre_advantage": False, "sampling": "teacher-forced"}
REWARD |= {"supervised": True}


@dataclass(frozen=True)
class Recipe:
    model: Json
    optimiser: Json
    steps: int
    window: int
    batch: int = 128
    precision: str = "f32"
    validation_records: int = 1


@dataclass(frozen=True)
class Bench:
    binaries: Path
    scratch: Path
    small: bool
    seed: int
    device: str = "cpu"
    deadline: float | None = None

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(self, command: Command, folder: Path | None = None, stamp: str = "") -> Run:
        return measure.run(command, folder or self.scratch, self.deadline, stamp)

    def sad(self, name: str, *arguments: str | Path | int) -> Command:
        return [self.binaries / "sad", name, "--domain", "deepcoder", *arguments]

    def twin(self, name: str, *arguments: str | Path) -> Command:
        return [sys.executable, ROOT / "benchmarks" / "twin" / f"{name}.py", *arguments]

    def generate(self, part: str, size: int, per_search: int) -> Path:
        out, is_test = self.folder(), part == "test"
        sampling = {"lengths": [1, 4], "per_search": per_search}
        config = json.dumps({"tasks" if is_test else "records": size, "sampling": sampling})
        options = ["--part", part, *(["--split", "benchmark"] * is_test), "--config", config]
        self.run(self.sad("generate", *options, "--seed", self.seed, "--out", out))
        return out

    def tasks(self, count: int, per_search: int) -> Path:
        return self.generate("test", count, per_search) / "tasks.jsonl"

    @cached_property
    def data(self) -> Command:
        train = self.generate("train", 2000 if self.small else 30_000, 40)
        return ["--data", train, "--validation", self.generate("validation", 256, 40)]

    def runtime(self, precision: str) -> Json:
        return {"device": self.device, "precision": precision, "threads": 1}

    def options(self, recipe: Recipe) -> list[str]:
        """For our trainers and the twin alike."""
        names = ("steps", "window", "batch", "validation_records", "optimiser")
        return [
            *("--model", json.dumps(recipe.model)),
            *("--training", json.dumps({name: getattr(recipe, name) for name in names})),
            *("--runtime", json.dumps(self.runtime(recipe.precision))),
        ]

    def train_synthesizer(self, recipe: Recipe) -> tuple[Path, Run]:
        return self.train(recipe, "train-synth", "--goal", "target")

    def train_decomposer(self, recipe: Recipe, critic: Path | None = None) -> tuple[Path, Run]:
        """On the SAD loss against the synthesizer `critic`, or else solver-blind."""
        reward = ["--synthesizer", str(critic), "--reward", json.dumps(REWARD)] if critic else []
        return self.train(recipe, "train-decomp", *reward)

    def train(self, recipe: Recipe, stage: str, *arguments: str) -> tuple[Path, Run]:
        """The model's folder, and the run with a line for each window."""
        out = self.folder()
        shared = ("--name", "benchmark", "--seed", str(self.seed), "--out", str(out))
        command = self.sad(stage, *shared, *self.data, *self.options(recipe), *arguments)
        return out, self.run(command, stamp="step ")
