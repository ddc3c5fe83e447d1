"""Features of the query alone, and of the label's count alone."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, log, root
from tailwise.methods.pooled.arrays import Candidates, Queries
from tailwise.methods.pooled.features import FeatureNames
from tailwise.methods.pooled.rows import fill
from tailwise.utils.kernels import kernel

NAMES = FeatureNames()
ROW_LENGTH = NAMES.add("context/row length")
CLOSEST_ROW = NAMES.add("context/closest row")
DENSITY = NAMES.add("context/density")
EXPECTED_LABELS = NAMES.add("context/expected labels")
LOG_COUNT = NAMES.add("context/log count")
INVERSE_COUNT = NAMES.add("context/inverse count")
#: The features before this one need no positive of the label.
N_WITHOUT_POSITIVES = LOG_COUNT

#: The density around a query is its mean cosine to so many neighbours.
CLOSE_ROWS = 16


@kernel
def compute(n_close: int, queries: Queries, candidates: Candidates, out: np.ndarray) -> None:
    neighbours, local = queries.neighbours, queries.local
    for query in range(queries.size):
        first, last = np.int64(neighbours.indptr[query]), np.int64(neighbours.indptr[query + 1])
        closest = neighbours.data[first] if first < last else f32(0)
        cosines = expected = f32(0)
        for at in range(first, min(first + n_close, last)):
            cosines += neighbours.data[at]
        for at in range(local.indptr[query], local.indptr[query + 1]):
            expected += local.data[at]
        n_terms = queries.terms.indptr[query + 1] - queries.terms.indptr[query]
        start, end = np.int64(candidates.indptr[query]), np.int64(candidates.indptr[query + 1])
        fill(out[ROW_LENGTH], start, end, log(f32(1 + n_terms)))
        fill(out[CLOSEST_ROW], start, end, closest)
        fill(out[DENSITY], start, end, cosines / f32(n_close))
        fill(out[EXPECTED_LABELS], start, end, root(expected))
    for at in range(len(candidates.counts)):
        out[LOG_COUNT, at] = log(candidates.counts[at])
        out[INVERSE_COUNT, at] = f32(1) / candidates.counts[at]
