"""Block coordinate ascent on the expected macro-F or coverage of all rows' predictions.

Each row in turn gives up its labels, and takes the k of its candidates that add most to the
objective, given what all other rows predict. That needs only two `totals` for each label.
"""

from __future__ import annotations

import math

import numpy as np

from tailwise.utils.csr import read_only
from tailwise.utils.kernels import inlined, kernel

# The totals for macro-F: a label's expected true positives, and the denominator of its F-measure,
# which is β² · expected positives + predictions.
_HITS, _DENOMINATOR = 0, 1
# The totals for coverage: the probability that a label has no hit, and its logarithm.
_UNCOVERED, _LOG_UNCOVERED = 0, 1

_TOLERANCE = 1e-6
_MAX_SWEEPS = 100


def ascend(
    labels: np.ndarray,
    probabilities: np.ndarray,
    n_candidates: np.ndarray,
    n_labels: int,
    k: int,
    beta: float | None,
    seed: int,
) -> np.ndarray:
    """The columns of `labels` that each row predicts, as rows × k. It starts from the first k.

    `labels` and their `probabilities` are rows × depth, and the first `n_candidates[row]` of a row
    are its candidates. The objective is a mean over `n_labels`, of Fβ or else of coverage.
    """
    # A certain hit could not be taken out of a label's probability of staying uncovered again.
    probabilities = np.minimum(probabilities, 1 - 1e-9)

    def sum_by_label(values: np.ndarray) -> np.ndarray:
        ids = labels[:, : values.shape[1]]
        return np.bincount(ids.ravel(), values.ravel(), len(totals))

    totals = np.empty((int(labels.max(initial=0)) + 1, 2))
    if beta is None:
        totals[:, _LOG_UNCOVERED] = sum_by_label(np.log1p(-probabilities[:, :k]))
        totals[:, _UNCOVERED] = np.exp(totals[:, _LOG_UNCOVERED])
    else:
        predictions = sum_by_label(np.arange(k) < n_candidates[:, None])
        totals[:, _HITS] = sum_by_label(probabilities[:, :k])
        totals[:, _DENOMINATOR] = beta**2 * sum_by_label(probabilities) + predictions

    def objective() -> float:
        if beta is None:
            return float(1 - totals[:, _UNCOVERED].sum() / n_labels)
        f_measures = (1 + beta**2) * totals[:, _HITS] / np.maximum(totals[:, _DENOMINATOR], 1e-9)
        return float(f_measures.sum() / n_labels)

    candidates = read_only(labels, np.uint32), probabilities, read_only(n_candidates, np.uint32)
    chosen = np.tile(np.arange(k, dtype=np.uint32), (len(labels), 1))
    rng = np.random.default_rng(seed)
    for _ in range(_MAX_SWEEPS):
        before, order = objective(), rng.permutation(len(labels))
        _sweep(*candidates, order, beta is None, chosen, totals, np.empty(k))
        if objective() - before < _TOLERANCE:
            break
    return chosen


@inlined
def _count(totals: np.ndarray, label: int, probability: float, sign: int, coverage: bool) -> None:
    """Add a prediction to its label's totals, or with a `sign` of -1 take it out."""
    if coverage:
        totals[label, _LOG_UNCOVERED] += sign * math.log1p(-probability)
        totals[label, _UNCOVERED] = math.exp(totals[label, _LOG_UNCOVERED])
    else:
        totals[label, _HITS] += sign * probability
        totals[label, _DENOMINATOR] += sign


@inlined
def _gain(totals: np.ndarray, label: int, probability: float, coverage: bool) -> float:
    """What one more prediction of a label adds to the objective, up to a constant factor."""
    if coverage:
        return totals[label, _UNCOVERED] * probability
    hits, denominator = totals[label, _HITS], totals[label, _DENOMINATOR]
    without = hits / denominator if denominator > 1e-9 else 0.0
    return (hits + probability) / (denominator + 1) - without


@kernel
def _sweep(
    labels: np.ndarray,
    probabilities: np.ndarray,
    n_candidates: np.ndarray,
    order: np.ndarray,
    coverage: bool,
    chosen: np.ndarray,
    totals: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Update `chosen` and `totals` for each row of `order`. `gains` is a workspace of k numbers."""
    k = len(gains)
    for row in order:
        if n_candidates[row] <= k:
            continue
        ids, chances, best = labels[row], probabilities[row], chosen[row]
        for column in best:
            _count(totals, ids[column], chances[column], -1, coverage)
        gains[:] = -np.inf
        for candidate in range(n_candidates[row]):
            gain = _gain(totals, ids[candidate], chances[candidate], coverage)
            if gain <= gains[k - 1]:
                continue
            place = k - 1  # An insertion sort keeps the k best, and of equal ones the earliest.
            while place > 0 and gain > gains[place - 1]:
                gains[place], best[place] = gains[place - 1], best[place - 1]
                place -= 1
            gains[place], best[place] = gain, candidate
        for column in best:
            _count(totals, ids[column], chances[column], 1, coverage)
