"""Rank the lists of scored labels that a file of predictions holds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from tailwise.ranking.ranking import Ranking, distinct
from tailwise.ranking.top import rank_scores


def rank_lists(
    lists: sparse.csr_array, k: int, labels: np.ndarray, unknown_from: int | None = None
) -> Ranking:
    """Rank the `labels` in each row of a matrix whose entries are in the order of a file.

    Of equal scores the one listed first wins, so that no name decides. Columns from `unknown_from`
    on are labels that the data lacks. Each keeps its rank as a miss, and so looks like padding.
    """
    labels = distinct(labels).astype(np.int32)
    wanted = np.isin(lists.indices, labels)
    if unknown_from is not None:
        wanted |= lists.indices >= unknown_from
    starts = np.concatenate([[0], np.cumsum(wanted)])[lists.indptr]
    lengths = np.diff(starts)
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    shape = len(lengths), max(min(k, len(labels)), lengths.max(initial=0))
    best = rank_scores(sparse.csr_array((lists.data[wanted], places, starts), shape), k)
    listed = np.append(lists.indices[wanted], labels[0]).astype(np.int32)
    found = listed.take(starts[:-1, None] + best.labels, mode="clip")
    known = (best.scores > -np.inf) & np.isin(found, labels)
    scores = np.where(known, best.scores, np.float32(-np.inf))
    ids, unknown = np.where(known, found, labels[0]), (best.scores > -np.inf) & ~known
    ranking = replace(best, labels=ids, scores=scores, label_set=labels)
    return replace(ranking, unknown=unknown) if unknown.any() else ranking
