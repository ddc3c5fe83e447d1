"""Prune a solver's dense block of weights into a sparse matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.linear.weights import Weights
from tailwise.utils.kernels import kernel
from tailwise.utils.lanes import LANES, load, lowest_bit, maximum, store, to_bits, where, zeros


class Solved(NamedTuple):
    """The solution for a block of up to 32 labels. It is valid until the solver's next block."""

    #: (n_features, 32) and (n_labels,).
    weights: np.ndarray
    bias: np.ndarray
    converged: bool


class Pruner:
    """Drops the weights that matter little.

    A weight's *effect* is the most that it adds to a training row's score. A label keeps the
    weights whose effect is at least `threshold` times its largest effect, which depends on neither
    the scale of the features nor the label's frequency. The mean contribution of the other weights
    is added to the bias.

    With `absolute`, as in DiSMEC, the weights whose magnitude is under `threshold` are dropped, and
    the bias stays as it is.
    """

    def __init__(self, X: sparse.csr_array) -> None:
        self._magnitudes = np.zeros(X.shape[1], np.float32)
        np.maximum.at(self._magnitudes, X.indices, np.abs(X.data, dtype=np.float32))
        self._means = (np.ones(X.shape[0]) @ X / X.shape[0]).astype(np.float32)

    def __call__(self, solved: Solved, threshold: float, absolute: bool) -> Weights:
        weights, n_labels = solved.weights, len(solved.bias)
        kept, lost = _select(weights, self._magnitudes, self._means, float(threshold), absolute)
        arrays = _gather(weights, kept & np.uint32((1 << n_labels) - 1), n_labels)
        matrix = sparse.csr_array(arrays, (n_labels, len(weights)))
        return Weights(matrix, solved.bias + lost[:n_labels])


@kernel
def _select(
    weights: np.ndarray, magnitudes: np.ndarray, means: np.ndarray, threshold: float, absolute: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return a bit mask of the labels that keep each feature, (n_features,), and the mean
    contribution of each label's dropped weights, (32,)."""
    kept, lost = np.empty(len(weights), np.uint32), np.empty(LANES, np.float32)
    largest = dropped = zeros(LANES)
    for feature in range(0 if absolute else len(weights)):
        largest = maximum(largest, abs(load(weights, feature)) * magnitudes[feature])
    limit = largest * threshold + (threshold if absolute else 0)
    for feature in range(len(weights)):
        weight = load(weights, feature)
        effect = abs(weight) * (np.float32(1) if absolute else magnitudes[feature])
        keep = (effect >= limit) & (weight != 0)
        kept[feature] = to_bits(keep)
        if not absolute:
            dropped += where(keep, 0, weight) * means[feature]
    store(lost, 0, dropped)
    return kept, lost


@kernel
def _gather(weights: np.ndarray, kept: np.ndarray, n_labels: int) -> tuple[np.ndarray, ...]:
    """Return the kept weights as the `data`, `indices` and `indptr` of a labels × features CSR."""
    indptr, ends = np.zeros(n_labels + 1, np.int32), np.empty(n_labels, np.uint32)
    for lanes in kept:
        while lanes:
            indptr[lowest_bit(lanes) + 1] += 1
            lanes &= lanes - 1
    for lane in range(n_labels):
        ends[lane] = indptr[lane]
        indptr[lane + 1] += indptr[lane]
    indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for feature in range(len(weights)):
        lanes = np.int64(kept[feature])
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            indices[ends[lane]], data[ends[lane]] = feature, weights[feature, lane]
            ends[lane] += 1
    return data, indices, indptr
