"""Precision, recall and F1 at every threshold on the scores, and the choice of one."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.metrics.uncertainty import wilson

#: The normal quantile of a one-sided 95% bound.
_Z_ONE_SIDED = 1.645


class Threshold(NamedTuple):
    """The lowest score to keep, with its precision and recall on the rows it was chosen on."""

    threshold: float
    #: The share of the kept labels that were true, and the share of the true labels that were kept.
    precision: float
    recall: float


@dataclass(frozen=True)
class PrecisionRecallCurve:
    """Arrays with an element for each distinct score, from the highest down."""

    thresholds: np.ndarray
    #: The number of suggestions with at least this score.
    kept: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    #: The mean of the rows' F1. It is None if only the total of their true labels is known.
    f1: np.ndarray | None
    n_rows: int

    @classmethod
    def of(
        cls, scores: np.ndarray, hits: np.ndarray, true_counts: np.ndarray | int
    ) -> PrecisionRecallCurve:
        """Compute the curve from `scores` and `hits`, both (n_rows, k) and best first.

        An empty place has the score -inf. `true_counts` is each row's number of true labels, or
        else their total.
        """
        filled = scores > -np.inf
        order = np.argsort(-scores[filled], kind="stable")
        descending = scores[filled][order].astype(np.float64)
        ends = np.flatnonzero(np.diff(descending, append=-np.inf))  # Ties stay together.

        def total(gains: np.ndarray) -> np.ndarray:
            return np.asarray(np.cumsum(gains[filled][order])[ends])

        f1 = None
        if isinstance(true_counts, np.ndarray):
            sizes = true_counts[:, None] + np.arange(1, scores.shape[1] + 1)
            f1 = total(np.diff(2 * np.cumsum(hits, axis=1) / sizes, prepend=0)) / len(scores)
        kept, true, n_true = ends + 1, total(hits), max(1, int(np.sum(true_counts)))
        return cls(descending[ends], kept, true / kept, true / n_true, f1, len(scores))

    def choose(self, precision: float | None) -> int:
        """Return the index of the lowest threshold whose precision is at least `precision`.

        A threshold qualifies if its one-sided 95% Wilson bound does. If `precision` is None, return
        the index of the highest threshold with the best F1.
        """
        if precision is None:
            return self._best_f1()
        if not (isinstance(precision, Real) and 0 < precision < 1):
            raise TailwiseError(f"`precision` must be above 0 and below 1, not {precision!r}.")
        lower_bounds = wilson(self.precision, self.kept, -_Z_ONE_SIDED)
        if not (reached := np.flatnonzero(lower_bounds >= precision)).size:
            most = np.floor(100 * lower_bounds.max(initial=0)) / 100
            raise TailwiseError(
                f"No threshold gives these labels a precision of {precision:g}. The most that "
                f"the {self.n_rows:,} rows support is {most:.2f}."
            )
        return int(reached[-1])

    def place_of(self, threshold: float) -> int:
        """Return the index that keeps the same suggestions as `threshold`, which must keep some."""
        return int(np.count_nonzero(self.thresholds >= threshold)) - 1

    def at(self, place: int) -> Threshold:
        values = self.thresholds, self.precision, self.recall
        return Threshold(*(float(each[place]) for each in values))

    def _best_f1(self) -> int:
        if self.f1 is None:
            raise TailwiseError(
                "An earlier tailwise calibrated this model, and kept too little of its validation "
                "rows to work out their F1. Give labelled rows, or fit it again."
            )
        if not self.f1.any():
            raise TailwiseError(f"No suggestion for the {self.n_rows:,} rows is right.")
        return int(np.argmax(self.f1.round(12)))
