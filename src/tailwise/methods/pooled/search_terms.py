"""The terms of two more searches among the training rows: by predicted labels, and by the lead."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32
from tailwise.methods.pooled.arrays import Queries, SparseRows, Workspace
from tailwise.methods.pooled.selection import select_terms, term_key
from tailwise.text.hashing import TermCounts
from tailwise.text.terms import LEAD
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel

#: Predicted labels under this share of a query's best one are not searched for.
_CUT = 0.1


@lean_kernel
def select_label_terms(
    positives: Csr, label_idf: np.ndarray, queries: Queries, work: Workspace, size: int
) -> None:
    """Replace `queries.predicted` by those that are searched for, weighted by their idf."""
    own, predicted, end = queries.own, queries.predicted, 0
    for query in range(size):
        n_terms, best, start, end = 0, f32(0), end, predicted.indptr[query + 1]
        for at in range(start, end):
            best = max(best, predicted.data[at])
        for at in range(start, end):
            if predicted.data[at] > f32(_CUT) * best:
                label, is_own = predicted.indices[at], False
                for entry in range(own.indptr[query], own.indptr[query + 1]):
                    is_own |= own.indices[entry] == label
                work.keys[n_terms] = term_key(positives, label, is_own)
                work.values[n_terms], n_terms = predicted.data[at] * label_idf[label], n_terms + 1
        select_terms(work, n_terms, queries.budgets[query], predicted, query)


@lean_kernel
def select_lead_terms(
    rows_by_ngram: Csr,
    lead_idf: np.ndarray,
    lead_ngrams: TermCounts,
    queries: Queries,
    work: Workspace,
    leads: SparseRows,
    size: int,
) -> None:
    """Fill `leads` with the distinct n-grams of each query's lead, weighted by their idf."""
    ngrams = lead_ngrams
    for query in range(size):
        n_terms = 0
        for at in range(ngrams.indptr[query], ngrams.indptr[query + 1]):
            key = term_key(rows_by_ngram, ngrams.indices[at], queries.rows[query] >= 0)
            work.keys[n_terms], work.values[n_terms] = key, lead_idf[ngrams.indices[at]]
            # An n-gram that only a left-out row has would be unknown, were the row new.
            n_terms += (ngrams.places[at] <= LEAD) & (key >> 32 > 0)
        select_terms(work, n_terms, queries.budgets[query], leads, query)
