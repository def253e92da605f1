"""Muon (Jordan et al., 2024). Unlike `torch.optim.Muon`, it orthogonalises all matrices of one
shape at once and in f32, as the Rust code does."""

import math
from collections import defaultdict

import torch
from torch import Tensor


class Muon:
    def __init__(self, matrices: list[Tensor], rate: float, beta: float, decay: float) -> None:
        self.rate, self.beta, self.decay = rate, beta, decay
        self.groups: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            self.groups[wide(matrix).shape].append(matrix)
        self.momenta = [group[0].new_zeros(len(group), *s) for s, group in self.groups.items()]

    @torch.no_grad()
    def step(self, scale: float) -> None:
        rate = self.rate * scale
        for (shape, matrices), momentum in zip(self.groups.items(), self.momenta, strict=True):
            gradient = torch.stack([wide(m.grad) for m in matrices if m.grad is not None])
            momentum.lerp_(gradient, 1 - self.beta)
            directions = orthogonalise(gradient.lerp_(momentum, self.beta))
            # 0.2 is the usual RMS of an AdamW update.
            size = 0.2 * rate * math.sqrt(shape[1])
            for matrix, direction in zip(matrices, directions, strict=True):
                wide(matrix).mul_(1 - rate * self.decay).sub_(direction, alpha=size)


def wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def orthogonalise(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps on [matrix, rows, columns]."""
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x
