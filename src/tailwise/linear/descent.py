"""The default solver: dual coordinate descent for a block of labels in each pass over the rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.linear import kernel

MAX_PASSES = 1000
_LOWEST_LOGIT = -60.0


class Solved(NamedTuple):
    """One block's dense features × LANES weights and its biases, valid until the next block."""

    weights: np.ndarray
    bias: np.ndarray
    converged: np.ndarray


class BlockSolver:
    def __init__(self, X: sparse.csr_array, loss: str, C: float, tolerance: float) -> None:
        self._X = kernel.Matrix(X)
        squares = sparse.csr_array((np.square(X.data), X.indices, X.indptr), X.shape)
        self._lengths = np.ascontiguousarray(squares @ np.ones(X.shape[1], np.float32), np.float32)
        logistic = loss == "logistic"
        self._settings = kernel.Settings(
            self._X, self._lengths.ctypes.data, logistic, MAX_PASSES, C, tolerance
        )
        # A rare label differs little from the label without positives, so all start from that.
        rows, features = X.shape
        duals = np.full(rows, _LOWEST_LOGIT if logistic else 0, np.float32)
        self._start = duals, np.zeros(features + 1, np.float32)
        room = self._room()
        nothing = self._solve(sparse.csr_array((1, rows)), np.ones(1, np.float32), room)
        self._start = room[1][:, 0].copy(), np.append(nothing.weights[:, 0], nothing.bias[0])

    def solve(self, blocks: Iterable[tuple[sparse.csr_array, np.ndarray]]) -> Iterator[Solved]:
        """Solve blocks of up to LANES labels, each given as its positive rows and their costs."""
        room = self._room()
        for positives, costs in blocks:
            yield self._solve(positives, costs, room)

    def _room(self) -> tuple[np.ndarray, ...]:
        """Working memory: the weights, the dual variables, each row's labels and the row order."""
        rows, features = self._X.rows, self._X.width
        per_row = np.empty(rows, kernel.LANE_SET), np.empty(rows, np.int32)
        return kernel.lane_array(features), kernel.lane_array(rows), *per_row

    def _solve(
        self, positives: sparse.csr_array, costs: np.ndarray, room: tuple[np.ndarray, ...]
    ) -> Solved:
        bias, passes = np.empty(kernel.LANES, np.float32), np.empty(len(costs), np.int32)
        given = self._settings, kernel.Matrix(positives), costs, *self._start
        kernel.call("solve", kernel.path(), *given, *room, bias, passes)
        self.passes, self.room = passes, room
        return Solved(room[0], bias, passes < MAX_PASSES)
