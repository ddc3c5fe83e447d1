"""Features of the query alone, the label's count, and the label's local ridge score."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, log, smooth_sqrt
from tailwise.methods.pooled.buffers import Candidates, Queries
from tailwise.methods.pooled.features import FeatureGroup, FeatureNames
from tailwise.methods.pooled.sparse_rows import erase, scatter
from tailwise.utils.kernels import lean_kernel

NAMES = FeatureNames()
ROW_LENGTH = NAMES.add("context/row length")
CLOSEST_ROW = NAMES.add("context/closest row")
DENSITY = NAMES.add("context/density")
EXPECTED_LABELS = NAMES.add("context/expected labels")
LOG_COUNT = NAMES.add("context/log count")
INVERSE_COUNT = NAMES.add("context/inverse count")
LOCAL_RIDGE = NAMES.add("geometry/local ridge")

#: The density around a query is its mean cosine to this many neighbours.
DENSITY_NEIGHBOURS = 16


@lean_kernel
def compute(
    n_for_density: int,
    queries: Queries,
    by_label: np.ndarray,
    candidates: Candidates,
    out: np.ndarray,
    n_queries: int,
) -> None:
    neighbours, local = queries.neighbours, queries.local_scores
    for query in range(n_queries):
        first, last = i64(neighbours.indptr[query]), i64(neighbours.indptr[query + 1])
        cosines = expected = f32(0)
        for at in range(first, min(first + n_for_density, last)):
            cosines += neighbours.data[at]
        for at in range(local.indptr[query], local.indptr[query + 1]):
            expected += local.data[at]
        n_terms = queries.terms.indptr[query + 1] - queries.terms.indptr[query]
        scatter(by_label, local, query)
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            out[ROW_LENGTH, at] = log(f32(1 + n_terms))
            out[CLOSEST_ROW, at] = neighbours.data[first] if first < last else f32(0)
            out[DENSITY, at] = cosines / f32(n_for_density)
            out[EXPECTED_LABELS, at] = smooth_sqrt(expected)
            out[LOCAL_RIDGE, at] = by_label[candidates.labels[at]]
        erase(by_label, local, query)
    for at in range(candidates.indptr[n_queries]):
        out[LOG_COUNT, at] = log(candidates.counts[at])
        out[INVERSE_COUNT, at] = f32(1) / candidates.counts[at]
        out[LOCAL_RIDGE, at] = smooth_sqrt(out[LOCAL_RIDGE, at])


GROUP = FeatureGroup(compute, NAMES, n_for_unseen=LOG_COUNT)
