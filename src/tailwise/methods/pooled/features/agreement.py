"""The cosine between a query's predicted labels and the true labels of a label's positives."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32
from tailwise.methods.pooled.arrays import Candidates, Queries, Workspace
from tailwise.methods.pooled.features import FeatureNames
from tailwise.methods.pooled.features.similarity import over_positives
from tailwise.methods.pooled.rows import multiply_row
from tailwise.methods.pooled.selection import select_terms
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import kernel

NAMES = FeatureNames()
MEAN = NAMES.add("head_labels/mean agreement")
BEST = NAMES.add("head_labels/best agreement")
SECOND = NAMES.add("head_labels/second agreement")

#: Predicted labels under this share of the query's best one are left out.
_CUT = 0.1


class AgreementIndex(NamedTuple):
    #: (n_labels, n_rows): the training rows' labels times their idf, scaled to length 1 by row.
    positives: Csr
    idf: np.ndarray
    #: The label of each head; and the head of each label, or -1.
    heads: np.ndarray
    head_of: np.ndarray


@kernel
def compute(
    index: AgreementIndex,
    predicted: np.ndarray,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
) -> None:
    """The head labels have their `predicted` values, and the others their local ridge scores."""
    local, own, positives = queries.local, queries.own, index.positives
    keys, values, to_rows = work.keys, work.values, work.maxima[: positives.n_columns]
    for query in range(queries.size):
        n_labels, n_terms, best = len(index.heads), 0, f32(0)
        for head in range(n_labels):
            keys[head], values[head] = index.heads[head], predicted[query, head]
        for at in range(local.indptr[query], local.indptr[query + 1]):
            keys[n_labels], values[n_labels] = local.indices[at], local.data[at]
            n_labels += index.head_of[local.indices[at]] < 0
        for at in range(n_labels):
            best = max(best, values[at])
        for at in range(n_labels):
            if values[at] > f32(_CUT) * best:
                label = keys[at]
                n_rows = np.int64(positives.indptr[label + 1]) - positives.indptr[label]
                for entry in range(own.indptr[query], own.indptr[query + 1]):
                    n_rows -= own.indices[entry] == label
                keys[n_terms], values[n_terms] = (
                    (n_rows << 32) + label,
                    values[at] * index.idf[label],
                )
                n_terms += 1
        n_features = np.int64(queries.terms.indptr[query + 1]) - queries.terms.indptr[query]
        select_terms(work, n_terms, queries.reach * n_features, work.terms, 0)
        multiply_row(to_rows, work.terms, 0, positives)
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            out[MEAN, at], out[BEST, at], out[SECOND, at], _ = over_positives(
                to_rows, positives, candidates, at, queries.first_row + query
            )
