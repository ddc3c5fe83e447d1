"""The state of Adam for all labels' logistic models, laid out for `adam.c`."""

from __future__ import annotations

from ctypes import c_double, c_float, c_int
from functools import partial

import numpy as np
from scipy.special import expit, logit

from tailwise.data.dataset import Rows
from tailwise.native import FLOATS, INTS, MATRIX, SIZE, Matrix, aligned_zeros, array, function
from tailwise.utils.memory import require_memory

LOSSES = ("unbiased", "product", "alternating")

_BLOCK = 32
_DATA = MATRIX, INTS, SIZE, array(np.uint32)

_load = partial(function, "tailwise.propensity._adam")
_epoch = _load("epoch", None, *_DATA, *[FLOATS] * 5, SIZE, c_float, c_int)
_observed_loss = _load("observed_loss", c_double, *_DATA, FLOATS, SIZE)


class Descent:
    """Starts from zero weights, and biases that predict each label's frequency in `rows` over p."""

    def __init__(self, data: Rows, rows: np.ndarray, propensities: np.ndarray, loss: str) -> None:
        X, Y = data.X, data.Y
        n_features, self._n_labels = X.shape[1], Y.shape[1]
        self._X = Matrix(X)
        self._loss, self._steps = LOSSES.index(loss), 0

        n_blocks = -(-self._n_labels // _BLOCK)
        what = f"Learning {n_features:,} weights for each of {self._n_labels:,} labels"
        require_memory(16 * n_features * n_blocks * _BLOCK, what, "Use fewer features or labels.")
        self._masks = np.zeros((n_blocks, len(data)), np.uint32)
        row, label = Y.nonzero()
        bits = np.uint32(1) << (label % _BLOCK).astype(np.uint32)
        np.bitwise_or.at(self._masks, (label // _BLOCK, row), bits)

        priors = (data.take(rows).label_counts + 1) / (len(rows) + 1)
        starts = np.zeros((2, n_blocks * _BLOCK))
        starts[0, : self._n_labels] = logit(np.minimum(priors / propensities, 0.99))
        starts[1, : self._n_labels] = np.minimum(logit(propensities), 30)
        self.parameters = aligned_zeros(n_blocks, n_features + 2, _BLOCK)
        self.parameters[:, -2:] = starts.reshape(2, n_blocks, _BLOCK).swapaxes(0, 1)
        self._moments = aligned_zeros(n_blocks, 2, n_features + 2, _BLOCK)

    def epoch(self, rows: np.ndarray, penalty: float, step: float, batch: int) -> None:
        """Pass once over `rows`, in batches cut from that order."""
        steps = self._steps + 1 + np.arange(-(-len(rows) // batch))
        self._steps = int(steps[-1])
        rates = (step * np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)).astype(np.float32)
        shared = self._X, rows.astype(np.int32), len(rows)
        gradient = aligned_zeros(*self.parameters.shape[1:])
        for masks, weights, moments in zip(
            self._masks, self.parameters, self._moments, strict=True
        ):
            _epoch(*shared, masks, weights, *moments, gradient, rates, batch, penalty, self._loss)

    def observed_loss(self, rows: np.ndarray) -> float:
        """The mean over `rows` of the cross-entropy of their observed labels against p · f."""
        shared = self._X, rows.astype(np.int32), len(rows)
        total = sum(
            _observed_loss(*shared, masks, self.parameters[block], self._n_labels - block * _BLOCK)
            for block, masks in enumerate(self._masks)
        )
        return float(total / len(rows))

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weights (features × labels), biases and propensities from a copy of `parameters`."""
        table = parameters.swapaxes(0, 1).reshape(parameters.shape[1], -1)[:, : self._n_labels]
        table = np.ascontiguousarray(table)
        return table[:-2], table[-2], expit(table[-1].astype(np.float64))
