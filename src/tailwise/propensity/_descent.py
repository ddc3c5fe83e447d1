"""The state of Adam for all labels' logistic models, laid out for `adam.c`."""

from __future__ import annotations

import math
from ctypes import c_double, c_float, c_int, c_int64

import numpy as np
from scipy.special import expit, logit

from tailwise import _native
from tailwise.data.dataset import Rows

LOSSES = ("unbiased", "product", "alternating")

_LIBRARY = "tailwise.propensity._adam"
_BLOCK = 32
_FLOATS, _IDS = _native.array(np.float32), _native.array(np.int32)
_DATA = (_IDS, _IDS, _FLOATS, c_int64, _IDS, c_int64, _native.array(np.uint32))


class Descent:
    """Starts from zero weights, and biases that predict each label's frequency in `rows` over p."""

    def __init__(self, data: Rows, rows: np.ndarray, propensities: np.ndarray, loss: str) -> None:
        X, Y = data.X, data.Y
        n_features, self._n_labels = X.shape[1], Y.shape[1]
        self._X = X.indptr.astype(np.int32), X.indices.astype(np.int32), X.data, n_features
        self._loss, self._steps = LOSSES.index(loss), 0

        n_blocks = -(-self._n_labels // _BLOCK)
        self._masks = np.zeros((n_blocks, len(data)), np.uint32)
        row, label = Y.nonzero()
        bits = np.uint32(1) << (label % _BLOCK).astype(np.uint32)
        np.bitwise_or.at(self._masks, (label // _BLOCK, row), bits)

        priors = (data.take(rows).label_counts + 1) / (len(rows) + 1)
        starts = np.zeros((2, n_blocks * _BLOCK))
        starts[0, : self._n_labels] = logit(np.minimum(priors / propensities, 0.99))
        starts[1, : self._n_labels] = np.minimum(logit(propensities), 30)
        self.parameters = _aligned_zeros(n_blocks, n_features + 2, _BLOCK)
        self.parameters[:, -2:] = starts.reshape(2, n_blocks, _BLOCK).swapaxes(0, 1)
        self._moments = _aligned_zeros(n_blocks, 2, n_features + 2, _BLOCK)

    def epoch(self, rows: np.ndarray, penalty: float, step: float, batch: int) -> None:
        """Pass once over `rows`, in batches cut from that order."""
        run = _native.function(
            _LIBRARY, "epoch", None, *_DATA, *[_FLOATS] * 5, c_int64, c_float, c_int
        )
        steps = self._steps + 1 + np.arange(-(-len(rows) // batch))
        self._steps = int(steps[-1])
        rates = (step * np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)).astype(np.float32)
        shared = *self._X, rows.astype(np.int32), len(rows)
        gradient = _aligned_zeros(*self.parameters.shape[1:])
        for masks, weights, moments in zip(
            self._masks, self.parameters, self._moments, strict=True
        ):
            run(*shared, masks, weights, *moments, gradient, rates, batch, penalty, self._loss)

    def observed_loss(self, rows: np.ndarray) -> float:
        """The mean over `rows` of the cross-entropy of their observed labels against p · f."""
        loss = _native.function(_LIBRARY, "observed_loss", c_double, *_DATA, _FLOATS, c_int64)
        shared = *self._X, rows.astype(np.int32), len(rows)
        total = sum(
            loss(*shared, masks, self.parameters[block], self._n_labels - block * _BLOCK)
            for block, masks in enumerate(self._masks)
        )
        return float(total / len(rows))

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weights (features × labels), biases and propensities from a copy of `parameters`."""
        table = parameters.swapaxes(0, 1).reshape(parameters.shape[1], -1)[:, : self._n_labels]
        table = np.ascontiguousarray(table)
        return table[:-2], table[-2], expit(table[-1].astype(np.float64))


def _aligned_zeros(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector of the kernel straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + size].reshape(shape)
