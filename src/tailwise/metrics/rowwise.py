"""The metrics that are sums over rows. Each is defined once, as a numerator and a denominator."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tailwise.errors import TailwiseError


@dataclass(frozen=True)
class RowHits:
    """The per-row results of a ranking, from which every row-wise metric is computed.

    A gain is the inverse propensity of a true label, or 1 if there are no propensities.
    """

    #: Rows × depth: the gain at each rank, which is 0 for a miss.
    gains: np.ndarray
    #: The same for a perfect ranker.
    best: np.ndarray
    #: The number of true labels of each row.
    true_counts: np.ndarray
    #: How many of each row's ranks hold a suggestion. Files of earlier releases lack this.
    suggested: np.ndarray | None = None

    def terms(self, metric: str) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's term of the numerator and of the denominator of a metric like
        `PSP@3`."""
        family, _, rest = metric.partition("@")
        k, dash, suffix = rest.partition("-")
        return FORMULAS[f"{family}@k{dash}{suffix}"](_Top(self, int(k)))


class _Top:
    """The sums over each row's first k ranks that the formulas share."""

    def __init__(self, hits: RowHits, k: int) -> None:
        self.k, self.true_counts, self._suggested = k, hits.true_counts, hits.suggested
        self.gains, self.best = hits.gains[:, :k], hits.best[:, :k]
        self.ones = np.ones(len(hits.gains))
        self.labelled = (hits.true_counts > 0).astype(float)
        self._discounts = 1 / np.log2(np.arange(k) + 2)
        self.full_dcg = float(self._discounts.sum())

    @cached_property
    def hits(self) -> np.ndarray:
        return (self.gains > 0).astype(float)

    @cached_property
    def ideal_dcg(self) -> np.ndarray:
        """The DCG of min(k, true labels) hits. An empty row gets 1, so that it scores 0."""
        return np.asarray(np.cumsum(self._discounts)[np.clip(self.true_counts, 1, self.k) - 1])

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each row's number of suggestions plus its number of true labels, and at least 1."""
        if self._suggested is None:
            raise TailwiseError("An earlier tailwise made these results, and they lack F1@k.")
        return np.asarray(
            np.maximum(self._suggested.astype(int).clip(max=self.k) + self.true_counts, 1)
        )

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values @ np.ones(values.shape[1]))

    def dcg(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values @ self._discounts[: values.shape[1]])


#: Each metric's per-row terms, as (numerator, denominator). The metric is the ratio of their sums.
FORMULAS: dict[str, Callable[[_Top], tuple[np.ndarray, np.ndarray]]] = {
    "P@k": lambda t: (t.total(t.hits) / t.k, t.ones),
    "nDCG@k": lambda t: (t.dcg(t.hits) / t.ideal_dcg, t.ones),
    "nDCG@k-fixed-denominator": lambda t: (t.dcg(t.hits) / t.full_dcg, t.ones),
    "nDCG@k-labelled-rows": lambda t: (t.dcg(t.hits) / t.ideal_dcg, t.labelled),
    "RP@k": lambda t: (t.total(t.hits) / np.clip(t.true_counts, 1, t.k), t.labelled),
    "PSP@k": lambda t: (t.total(t.gains), t.total(t.best)),
    "PSP@k-unnormalised": lambda t: (t.total(t.gains) / t.k, t.ones),
    "PSnDCG@k": lambda t: (t.dcg(t.gains) / t.ideal_dcg, t.dcg(t.best) / t.ideal_dcg),
    "PSnDCG@k-unnormalised": lambda t: (t.dcg(t.gains) / t.ideal_dcg, t.ones),
    "PSnDCG@k-unnormalised-fixed-denominator": lambda t: (t.dcg(t.gains) / t.full_dcg, t.ones),
    "recall@k-mean": lambda t: (t.total(t.hits) / np.maximum(t.true_counts, 1), t.ones),
    "recall@k-micro": lambda t: (t.total(t.hits), t.true_counts.astype(float)),
    "F1@k": lambda t: (2 * t.total(t.hits) / t.sizes, t.ones),
    "abandonment@k": lambda t: ((t.total(t.hits) == 0).astype(float), t.ones),
}


def best_gains(truth: sparse.csr_array, label_gains: np.ndarray, depth: int) -> np.ndarray:
    """Return the gains of each row's true labels, descending and zero-padded to rows × depth."""
    rows = np.repeat(np.arange(truth.shape[0]), np.diff(truth.indptr))
    gains = label_gains[truth.indices]
    gains = gains[np.lexsort((-gains, rows))]
    ranks = np.arange(len(rows)) - truth.indptr[rows]
    best, kept = np.zeros((truth.shape[0], depth)), ranks < depth
    best[rows[kept], ranks[kept]] = gains[kept]
    return best
