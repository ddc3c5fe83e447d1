"""Compare probabilities with the true labels, to measure calibration and to choose thresholds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tailwise.base.calibration.pairs import KINDS, TOP_FIVE
from tailwise.metrics.thresholds import PrecisionRecallCurve

BINS = 10


class Bins(NamedTuple):
    """The non-empty bins: their sizes, mean probabilities and shares of true labels."""

    sizes: np.ndarray
    expected: np.ndarray
    observed: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.expected - self.observed), weights=self.sizes))

    @property
    def by_chance(self) -> float:
        """The mean `error` that perfectly calibrated probabilities would show on these bins.

        This uses the normal approximation for the share of true labels in each bin.
        """
        gaps = np.sqrt(2 / np.pi * self.expected * (1 - self.expected) / self.sizes)
        return float(np.average(gaps, weights=self.sizes))


@dataclass(frozen=True)
class Judged:
    """Probabilities and their truth, as (n_rows, depth) arrays in the order of uncalibrated scores.

    An empty place has the probability 0.
    """

    probabilities: np.ndarray
    hits: np.ndarray
    kinds: np.ndarray
    #: Each row's number of true labels in the label set. Models before format 5 kept the total.
    true_counts: np.ndarray | int

    def bins(self) -> dict[str, Bins]:
        """Bin the probabilities of the rows' top five, separately for each kind of label."""
        top = self._top(TOP_FIVE)
        probabilities, hits, kinds = (each[top[0] > 0] for each in top)
        found = {}
        for kind in np.unique(kinds):
            given, true = probabilities[kinds == kind], hits[kinds == kind]
            _, place = np.unique((given * BINS).astype(int), return_inverse=True)
            sizes = np.bincount(place)
            found[KINDS[kind]] = Bins(
                sizes, *(np.bincount(place, x) / sizes for x in (given, true))
            )
        return found

    def curve(self, k: int) -> PrecisionRecallCurve:
        """Return the precision and recall of the rows' top `k` at every threshold."""
        probabilities, hits, _ = self._top(k)
        scores = np.where(probabilities > 0, probabilities, -np.inf)
        return PrecisionRecallCurve.of(scores, hits, self.true_counts)

    def _top(self, k: int) -> list[np.ndarray]:
        order = best_first(self.probabilities, k)
        arrays = self.probabilities.astype(np.float64), self.hits, self.kinds
        return [np.take_along_axis(each, order, 1) for each in arrays]


def best_first(probabilities: np.ndarray, k: int) -> np.ndarray:
    """Return the places of the `k` most probable among each row's first max(k, 5) labels."""
    return np.argsort(-probabilities[:, : max(k, TOP_FIVE)], axis=1, kind="stable")[:, :k]
