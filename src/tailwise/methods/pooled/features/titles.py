"""Prepare the search for training rows with a similar opening, which gives the group `titles`."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.buffers import Queries, SparseRows, Workspace
from tailwise.methods.pooled.selection import prune_terms, term_key
from tailwise.text.hashing import TermCounts
from tailwise.text.terms import OPENING_WORDS
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel


@lean_kernel
def weight_openings(
    rows_by_ngram: Csr,
    idf: np.ndarray,
    ngrams: TermCounts,
    queries: Queries,
    work: Workspace,
    out: SparseRows,
    n_queries: int,
) -> None:
    """Fill `out` with the distinct n-grams of each query's opening, weighted by idf and pruned."""
    for query in range(n_queries):
        n_terms = 0
        for at in range(ngrams.indptr[query], ngrams.indptr[query + 1]):
            key = term_key(rows_by_ngram, ngrams.indices[at], queries.left_out_rows[query] >= 0)
            work.keys[n_terms], work.values[n_terms] = key, idf[ngrams.indices[at]]
            # An n-gram that only the left-out row has would be unknown if the row were new.
            n_terms += (ngrams.positions[at] <= OPENING_WORDS) & (key >> 32 > 0)
        prune_terms(work, n_terms, queries.max_postings[query], out, query)
