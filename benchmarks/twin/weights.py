"""The Rust code's names for weights, and its checkpoints."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn


def stored_weights(model: nn.Module) -> dict[str, Tensor]:
    """The model's parameters under the names that the files use."""
    weights: dict[str, Tensor] = {}
    for path, module in model.named_modules():
        name = path.replace(".layers.", ".").replace(".attention", ".self")
        own = dict(module.named_parameters(recurse=False))
        if isinstance(module, nn.LayerNorm):
            own["scale"] = own.pop("weight")
        for key, parameter in own.items():
            weights[name if len(own) == 1 else f"{name}.{key}"] = parameter
    return weights


def read_checkpoint(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The `sad` header and the f32 tensors. GPU hosts may lack the safetensors package."""
    data = bytearray(path.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    entries = json.loads(data[8:start])
    header = json.loads(entries.pop("__metadata__")["sad"])

    def tensor(entry: dict[str, Any]) -> Tensor:
        first, end = (start + offset for offset in entry["data_offsets"])
        return torch.frombuffer(data[first:end], dtype=torch.float32).view(entry["shape"])

    return header, {name: tensor(entry) for name, entry in entries.items()}
