"""Compare the n-grams of a query's lead with those of the training rows' leads."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arrays import Queries, Workspace
from tailwise.methods.pooled.name_matching import LEAD
from tailwise.methods.pooled.rows import multiply_row
from tailwise.methods.pooled.selection import select_terms
from tailwise.text.hashing import TermCounts
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import kernel


@kernel
def compare_leads(
    rows_by_ngram: Csr,
    idf: np.ndarray,
    ngrams: TermCounts,
    queries: Queries,
    work: Workspace,
    cosines: np.ndarray,
) -> None:
    """Write each query's tf-idf cosines to all training rows, within the search budget."""
    postings = rows_by_ngram.indptr
    for query in range(queries.size):
        n_terms = 0
        for at in range(ngrams.indptr[query], ngrams.indptr[query + 1]):
            ngram = ngrams.indices[at]
            n_rows = np.int64(postings[ngram + 1]) - postings[ngram] - (queries.first_row >= 0)
            # An n-gram that only a left-out row has would be unknown, were the row new.
            if ngrams.places[at] <= LEAD and n_rows > 0:
                work.keys[n_terms], work.values[n_terms] = (n_rows << 32) + ngram, idf[ngram]
                n_terms += 1
        n_features = np.int64(queries.terms.indptr[query + 1]) - queries.terms.indptr[query]
        select_terms(work, n_terms, queries.reach * n_features, work.terms, 0)
        multiply_row(cosines[query], work.terms, 0, rows_by_ngram)
