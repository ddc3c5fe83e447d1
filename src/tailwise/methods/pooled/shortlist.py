"""The candidates of a batch of queries, and their feature matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.methods.pooled.buffers import Candidates, padded_length
from tailwise.methods.pooled.features import FeatureGroup, gaps
from tailwise.methods.pooled.retrieval.candidates import Buckets, select_candidates
from tailwise.utils.kernels import bind
from tailwise.utils.lanes import LANES, aligned_zeros


class Shortlist:
    """One thread's buffers for selecting candidates and computing their features.

    Args:
        buckets: The labels from which the candidates are selected.
        groups: The features to compute, in order.
        shared: The kernels' arguments by name, with the `retrieval_scores` to select by.
        unseen: Whether to offer only the features that need no positive of the label.
    """

    def __init__(
        self, buckets: Buckets, groups: Sequence[FeatureGroup], shared: dict[str, Any], unseen: bool
    ) -> None:
        size, n_buckets = len(shared["retrieval_scores"]), buckets.members.n_rows
        self._n_buckets, self.k = n_buckets, buckets.k
        # With an odd number of vectors in a row, a candidate's features fall into many cache sets.
        capacity = padded_length(size * min(n_buckets * buckets.k, len(buckets.counts))) | LANES
        ids = (np.zeros(length, np.uint32) for length in (size + 1, size * n_buckets + 1, capacity))
        self.candidates = Candidates(*ids, *np.zeros((2, capacity), np.float32))
        shared = shared | {"candidates": self.candidates, "n_buckets": n_buckets}
        #: `select(n_queries)` fills `candidates`.
        self.select = bind(select_candidates, shared | {"buckets": buckets})

        groups = [group for group in groups if group.n_for_unseen or not unseen]
        starts = np.cumsum([0, *(group.n_rows or len(group.names) for group in groups)])
        #: The row of each feature in `features`.
        self.rows = {
            name: start + row
            for group, start in zip(groups, starts, strict=False)
            for name, row in group.names.items()
            if row < group.n_for_unseen or not unseen
        }
        relative = [name for name in gaps.RELATIVE if name in self.rows]
        for row, name in enumerate(relative):
            self.rows |= {} if unseen else {f"{name}, behind its band": starts[-1] + 2 * row}
            self.rows[f"{name}, behind its row"] = starts[-1] + 2 * row + 1
        #: (n_features, capacity).
        self.features = aligned_zeros(starts[-1] + 2 * len(relative), capacity)
        self._steps = [
            bind(group.compute, {**shared, **group.arguments, "out": out})
            for group, out in zip(groups, np.split(self.features, starts[1:]), strict=False)
        ]
        of_gaps = {"rows": self.rows_of(relative), "starts": self.candidates.bucket_starts}
        self._steps.append(bind(gaps.compute, shared | of_gaps | {"features": self.features}))

    def rows_of(self, names: Sequence[str]) -> np.ndarray:
        if unknown := [name for name in map(str, names) if name not in self.rows]:
            raise TailwiseError(f"This Pooled model needs an unknown feature: {unknown[0]}.")
        return np.array([self.rows[name] for name in names], np.int64)

    def ranks(self, n_queries: int) -> np.ndarray:
        """Return each candidate's rank in its bucket, from 0."""
        starts = self.candidates.bucket_starts[: n_queries * self._n_buckets + 1]
        return np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))

    def keep(self, kept: np.ndarray) -> None:
        """Drop all candidates except those at these ascending positions."""
        for starts in self.candidates[:2]:
            starts[:] = np.searchsorted(kept, starts)
        for values in self.candidates[2:]:
            values[: len(kept)] = values[kept]

    def compute_features(self, n_queries: int) -> np.ndarray:
        """Fill a column of `features` for each candidate, and return the whole matrix."""
        for step in self._steps:
            step(n_queries)
        return self.features
