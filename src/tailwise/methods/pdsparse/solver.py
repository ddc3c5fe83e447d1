"""The Python side of descent.c."""

from __future__ import annotations

import weakref
from ctypes import c_float, c_int, c_void_p
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.native import LONGS, MATRIX, SIZE, Matrix, function

_load = partial(function, "tailwise.methods.pdsparse._descent")
_create = _load("create", c_void_p, MATRIX, SIZE, c_float, c_float)
_destroy = _load("destroy", None, c_void_p)
_epoch = _load("epoch", c_int, c_void_p, MATRIX, LONGS, LONGS, SIZE)
_start_refit = _load("start_refit", None, c_void_p)
_best_labels = _load("best_labels", None, c_void_p, MATRIX, LONGS)
_export_weights = _load("export_weights", None, c_void_p, LONGS, c_void_p, c_void_p)
_NO_MEMORY = "PD-Sparse ran out of memory."


class Solver:
    """The state of one fit. Each visit to a row adds `candidates` negatives to its active set."""

    def __init__(self, train: Rows, l1: float, C: float, candidates: int, seed: int) -> None:
        self._X, self._labels = Matrix(train.X), train.Y.shape[1]
        self._candidates, self._rng = min(candidates, self._labels), np.random.default_rng(seed)
        self._state = _create(Matrix(train.Y), self._X.width, l1, C)
        if not self._state:
            raise MemoryError(_NO_MEMORY)
        weakref.finalize(self, _destroy, self._state)

    def epoch(self) -> None:
        order = self._rng.permutation(self._X.rows)
        # Most labels tie at 0. Breaking ties by id would make the lowest ids every row's negatives.
        tie_starts = self._rng.integers(self._labels, size=self._X.rows)
        if _epoch(self._state, self._X, order, tie_starts, self._candidates):
            raise MemoryError(_NO_MEMORY)

    def start_refit(self) -> None:
        """From here on, epochs fit the non-zero weights again, without the L1 term."""
        _start_refit(self._state)

    def best_labels(self, X: sparse.csr_array) -> np.ndarray:
        """Each row's top label, before any refit."""
        labels = np.empty(X.shape[0], np.int64)
        _best_labels(self._state, Matrix(X), labels)
        return labels

    def weights(self) -> sparse.csr_array:
        """Labels × features."""
        starts = np.empty(self._X.width + 1, np.int64)
        _export_weights(self._state, starts, None, None)
        labels, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        _export_weights(self._state, starts, labels.ctypes.data, values.ctypes.data)
        index = sparse.get_index_dtype(maxval=len(values))
        shape = self._labels, self._X.width
        return sparse.csc_array((values, labels, starts.astype(index)), shape).tocsr()
