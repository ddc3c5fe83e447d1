"""The pairs of a test row and a label that some XC benchmarks leave out of every evaluation."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from tailwise.ranking.ranking import Ranking


def without_pairs(ranking: Ranking, filtered: sparse.csr_array | None) -> Ranking:
    """The ranking with each filtered label moved to the end of its row, without a score."""
    if filtered is None or not filtered.nnz:
        return ranking
    rows = np.repeat(np.arange(len(ranking.labels)), ranking.labels.shape[1])
    out = filtered[rows, ranking.labels.ravel()].reshape(ranking.labels.shape) != 0
    order = np.argsort(out, axis=1, kind="stable")
    scores = np.where(out, np.float32(-np.inf), ranking.scores)
    labels, scores = (np.take_along_axis(each, order, 1) for each in (ranking.labels, scores))
    return replace(ranking, labels=labels, scores=scores)
