"""The terms of two more searches among the training rows: by predicted labels, and by the lead."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32
from tailwise.methods.pooled.arrays import Queries, SparseRows, Workspace
from tailwise.methods.pooled.name_matching import LEAD
from tailwise.methods.pooled.selection import select_terms, term_key
from tailwise.text.hashing import TermCounts
from tailwise.text.kernels import kernel
from tailwise.utils.csr import Csr

#: Predicted labels under this share of a query's best one are not searched for.
_CUT = 0.1


@kernel
def select_label_terms(
    positives: Csr,
    idf: np.ndarray,
    predicted: SparseRows,
    queries: Queries,
    work: Workspace,
    out: SparseRows,
    size: int,
) -> None:
    """The `predicted` labels of each query, times their idf."""
    own = queries.own
    for query in range(size):
        n_terms, best = 0, f32(0)
        for at in range(predicted.indptr[query], predicted.indptr[query + 1]):
            best = max(best, predicted.data[at])
        for at in range(predicted.indptr[query], predicted.indptr[query + 1]):
            if predicted.data[at] > f32(_CUT) * best:
                label, is_own = predicted.indices[at], False
                for entry in range(own.indptr[query], own.indptr[query + 1]):
                    is_own |= own.indices[entry] == label
                work.keys[n_terms] = term_key(positives, label, is_own)
                work.values[n_terms], n_terms = predicted.data[at] * idf[label], n_terms + 1
        select_terms(work, n_terms, queries.budgets[query], out, query)


@kernel
def select_lead_terms(
    rows_by_ngram: Csr,
    idf: np.ndarray,
    ngrams: TermCounts,
    queries: Queries,
    work: Workspace,
    out: SparseRows,
    size: int,
) -> None:
    """The distinct n-grams of each query's lead, weighted by their idf."""
    for query in range(size):
        n_terms = 0
        for at in range(ngrams.indptr[query], ngrams.indptr[query + 1]):
            key = term_key(rows_by_ngram, ngrams.indices[at], queries.rows[query] >= 0)
            work.keys[n_terms], work.values[n_terms] = key, idf[ngrams.indices[at]]
            # An n-gram that only a left-out row has would be unknown, were the row new.
            n_terms += (ngrams.places[at] <= LEAD) & (key >> 32 > 0)
        select_terms(work, n_terms, queries.budgets[query], out, query)
