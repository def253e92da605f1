"""Checks logits, SAD loss and gradients that the Rust code wrote against the PyTorch twin.

    pip install -r benchmarks/requirements.txt
    python benchmarks/twin/parity.py CASE_DIR...

Exits 0 if every value agrees to 1e-4, 1 if one does not, and 2 if a case cannot be read.
A loss above 1 is judged by its relative error: it multiplies two sums of many f32 logarithms.
The relative error is a tensor's largest difference over the twin's largest magnitude in it.

A case folder holds:
  case.json                 sizes, loss settings, records with their drawn samples, and the loss
  decomposer.safetensors    weights, matrices as [out, in]
  synthesizer.safetensors   the same
  results.safetensors       decomposer_logits, synthesizer_logits, and grad.NAME for each weight
"""

import argparse
import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from loss import Batch, Objective, pad, sad_loss
from model import PAD, Config, Transformer
from weights import stored_weights

TOLERANCE = 1e-4
SHOWN_GRADIENTS = 5
SIZES = ("width", "mlp", "heads", "layers", "stride", "distance", "memory_distance")


@dataclass(frozen=True)
class Difference:
    name: str
    absolute: float
    relative: float

    @property
    def misses(self) -> bool:
        error = min(self.absolute, self.relative) if self.name == "loss" else self.absolute
        return error > TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", metavar="CASE_DIR", type=Path, nargs="+")
    agreed = True
    for folder in parser.parse_args().cases:
        try:
            agreed &= report(folder, compare(folder))
        except (OSError, SafetensorError, ValueError) as error:
            parser.exit(2, f"{folder}: {error}\n")
        except KeyError as error:
            parser.exit(2, f"{folder}: case.json lacks {error}\n")
    return 0 if agreed else 1


def compare(folder: Path) -> list[Difference]:
    case = json.loads((folder / "case.json").read_bytes())
    sizes = {name: case[name] for name in SIZES}
    values, separator = case["value_vocabulary"], case["separator"]
    decomposer = load(
        folder / "decomposer.safetensors", Config(values, values, align_on=separator, **sizes)
    )
    synthesizer = load(
        folder / "synthesizer.safetensors", Config(values, case["statement_vocabulary"], **sizes)
    )
    objective = Objective(
        separator, case["supervised"], case["entropy_weight"], case["centre_advantage"]
    )
    records = case["records"]
    if not records or any(len(record["sample"]) <= len(record["subgoal"]) for record in records):
        raise ValueError("case.json needs records, each with a sample that reaches EOS's position")
    batch = Batch.of(records)
    sample = pad([record["sample"][: len(record["subgoal"]) + 1] for record in records])

    logits = decomposer(batch.states, batch.targets, batch.subgoals)
    loss = sad_loss(logits, synthesizer, batch, objective, sample)
    weights = stored_weights(decomposer)
    gradients = torch.autograd.grad(loss, list(weights.values()))
    twin = {
        "decomposer_logits": logits,
        "synthesizer_logits": synthesizer(batch.states, batch.targets, batch.statements),
        **{f"grad.{name}": gradient for name, gradient in zip(weights, gradients, strict=True)},
    }
    rust = read_like(folder / "results.safetensors", twin)
    for tensors in (twin, rust):
        tensors["decomposer_logits"] = tensors["decomposer_logits"][batch.subgoals != PAD]
        tensors["synthesizer_logits"] = tensors["synthesizer_logits"][batch.statements != PAD]
    # JSON has no NaN, so a loss that is not finite arrives as null.
    rust_loss = torch.tensor(math.nan if case["loss"] is None else case["loss"])
    return [difference("loss", rust_loss, loss)] + [difference(n, rust[n], twin[n]) for n in twin]


def load(path: Path, config: Config) -> Transformer:
    model = Transformer(config).eval()
    weights = stored_weights(model)
    with torch.no_grad():
        for name, stored in read_like(path, weights).items():
            weights[name].copy_(stored)
    return model


def read_like(path: Path, expected: dict[str, Tensor]) -> dict[str, Tensor]:
    """Insists on the expected names and shapes, so that nothing is skipped or broadcast."""
    found = load_file(path)
    for name in sorted(found.keys() | expected.keys()):
        has, needs = (list(t[name].shape) if name in t else "absent" for t in (found, expected))
        if has != needs:
            raise ValueError(f"{name} is {has} in {path.name} but {needs} in the twin")
    return found


@torch.no_grad()
def difference(name: str, rust: Tensor, twin: Tensor) -> Difference:
    absolute = (rust - twin).abs().nan_to_num(math.inf, math.inf).max()
    relative = absolute / twin.abs().max() if absolute > 0 else absolute
    return Difference(name, float(absolute), float(relative))


def report(folder: Path, differences: list[Difference]) -> bool:
    """Prints the loss, the logits and the worst gradients. Returns whether all agree."""
    misses = sum(d.misses for d in differences)
    print(f"{folder}: {misses} of {len(differences)} tensors differ by more than {TOLERANCE:.0e}")
    gradients = [d for d in differences if d.name.startswith("grad.")]
    shown = [d for d in differences if d not in gradients]
    shown += sorted(gradients, key=lambda d: -d.absolute)[:SHOWN_GRADIENTS]
    if (worst := max(gradients, key=lambda d: d.relative)) not in shown:
        shown.append(worst)
    print(f"  {'':<36} absolute  relative")
    for d in shown:
        verdict = "  MISS" if d.misses else ""
        print(f"  {d.name:<36} {d.absolute:8.1e}  {d.relative:8.1e}{verdict}")
    return misses == 0


if __name__ == "__main__":
    sys.exit(main())
