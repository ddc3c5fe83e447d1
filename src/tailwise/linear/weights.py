"""Sparse linear classifiers: pruning them, storing them and scoring with them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tailwise.linear import kernel
from tailwise.native import Matrix, aligned_zeros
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

    def scores(self, X: sparse.csr_array, which: np.ndarray | None = None) -> np.ndarray:
        """Dense decision values, rows × labels; `which` picks labels by their position here."""
        if X.shape[1] != self.matrix.shape[1]:
            raise ValueError(f"{X.shape[1]} features do not fit {self.matrix.shape[1]} weights.")
        positions = np.arange(len(self), dtype=np.int32)
        positions = positions if which is None else positions[which]
        out = np.empty((X.shape[0], len(positions)), np.float32)
        matrices = Matrix(X), Matrix(self.matrix)
        bias, room = (
            np.ascontiguousarray(self.bias, np.float32),
            aligned_zeros(X.shape[1], kernel.LANES),
        )
        kernel.score(kernel.path(), *matrices, bias, positions, len(positions), room, out)
        return out

    def dense(self) -> tuple[np.ndarray, np.ndarray]:
        return self.matrix.toarray(), self.bias

    def take(self, positions: np.ndarray) -> Weights:
        return Weights(self.matrix[positions], self.bias[positions])

    def part(self) -> Group:
        return {"weights": self.matrix, "bias": self.bias}

    @classmethod
    def from_part(cls, part: Group) -> Weights:
        return cls(part["weights"], part["bias"])

    @classmethod
    def stack(cls, pieces: Sequence[Weights]) -> Weights:
        matrix = sparse.vstack([piece.matrix for piece in pieces], format="csr")
        return cls(matrix, np.concatenate([piece.bias for piece in pieces]))


class Pruner:
    """Turns a solver's dense block into sparse weights.

    A weight's *effect* is the most that it adds to a training row's score. A label keeps the
    weights whose effect is at least `threshold` times its largest, which depends on neither the
    scale of the features nor how rare the label is. The bias takes over the mean effect of the
    rest. With `absolute`, weights under `threshold` are dropped and nothing else is done.
    """

    def __init__(self, X: sparse.csr_array) -> None:
        self._reach = np.zeros(X.shape[1], np.float32)
        np.maximum.at(self._reach, X.indices, np.abs(X.data, dtype=np.float32))
        self._mean = (np.ones(X.shape[0]) @ X / X.shape[0]).astype(np.float32)

    def __call__(
        self, block: np.ndarray, bias: np.ndarray, lanes: int, threshold: float, absolute: bool
    ) -> Weights:
        """The first `lanes` columns of a features × LANES `block`."""
        features, bias = len(block), bias.copy()
        scales = (None, None) if absolute else (self._reach.ctypes.data, self._mean.ctypes.data)
        kept, starts = np.empty(features, kernel.LANE_SET), np.zeros(lanes + 1, np.int64)
        rule = (*scales, threshold)
        kernel.prune(kernel.path(), block, features, *rule, bias, lanes, kept, starts[1:])
        np.cumsum(starts, out=starts)
        columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        kernel.gather(block, features, kept, starts.copy(), columns, values)
        if starts[-1] <= np.iinfo(np.int32).max:
            starts = starts.astype(np.int32)
        return Weights(sparse.csr_array((values, columns, starts), (lanes, features)), bias[:lanes])
