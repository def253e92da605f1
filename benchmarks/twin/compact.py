"""The compact model in PyTorch, for DeepCoder.

Shapes: B inputs or hypotheses, R rules, T tokens, W width, V vocabulary.
"""

from pathlib import Path
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cells import ALPHABET, NUMBERS, SYMBOLS
from labels import COPIES, SLOTS, STATEMENT_VOCABULARY, SUBGOAL_VOCABULARY
from model import BOS, MASKED, dense
from rules import FAMILIES, GATES
from weights import read_checkpoint, stored_weights

SYMBOL_WIDTH, BOUND, HANDICAP = 12, 30, 5


class Memory(NamedTuple):
    guides: Tensor  # [B, W]
    scores: Tensor  # [B, R]
    families: Tensor  # [B, R]


def embedding(rows: int, width: int, deviation: float) -> nn.Embedding:
    table = nn.Embedding(rows, width)
    nn.init.normal_(table.weight, std=deviation)
    return table


def mean(x: Tensor, owners: Tensor, sizes: Tensor) -> Tensor:
    return x.new_zeros(len(sizes), x.shape[1]).index_add(0, owners, x) / sizes[:, None]


def weight(logarithm: Tensor) -> Tensor:
    return (BOUND * torch.tanh(logarithm / BOUND)).exp()


class Layer(nn.Module):
    """A residual MLP that also sees the mean of the item's group."""

    def __init__(self, width: int, mlp: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.pooled, self.up, self.down = dense(width, width), dense(width, mlp), dense(mlp, width)

    def forward(self, x: Tensor, owners: Tensor, sizes: Tensor) -> Tensor:
        normal = self.norm(x)
        context = self.pooled(mean(normal, owners, sizes)).index_select(0, owners)
        output: Tensor = x + self.down(F.relu(self.up(normal + context)))
        return output


class Compact(nn.Module):
    def __init__(self, vocabulary: int, sizes: dict[str, int]) -> None:
        super().__init__()
        width, mlp = sizes["width"], sizes["mlp"]
        self.vocabulary = vocabulary
        self.symbol_embedding = embedding(ALPHABET, SYMBOL_WIDTH, 0.02)
        self.features = dense(SYMBOLS * SYMBOL_WIDTH + NUMBERS, width)
        self.cells = nn.ModuleList(Layer(width, mlp) for _ in range(sizes["layers"]))
        self.spread, self.gather = dense(width, mlp), dense(mlp, width)
        self.bags = nn.ModuleList(Layer(width, mlp) for _ in range(sizes["decoder_layers"]))
        self.final = nn.ModuleDict({"norm": nn.LayerNorm(width, eps=1e-6)})
        self.gates = dense(width, GATES)
        self.token_embedding = embedding(vocabulary, width, 0.3)
        self.slot_embedding = embedding(SLOTS, width, 0.3)
        self.guide = dense(width, width)
        self.logits = dense(width, vocabulary + COPIES + FAMILIES)

    @classmethod
    def load(cls, folder: Path) -> Self:
        header, tensors = read_checkpoint(folder / "model.safetensors")
        vocabularies = {"synthesizer": STATEMENT_VOCABULARY, "decomposer": SUBGOAL_VOCABULARY}
        model = cls(vocabularies[header["role"]], header["model"])
        for name, stored in stored_weights(model).items():
            stored.detach().copy_(tensors[name])
        return model.eval()

    def hidden_matrices(self) -> list[Tensor]:
        layers = (m for m in self.modules() if m not in (self.logits, self.gates))
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear)]

    def forward(self, symbols: Tensor, numbers: Tensor, labels: Tensor, *others: Tensor) -> Tensor:
        """Teacher-forced logits [B, T, V]. `others` are for `encode`, then for `decode`."""
        previous = F.pad(labels[:, :-1], (1, 0), value=BOS)
        return self.decode(self.encode(symbols, numbers, *others[:4]), previous, *others[4:])

    def encode(
        self,
        symbols: Tensor,
        numbers: Tensor,
        bags: Tensor,
        inputs: Tensor,
        gates: Tensor,
        families: Tensor,
    ) -> Memory:
        """Takes `Contents`, then the rules' gates and families."""
        bag_sizes, input_sizes = bags.bincount(), inputs.bincount()
        x = self.features(torch.cat([self.symbol_embedding(symbols).flatten(1), numbers], 1))
        for layer in self.cells:
            x = layer(x, bags, bag_sizes)
        x = self.gather(mean(F.relu(self.spread(x)), bags, bag_sizes))
        for layer in self.bags:
            x = layer(x, inputs, input_sizes)
        x = self.final["norm"](x)
        # The zero at the end is for `NO_GATE`.
        scores = F.pad(self.gates(x).float().flatten(), (0, 1))[gates].sum(-1)
        return Memory(self.guide(x[input_sizes.cumsum(0) - input_sizes]), scores, families)

    def decode(self, memory: Memory, previous: Tensor, *hints: Tensor) -> Tensor:
        """`hints` are `Hints` and then the offered tokens, each [B, T, ...]."""
        allowed, slots, copies, offered = hints
        x = self.token_embedding(previous) + self.slot_embedding(slots) + memory.guides[:, None]
        outputs = self.logits(F.relu(x)).float().split([self.vocabulary, COPIES, FAMILIES], -1)
        own = weight(outputs[0].scatter_add(-1, copies, outputs[1]) - HANDICAP)
        by_family = outputs[2].gather(-1, memory.families[:, None].expand_as(offered))
        weights = own.scatter_add(-1, offered, weight(memory.scores[:, None] + by_family))
        return torch.where(allowed, weights.log(), MASKED)
