"""Sparse linear classifiers, label by label, as they are fitted and stored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tailwise.utils.store import Group


@dataclass(frozen=True)
class Weights:
    """A labels × features matrix of weights, and a bias for each label."""

    matrix: sparse.csr_array
    bias: np.ndarray

    def __post_init__(self) -> None:
        if self.matrix.format != "csr" or self.bias.shape != self.matrix.shape[:1]:
            raise ValueError("Weights need a CSR matrix and one bias for each of its rows.")

    def __len__(self) -> int:
        return len(self.bias)

    def dense(self) -> tuple[np.ndarray, np.ndarray]:
        return self.matrix.toarray(), self.bias

    def take(self, positions: np.ndarray) -> Weights:
        return Weights(self.matrix[positions], self.bias[positions])

    def part(self) -> Group:
        return {"weights": self.matrix, "bias": self.bias}

    @classmethod
    def without_bias(cls, matrix: sparse.csr_array) -> Weights:
        return cls(matrix, np.zeros(matrix.shape[0], np.float32))

    @classmethod
    def from_part(cls, part: Group) -> Weights:
        return cls(part["weights"], part["bias"])

    @classmethod
    def stack(cls, pieces: Sequence[Weights]) -> Weights:
        if len(pieces) == 1:
            return pieces[0]
        matrix = sparse.vstack([piece.matrix for piece in pieces], format="csr")
        return cls(matrix, np.concatenate([piece.bias for piece in pieces]))
