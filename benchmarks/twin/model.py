"""The paper's Transformer in PyTorch, written without sight of the Rust model that it checks.

Shapes: B records, E examples, T tokens, W width, H heads, V vocabulary.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PAD, BOS, EOS = 0, 1, 2
BUCKETS = 32
MASKED = -1e10


@dataclass(frozen=True)
class Config:
    """The defaults are the paper's for DeepCoder."""

    input_vocabulary: int
    output_vocabulary: int
    width: int = 512
    mlp: int = 1024
    heads: int = 4
    layers: int = 3
    stride: int = 60
    distance: int = 60
    memory_distance: int = 180
    dropout: float = 0.1
    # A decomposer sets this, so that each part of its output lines up with its example.
    align_on: int | None = None


def log_bucket(gap: int, count: int, distance: int) -> int:
    """One of `count` buckets: half for the smallest gaps, half spread in log up to `distance`."""
    half = count // 2
    if gap < half:
        return gap
    # half * ln(gap / half) / ln(distance / half) >= k, in integers so that no boundary rounds.
    return half + sum(gap**half * half**k >= distance**k * half**half for k in range(1, half))


def bucket(offset: int, distance: int, causal: bool) -> int:
    """The bucket of a key that lies `offset` positions after its query."""
    if (distance if causal else 2 * distance) < BUCKETS:
        # There is a bucket for every offset, and ExeDec's models then take no logarithm.
        if causal:
            return min(max(-offset, 0), distance)
        return min(abs(offset), distance) + (distance if offset > 0 else 0)
    if causal:
        return log_bucket(max(-offset, 0), BUCKETS, distance)
    return log_bucket(abs(offset), BUCKETS // 2, distance) + (BUCKETS // 2 if offset > 0 else 0)


@dataclass(frozen=True)
class Pattern:
    """Who attends to whom. The layers of a stack share it."""

    buckets: Tensor  # [B or 1, queries, keys]
    hidden: Tensor  # [B, 1, queries or 1, keys]
    has_key: Tensor  # [B, 1, 1]


class Relation(nn.Module):
    """Makes the pattern for one kind of attention."""

    table: Tensor

    def __init__(self, distance: int, causal: bool = False) -> None:
        super().__init__()
        self.distance, self.causal = distance, causal
        table = [bucket(offset, distance, causal) for offset in range(-distance, distance + 1)]
        self.register_buffer("table", torch.tensor(table), persistent=False)

    def forward(self, query_at: Tensor, key_at: Tensor, keys: Tensor) -> Pattern:
        """Takes positions [B or 1, T] and the keys' tokens [B, T].

        PAD queries go unmasked, since nothing reads their outputs.
        """
        offset = key_at[:, None, :] - query_at[:, :, None]
        padding = keys == PAD
        hidden = padding[:, None, None, :]
        if self.causal:
            hidden = hidden | (offset > 0)[:, None]
        buckets = self.table[offset.clamp(-self.distance, self.distance) + self.distance]
        return Pattern(buckets, hidden, ~padding.all(1)[:, None, None])


class Attention(nn.Module):
    """What self- and cross-attention have in common."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads, self.dropout = config.heads, config.dropout
        self.norm = layer_norm(config)
        self.out = projection(config.width, 1)
        self.buckets = nn.Embedding(BUCKETS, config.heads)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, pattern: Pattern) -> Tensor:
        q, k, v = (
            torch.unflatten(x, -1, (self.heads, -1)).transpose(1, 2) for x in (query, key, value)
        )
        bias = self.buckets(pattern.buckets).permute(0, 3, 1, 2)  # [B or 1, H, queries, keys]
        mixed = F.scaled_dot_product_attention(
            q,
            k,
            v,
            attn_mask=torch.where(pattern.hidden, MASKED, bias).to(q.dtype),
            dropout_p=self.dropout if self.training else 0.0,
        )
        output: Tensor = self.out(mixed.transpose(1, 2).flatten(2) * pattern.has_key)
        return output


class SelfAttention(Attention):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.qkv = projection(config.width, 3)

    def forward(self, x: Tensor, pattern: Pattern) -> Tensor:
        query, key, value = self.qkv(self.norm(x)).chunk(3, -1)
        return self.attend(query, key, value, pattern)


class CrossAttention(Attention):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.query = projection(config.width, 1)
        self.key_value = projection(config.width, 2)

    def forward(self, x: Tensor, memory: Tensor, pattern: Pattern) -> Tensor:
        key, value = self.key_value(memory).chunk(2, -1)
        return self.attend(self.query(self.norm(x)), key, value, pattern)


class Mlp(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.norm = layer_norm(config)
        self.up = dense(config.width, config.mlp)
        self.down = dense(config.mlp, config.width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.down(self.dropout(F.gelu(self.up(self.norm(x)), approximate="tanh")))
        return output


class Layer(nn.Module):
    def __init__(self, config: Config, cross: bool) -> None:
        super().__init__()
        self.attention = SelfAttention(config)
        self.cross = CrossAttention(config) if cross else None
        self.mlp = Mlp(config)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, own: Pattern, context: tuple[Tensor, Pattern] | None) -> Tensor:
        x = x + self.dropout(self.attention(x, own))
        if self.cross is not None and context is not None:
            x = x + self.dropout(self.cross(x, *context))
        output: Tensor = x + self.dropout(self.mlp(x))
        return output


class Stack(nn.Module):
    def __init__(self, config: Config, cross: bool) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config, cross) for _ in range(config.layers))
        self.norm = layer_norm(config)

    def forward(
        self, embedded: Tensor, own: Pattern, context: tuple[Tensor, Pattern] | None = None
    ) -> Tensor:
        x = self.dropout(embedded)
        for layer in self.layers:
            x = layer(x, own, context)
        output: Tensor = self.norm(x)
        return output


class Transformer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.input_embedding = nn.Embedding(config.input_vocabulary, config.width)
        self.output_embedding = nn.Embedding(config.output_vocabulary, config.width)
        self.state = Stack(config, cross=False)
        self.goal = Stack(config, cross=True)
        self.decoder = Stack(config, cross=True)
        self.logits = dense(config.width, config.output_vocabulary)
        self.within_example = Relation(config.distance)
        self.to_prefix = Relation(config.distance, causal=True)
        self.to_memory = Relation(config.memory_distance)

    def forward(self, states: Tensor, goals: Tensor, labels: Tensor) -> Tensor:
        """Teacher-forced logits [B, T, V] from states and goals [B, E, *] and labels [B, T]."""
        inputs = F.pad(labels[:, :-1], (1, 0), value=BOS)
        return self.decode(self.encode(states, goals), goals, inputs)

    def encode(self, states: Tensor, goals: Tensor) -> Tensor:
        """The memory [B, E * T, W]."""
        records = len(states)
        states, goals = states.flatten(0, 1), goals.flatten(0, 1)
        state_at, goal_at = positions(states), positions(goals)
        encoded = self.state(
            self.input_embedding(states), self.within_example(state_at, state_at, states)
        )
        memory: Tensor = self.goal(
            self.input_embedding(goals),
            self.within_example(goal_at, goal_at, goals),
            (encoded, self.within_example(goal_at, state_at, states)),
        )
        return memory.reshape(records, -1, self.config.width)

    def decode(self, memory: Tensor, goals: Tensor, inputs: Tensor) -> Tensor:
        stride, separator = self.config.stride, self.config.align_on
        example = torch.arange(goals.shape[1], device=goals.device)[:, None]
        memory_at = (example * stride + positions(goals)).reshape(1, -1)
        at = positions(inputs)
        query_at = at if separator is None else aligned_positions(inputs, separator, stride)
        decoded = self.decoder(
            self.output_embedding(inputs),
            self.to_prefix(at, at, inputs),
            (memory, self.to_memory(query_at, memory_at, goals.flatten(1))),
        )
        logits: Tensor = self.logits(decoded)
        return logits


def positions(tokens: Tensor) -> Tensor:
    return torch.arange(tokens.shape[-1], device=tokens.device)[None]


def aligned_positions(inputs: Tensor, separator: int, stride: int) -> Tensor:
    """Restarts at the next multiple of `stride` just after each separator."""
    at = positions(inputs)
    restarts = F.pad(inputs[:, :-1] == separator, (1, 0))
    return restarts.cumsum(1) * stride + at - (at * restarts).cummax(1).values


def layer_norm(config: Config) -> nn.LayerNorm:
    return nn.LayerNorm(config.width, eps=1e-6)


def projection(width: int, count: int) -> nn.Linear:
    """`count` square matrices in one, each initialised as Xavier would by itself."""
    layer = nn.Linear(width, count * width, bias=False)
    bound = math.sqrt(3 / width)
    nn.init.uniform_(layer.weight, -bound, bound)
    return layer


def dense(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.normal_(layer.bias, std=1e-6)
    return layer
