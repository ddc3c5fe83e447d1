"""The candidate feature matrix of one shortlist."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.methods.pooled.arrays import Candidates, whole_lanes
from tailwise.methods.pooled.features import FeatureGroup, gaps
from tailwise.utils.lanes import LANES, aligned_zeros


class FeatureMatrix:
    """The features of some groups, and then their gaps, for up to `capacity` candidates.

    Unless a label `has_positives`, only the features that need none are offered, and it has no band.
    """

    def __init__(self, groups: Sequence[FeatureGroup], capacity: int, has_positives: bool) -> None:
        #: The row of each feature that is offered.
        self.rows: dict[str, int] = {}
        self._groups, n_rows = list[tuple[FeatureGroup, slice]](), 0
        for group in groups:
            if (
                offered := group.names
                if has_positives
                else group.names[: group.n_without_positives]
            ):
                self.rows |= {name: n_rows + at for at, name in enumerate(offered)}
                self._groups.append((group, slice(n_rows, n_rows + len(group.names))))
                n_rows += len(group.names)
        relative = [name for name in gaps.RELATIVE if name in self.rows]
        self._relative, self._first_gap = self.rows_of(relative), n_rows
        for at, name in enumerate(gaps.names(relative), n_rows):
            if has_positives or not name.endswith("band"):
                self.rows[name] = at
        # An odd number of vectors keeps a candidate's features out of the same few sets of a cache.
        #: (n_features, capacity).
        self.values = aligned_zeros(n_rows + 2 * len(relative), whole_lanes(capacity) | LANES)

    def rows_of(self, names: Sequence[str]) -> np.ndarray:
        if unknown := [name for name in map(str, names) if name not in self.rows]:
            raise TailwiseError(f"This Pooled model asks for unknown evidence: {unknown[0]}.")
        return np.array([self.rows[name] for name in names], np.int64)

    def compute(self, candidates: Candidates) -> np.ndarray:
        """Fill the first columns of `values`, and return all of it."""
        for group, rows in self._groups:
            group.compute(candidates, self.values[rows])
        gaps.compute(self.values, self._relative, candidates, self.values[self._first_gap :])
        return self.values
