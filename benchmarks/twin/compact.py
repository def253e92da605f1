"""The compact model in PyTorch, for DeepCoder.

Shapes: B inputs or hypotheses, C cells, T tokens, W width, V vocabulary.
"""

from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cells import ALPHABET, CELLS, NUMBERS, POSITIONS, SYMBOLS
from labels import COPIES, SLOTS, STATEMENT_VOCABULARY, SUBGOAL_VOCABULARY
from model import BOS, MASKED, dense, projection
from weights import read_checkpoint, stored_weights

SYMBOL_WIDTH = 4


def sublayer(width: int, **parts: nn.Module) -> nn.ModuleDict:
    return nn.ModuleDict({"norm": nn.LayerNorm(width, eps=1e-6), **parts})


def embedding(rows: int, width: int) -> nn.Embedding:
    table = nn.Embedding(rows, width)
    nn.init.normal_(table.weight, std=0.3)
    return table


class Layer(nn.Module):
    def __init__(self, width: int, mlp: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention = sublayer(width, qkv=projection(width, 3), out=projection(width, 1))
        self.mlp = sublayer(width, up=dense(width, mlp), down=dense(mlp, width))

    def attend(self, query: Tensor, keys_values: Tensor, causal: bool = False) -> Tensor:
        parts = (query, *keys_values.chunk(2, -1))
        q, k, v = (torch.unflatten(x, -1, (self.heads, -1)).transpose(1, 2) for x in parts)
        return F.scaled_dot_product_attention(q, k, v, is_causal=causal).transpose(1, 2).flatten(2)

    def project(self, x: Tensor) -> tuple[Tensor, ...]:
        """The queries, and the keys and values side by side."""
        width = x.shape[-1]
        return tuple(self.attention["qkv"](self.attention["norm"](x)).split([width, 2 * width], -1))

    def feed_forward(self, x: Tensor) -> Tensor:
        output: Tensor = x + self.mlp["down"](F.relu(self.mlp["up"](self.mlp["norm"](x))))
        return output


class EncoderLayer(Layer):
    def __init__(self, width: int, mlp: int, heads: int) -> None:
        super().__init__(width, mlp, heads)
        self.pooled = projection(width, 1)

    def forward(self, x: Tensor) -> Tensor:
        query, keys_values = self.project(x.view(-1, POSITIONS, x.shape[-1]))
        x = x + self.attention["out"](self.attend(query, keys_values)).view_as(x)
        return self.feed_forward(x + self.pooled(x.mean(1, keepdim=True)))


class DecoderLayer(Layer):
    def __init__(self, width: int, mlp: int, heads: int) -> None:
        super().__init__(width, mlp, heads)
        query, out = projection(width, 1), projection(width, 1)
        self.cross = sublayer(width, query=query, key_value=projection(width, 2), out=out)

    def remember(self, encoded: Tensor) -> Tensor:
        keys_values: Tensor = self.cross["key_value"](encoded)
        return keys_values

    def forward(self, x: Tensor, memory: Tensor, past: Tensor | None) -> tuple[Tensor, Tensor]:
        query, keys_values = self.project(x)
        if past is not None:
            keys_values = torch.cat([past, keys_values], 1)
        x = x + self.attention["out"](self.attend(query, keys_values, causal=past is None))
        x = x + self.cross["out"](self.attend(self.cross["query"](self.cross["norm"](x)), memory))
        return self.feed_forward(x), keys_values


class Compact(nn.Module):
    def __init__(self, vocabulary: int, sizes: dict[str, int]) -> None:
        super().__init__()
        width, mlp, heads = sizes["width"], sizes["mlp"], sizes["heads"]
        self.encoders = [EncoderLayer(width, mlp, heads) for _ in range(sizes["layers"])]
        self.decoders = [DecoderLayer(width, mlp, heads) for _ in range(sizes["decoder_layers"])]
        self.symbol_embedding = embedding(ALPHABET, SYMBOL_WIDTH)
        self.position_embedding = embedding(POSITIONS, width)
        self.features = dense(SYMBOLS * SYMBOL_WIDTH + NUMBERS, width)
        self.encoder = sublayer(width, layers=nn.ModuleList(self.encoders))
        self.token_embedding = embedding(vocabulary, width)
        self.slot_embedding = embedding(SLOTS, width)
        self.aligned = projection(width, 1)
        self.decoder = sublayer(width, layers=nn.ModuleList(self.decoders))
        self.logits = dense(width, vocabulary)
        self.gates = dense(width, COPIES)

    @classmethod
    def load(cls, folder: Path) -> Self:
        header, tensors = read_checkpoint(folder / "model.safetensors")
        vocabularies = {"synthesizer": STATEMENT_VOCABULARY, "decomposer": SUBGOAL_VOCABULARY}
        model = cls(vocabularies[header["role"]], header["model"])
        for name, weight in stored_weights(model).items():
            weight.detach().copy_(tensors[name])
        return model.eval()

    def hidden_matrices(self) -> list[Tensor]:
        layers = (m for m in self.modules() if m not in (self.logits, self.gates))
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear)]

    def forward(self, symbols: Tensor, numbers: Tensor, labels: Tensor, *hints: Tensor) -> Tensor:
        """Teacher-forced logits [B, T, V]."""
        inputs = F.pad(labels[:, :-1], (1, 0), value=BOS)
        return self.decode(self.encode(symbols, numbers), inputs, list(hints))[0]

    def encode(self, symbols: Tensor, numbers: Tensor) -> list[Tensor]:
        """The cells after their mean [B, 1 + C, W], then each decoder layer's keys and values."""
        x = self.features(torch.cat([self.symbol_embedding(symbols).flatten(2), numbers], -1))
        x = x + self.position_embedding.weight.repeat(CELLS // POSITIONS, 1)
        for layer in self.encoders:
            x = layer(x)
        x = self.encoder["norm"](x)
        cells = torch.cat([x.mean(1, keepdim=True), x], 1)
        return [cells, *(layer.remember(cells) for layer in self.decoders)]

    def decode(
        self,
        memory: list[Tensor],
        inputs: Tensor,
        hints: list[Tensor],
        past: list[Tensor] | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        """Logits, and the `past` for the next token. `hints` are `Hints`, each [B, T, ...]."""
        allowed, slots, cells, copies = hints
        aligned = memory[0].gather(1, cells[..., None].expand(-1, -1, memory[0].shape[-1]))
        x = self.token_embedding(inputs) + self.slot_embedding(slots) + self.aligned(aligned)
        present = []
        for n, layer in enumerate(self.decoders):
            x, keys_values = layer(x, memory[1 + n], past[n] if past else None)
            present.append(keys_values)
        x = self.decoder["norm"](x)
        logits = self.logits(x).float()
        if copies.numel():
            logits = logits.scatter_add(-1, copies, self.gates(x).float())
        return torch.where(allowed, logits, MASKED), present
