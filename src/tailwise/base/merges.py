"""Rank labels that were merged after the fit.

The method still scores each original label, and a merged label gets the highest of their scores.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tailwise.ranking import Ranking
from tailwise.utils.csr import read_only


@dataclass(frozen=True)
class Merges:
    """The merges into one label set. All ids are the user's columns."""

    ids: np.ndarray
    #: The labels that were merged, ascending, and the one of the `ids` that each was merged into.
    sources: np.ndarray
    targets: np.ndarray
    #: The `ids` and the `sources`, ascending.
    scored_ids: np.ndarray
    #: The most sources that one target has.
    most_sources: int

    @classmethod
    def of(cls, ids: np.ndarray, scored: np.ndarray, successors: np.ndarray) -> Merges | None:
        """Return the merges into `ids`, or None if none of the `scored` labels was merged."""
        if not (sources := np.setdiff1d(scored, ids)).size:
            return None
        ids, targets = read_only(ids, np.int32), successors[sources]
        scored_ids = read_only(np.union1d(ids, sources), np.int32)
        return cls(ids, sources, targets, scored_ids, int(np.bincount(targets).max()))

    def depth(self, k: int) -> int:
        """How many of the `scored_ids` to rank, so that `k` labels are left after merging."""
        return k + min(len(self.sources), k * self.most_sources)

    def ranking(self, scored: Ranking, k: int) -> Ranking:
        """The best `k` of the `ids`, from a ranking of the `scored_ids`."""
        places = self.sources.searchsorted(scored.labels).clip(max=len(self.sources) - 1)
        labels = np.where(
            self.sources[places] == scored.labels, self.targets[places], scored.labels
        )
        rows, by_id = np.arange(len(labels))[:, None], np.argsort(labels, axis=1, kind="stable")
        repeats = np.zeros(labels.shape, bool)
        repeats[rows, by_id[:, 1:]] = np.diff(labels[rows, by_id]) == 0
        merged = replace(scored, labels=labels, label_set=self.ids).without(repeats)
        return merged.top(min(k, len(self.ids)))

    def move_scores(self, scores: np.ndarray, columns: np.ndarray) -> None:
        """Merge in place, in dense `scores` whose ascending `columns` hold the `scored_ids`."""
        sources, targets = columns.searchsorted(self.sources), columns.searchsorted(self.targets)
        np.maximum.at(scores.T, targets, scores.T[sources])
        scores[:, sources] = -np.inf
