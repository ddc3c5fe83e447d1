"""One thread's candidates of one kind, and their candidate feature matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.methods.pooled.arrays import Candidates, whole_lanes
from tailwise.methods.pooled.candidates import Bands, select_candidates
from tailwise.methods.pooled.features import FeatureGroup, gaps
from tailwise.utils.kernels import bind
from tailwise.utils.lanes import LANES, aligned_zeros


class Shortlist:
    """The labels compete by the `priorities`. `shared` has the kernels' arguments, by name.

    If they compete `by_text` alone, they get only the features that need no positive.
    """

    def __init__(
        self,
        bands: Bands,
        priorities: np.ndarray,
        groups: Sequence[FeatureGroup],
        shared: dict[str, Any],
        by_text: bool,
    ) -> None:
        size, self._n_bands, self.depth = len(priorities), bands.members.n_rows, bands.depth
        # An odd number of vectors keeps a candidate's features out of the same few sets of a cache.
        capacity = whole_lanes(size * min(self._n_bands * self.depth, len(bands.counts))) | LANES
        ids = (np.zeros(x, np.uint32) for x in (size + 1, size * self._n_bands + 1, capacity))
        self.candidates = Candidates(*ids, *np.zeros((2, capacity), np.float32))
        shared = shared | {"candidates": self.candidates, "n_bands": self._n_bands}
        #: Fills `candidates` for so many queries.
        self.select = bind(
            select_candidates,
            shared | {"bands": bands, "scores": priorities, "out": self.candidates},
        )

        groups = [group for group in groups if group.n_without_positives or not by_text]
        firsts = np.cumsum([0, *(group.n_rows or len(group.names) for group in groups)])
        #: The row of each feature in `features`.
        self.rows = {
            name: first + row
            for group, first in zip(groups, firsts, strict=False)
            for name, row in group.names.items()
            if row < group.n_without_positives or not by_text
        }
        relative = [name for name in gaps.RELATIVE if name in self.rows]
        for row, name in enumerate(relative):
            self.rows |= {} if by_text else {f"{name}, behind its band": firsts[-1] + 2 * row}
            self.rows[f"{name}, behind its row"] = firsts[-1] + 2 * row + 1
        #: The candidate feature matrix, of shape (n_features, capacity).
        self.features = aligned_zeros(firsts[-1] + 2 * len(relative), capacity)
        self._steps = [
            bind(group.compute, {**shared, **group.arguments, "out": out})
            for group, out in zip(groups, np.split(self.features, firsts[1:]), strict=False)
        ]
        of_gaps = {"rows": self.rows_of(relative), "starts": self.candidates.band_starts}
        self._steps.append(bind(gaps.compute, shared | of_gaps | {"features": self.features}))

    def rows_of(self, names: Sequence[str]) -> np.ndarray:
        if unknown := [name for name in map(str, names) if name not in self.rows]:
            raise TailwiseError(f"This Pooled model asks for unknown evidence: {unknown[0]}.")
        return np.array([self.rows[name] for name in names], np.int64)

    def places(self, size: int) -> np.ndarray:
        """Each candidate's place in its band, from 0."""
        starts = self.candidates.band_starts[: size * self._n_bands + 1]
        return np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))

    def keep(self, kept: np.ndarray) -> None:
        """Drop all candidates but those at these ascending places."""
        for starts in self.candidates[:2]:
            starts[:] = np.searchsorted(kept, starts)
        for values in self.candidates[2:]:
            values[: len(kept)] = values[kept]

    def describe(self, size: int) -> np.ndarray:
        """Fill the first columns of `features` for so many queries, and return all of it."""
        for step in self._steps:
            step(size)
        return self.features
