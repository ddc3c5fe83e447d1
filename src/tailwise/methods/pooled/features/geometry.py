"""Where a query lies among a label's positives. similarity.py has the rest of the group."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, log, root
from tailwise.methods.pooled.arrays import Candidates, Queries, SparseRows, Workspace
from tailwise.methods.pooled.features import FeatureNames
from tailwise.methods.pooled.features.similarity import over_positives
from tailwise.methods.pooled.rows import multiply_row, set_row
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import kernel

NAMES = FeatureNames()
CENTROID = NAMES.add("geometry/centroid")
COHESION = NAMES.add("geometry/cohesion")
MEAN_AS_GIVEN = NAMES.add("geometry/mean as given")
NEAREST_AS_GIVEN = NAMES.add("geometry/nearest as given")
HUBNESS_OF_NEAREST = NAMES.add("geometry/hubness of nearest")
LABELS_OF_NEAREST = NAMES.add("geometry/labels of nearest")
LOCAL_RIDGE = NAMES.add("geometry/local ridge")


class GeometryIndex(NamedTuple):
    #: (n_features, n_rows): the unit rows that are not reweighted.
    as_given: Csr
    #: (n_labels, n_rows).
    positives: Csr
    #: (n_labels,): the squared length of the sum of a label's positives.
    squared_lengths: np.ndarray
    #: (n_rows,): each training row's mean cosine to all rows, and its number of labels.
    hubness: np.ndarray
    n_labels: np.ndarray


@kernel
def compute(
    index: GeometryIndex,
    nearest: np.ndarray,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
) -> None:
    """`nearest` is each candidate's nearest positive. Cohesion is the positives' mean cosine."""
    as_given = SparseRows(queries.searched.indptr, queries.searched.indices, queries.as_given)
    by_label, to_rows = work.by_label, work.values[: index.as_given.n_columns]
    for query in range(queries.size):
        start, end = candidates.indptr[query], candidates.indptr[query + 1]
        multiply_row(to_rows, as_given, query, index.as_given)
        for at in range(start, end):
            mean, out[NEAREST_AS_GIVEN, at], _, _ = over_positives(
                to_rows, index.positives, candidates, at, queries.first_row + query
            )
            out[MEAN_AS_GIVEN, at] = root(mean)
        set_row(by_label, queries.own, query, 1)
        for at in range(start, end):
            label, count = candidates.labels[at], np.float64(candidates.counts[at])
            square = by_label[label] if candidates.own[at] else index.squared_lengths[label]
            out[COHESION, at] = root(f32((square - count) / max(count * count - count, 1.0)))
            out[CENTROID, at] = queries.centroids[query, label]
            out[HUBNESS_OF_NEAREST, at] = root(index.hubness[nearest[at]])
            out[LABELS_OF_NEAREST, at] = log(f32(1) + index.n_labels[nearest[at]])
        set_row(by_label, queries.own, query, 0)
        set_row(by_label, queries.local, query, 1)
        for at in range(start, end):
            out[LOCAL_RIDGE, at] = root(by_label[candidates.labels[at]])
        set_row(by_label, queries.local, query, 0)
