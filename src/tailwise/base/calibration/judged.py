"""Probabilities beside the truth: how reliable they are, and where to cut them."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from tailwise.base.calibration.pairs import KINDS, LEADERS
from tailwise.errors import TailwiseError

BINS = 10
#: The standard errors of a one-sided 95% bound.
_SURE = 1.645


class Threshold(NamedTuple):
    """A lowest probability to keep, and what it gave on the validation rows."""

    threshold: float
    #: The share of the kept labels that were true, and the share of the true labels that were kept.
    precision: float
    recall: float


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
    #: How many true labels the rows have in the label set.
    n_true: int

    def bins(self) -> dict[str, Bins]:
        """The top five of each kind of label that is among them."""
        probabilities, hits, kinds = self._top(LEADERS)
        found = {}
        for kind in np.unique(kinds):
            given, true = probabilities[kinds == kind], hits[kinds == kind]
            _, place = np.unique((given * BINS).astype(int), return_inverse=True)
            sizes = np.bincount(place)
            found[KINDS[kind]] = Bins(
                sizes, *(np.bincount(place, x) / sizes for x in (given, true))
            )
        return found

    def threshold(self, precision: float, k: int) -> Threshold:
        """The lowest threshold at which a lower bound on the precision reaches `precision`."""
        if not (isinstance(precision, Real) and 0 < precision < 1):
            raise TailwiseError(f"`precision` must be above 0 and below 1, not {precision!r}.")
        probabilities, hits, _ = self._top(k)
        order = np.argsort(-probabilities, kind="stable")
        ends = np.flatnonzero(np.diff(probabilities[order], append=-1))  # Ties stay together.
        kept, true = ends + 1, np.cumsum(hits[order])[ends]
        sure = wilson(true / kept, kept, -_SURE)
        if not (reached := np.flatnonzero(sure >= precision)).size:
            most = np.floor(100 * sure.max(initial=0)) / 100
            raise TailwiseError(
                f"No threshold gives these labels a precision of {precision:g}. The most that "
                f"the {len(self.hits):,} validation rows support is {most:.2f}."
            )
        at = reached[-1]
        lowest = float(probabilities[order[ends[at]]])
        return Threshold(lowest, float(true[at] / kept[at]), float(true[at] / self.n_true))

    def _top(self, k: int) -> tuple[np.ndarray, ...]:
        order = best_first(self.probabilities, k)
        arrays = [
            np.take_along_axis(x, order, 1) for x in (self.probabilities, self.hits, self.kinds)
        ]
        return arrays[0][arrays[0] > 0].astype(np.float64), *(x[arrays[0] > 0] for x in arrays[1:])


def best_first(probabilities: np.ndarray, k: int) -> np.ndarray:
    """The places of the `k` most probable of the method's best `k`, or of five if that is more."""
    return np.argsort(-probabilities[:, : max(k, LEADERS)], axis=1, kind="stable")[:, :k]


def wilson(share: np.ndarray, size: np.ndarray, z: float) -> np.ndarray:
    """The end of Wilson's interval at `z` standard errors, which are negative for the lower."""
    spread = z * np.sqrt(share * (1 - share) / size + (z / size) ** 2 / 4)
    return np.asarray((share + z**2 / (2 * size) + spread) / (1 + z**2 / size))
