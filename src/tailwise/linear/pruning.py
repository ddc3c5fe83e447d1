"""Turn a solver's dense block of weights into sparse ones."""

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
    """A weight's *effect* is the most that it adds to a training row's score.

    A label keeps the weights whose effect is at least `threshold` times its largest, which depends
    on neither the scale of the features nor how rare the label is. The bias takes over the mean
    effect of the rest. With `absolute`, weights under `threshold` are dropped, and that is all.
    """

    def __init__(self, X: sparse.csr_array) -> None:
        self._magnitudes = np.zeros(X.shape[1], np.float32)
        np.maximum.at(self._magnitudes, X.indices, np.abs(X.data, dtype=np.float32))
        self._means = (np.ones(X.shape[0]) @ X / X.shape[0]).astype(np.float32)

    def __call__(self, solved: Solved, threshold: float, absolute: bool) -> Weights:
        n_features, n_labels = len(solved.weights), len(solved.bias)
        kept, indptr = np.empty(n_features, np.uint32), np.zeros(n_labels + 1, np.int32)
        lost, rule = np.empty(LANES, np.float32), (float(threshold), bool(absolute))
        _mark(solved.weights, self._magnitudes, self._means, *rule, kept, indptr[1:], lost)
        np.cumsum(indptr, out=indptr)
        indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
        _gather(solved.weights, kept, indptr.copy(), indices, data)
        matrix = sparse.csr_array((data, indices, indptr), (n_labels, n_features))
        return Weights(matrix, solved.bias + lost[:n_labels])


@kernel
def _mark(
    weights: np.ndarray,
    magnitudes: np.ndarray,
    means: np.ndarray,
    threshold: float,
    absolute: bool,
    kept: np.ndarray,
    counts: np.ndarray,
    lost: np.ndarray,
) -> None:
    """Write the labels that keep each feature, how many each keeps, and the mean effect lost."""
    largest = dropped = zeros(LANES)
    for feature in range(0 if absolute else len(weights)):
        largest = maximum(largest, abs(load(weights, feature)) * magnitudes[feature])
    limit = largest * threshold + (threshold if absolute else 0)
    for feature in range(len(weights)):
        weight = load(weights, feature)
        effect = abs(weight) * (np.float32(1) if absolute else magnitudes[feature])
        keep = (effect >= limit) & (weight != 0)
        if not absolute:
            dropped += where(keep, 0, weight) * means[feature]
        kept[feature] = lanes = to_bits(keep) & (1 << len(counts)) - 1
        while lanes:
            counts[lowest_bit(lanes)] += 1
            lanes &= lanes - 1
    store(lost, 0, dropped)


@kernel
def _gather(
    weights: np.ndarray, kept: np.ndarray, ends: np.ndarray, indices: np.ndarray, data: np.ndarray
) -> None:
    """Append each kept weight to its label's row of a CSR matrix, which so far has these `ends`."""
    for feature in range(len(weights)):
        lanes = np.int64(kept[feature])
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            at = np.uint32(ends[lane])
            indices[at], data[at] = feature, weights[feature, lane]
            ends[lane] += 1
