"""Probabilities beside the truth: how reliable they are, and where to cut them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tailwise.base.calibration.pairs import KINDS, LEADERS
from tailwise.metrics.thresholds import PrecisionRecallCurve

BINS = 10


class Bins(NamedTuple):
    """For each tenth of the probabilities that is in use: its pairs, their mean, the share true."""

    sizes: np.ndarray
    expected: np.ndarray
    observed: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.expected - self.observed), weights=self.sizes))

    @property
    def by_chance(self) -> float:
        """The mean `error` of exact probabilities, with each bin's share taken to be normal."""
        gaps = np.sqrt(2 / np.pi * self.expected * (1 - self.expected) / self.sizes)
        return float(np.average(gaps, weights=self.sizes))


@dataclass(frozen=True)
class Judged:
    """Arrays of rows × places, in the method's own order. An empty place has the probability 0."""

    probabilities: np.ndarray
    hits: np.ndarray
    kinds: np.ndarray
    #: Each row's number of true labels in the label set. Models before format 5 kept the total.
    true_counts: np.ndarray | int

    def bins(self) -> dict[str, Bins]:
        """The top five of each kind of label that is among them."""
        top = self._top(LEADERS)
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
        """What each threshold leaves of the rows' top `k`."""
        probabilities, hits, _ = self._top(k)
        scores = np.where(probabilities > 0, probabilities, -np.inf)
        return PrecisionRecallCurve.of(scores, hits, self.true_counts)

    def _top(self, k: int) -> list[np.ndarray]:
        order = best_first(self.probabilities, k)
        arrays = self.probabilities.astype(np.float64), self.hits, self.kinds
        return [np.take_along_axis(each, order, 1) for each in arrays]


def best_first(probabilities: np.ndarray, k: int) -> np.ndarray:
    """The places of the `k` most probable of the method's best `k`, or of five if that is more."""
    return np.argsort(-probabilities[:, : max(k, LEADERS)], axis=1, kind="stable")[:, :k]
