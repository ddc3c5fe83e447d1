"""Reweight the queries, and find their nearest training rows."""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arrays import Queries, SparseRows, Workspace
from tailwise.methods.pooled.rows import dot_row, multiply_row, prefetch_row, set_row
from tailwise.methods.pooled.selection import preselect, score_key, select_terms, write_best
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.lanes import LANES


@kernel
def reweight(X: Csr, idf: np.ndarray, out: SparseRows) -> None:
    """Unit rows of signed square roots times `idf`. If `idf` is empty, just unit rows."""
    for row in range(X.n_rows):
        start, end, squared_length = X.indptr[row], X.indptr[row + 1], 1e-300
        if end - start > X.n_columns:
            raise ValueError("A row has a feature more than once.")
        for at in range(start, end):
            weight = _weight(X.data[at], idf, X.indices[at])
            squared_length += weight * weight
        shift = np.int64(out.indptr[row]) - start
        for at in range(start, end):
            out.indices[at + shift] = X.indices[at]
            out.data[at + shift] = _weight(X.data[at], idf, X.indices[at]) / math.sqrt(
                squared_length
            )
        out.indptr[row + 1] = end + shift


@inlined
def _weight(value: float, idf: np.ndarray, feature: int) -> float:
    return math.copysign(math.sqrt(abs(value)), value) * idf[feature] if len(idf) else value


@kernel
def search_rows(
    X: Csr, rows_by_feature: Csr, queries: Queries, work: Workspace, cosines: np.ndarray
) -> None:
    """Fill `queries.searched`, and write each query's cosines to all training rows by those terms.

    `X` has the queries as they were given.
    """
    terms, searched, postings = queries.terms, queries.searched, rows_by_feature.indptr
    for query in range(queries.size):
        start, given_start, squared_length = terms.indptr[query], X.indptr[query], 1e-300
        n_terms = np.int64(terms.indptr[query + 1]) - start
        for at in range(n_terms):
            feature = terms.indices[start + at]
            n_rows = np.int64(postings[feature + 1]) - postings[feature] - (queries.first_row >= 0)
            work.keys[at], work.values[at] = (n_rows << 32) + feature, terms.data[start + at]
            squared_length += np.float64(X.data[given_start + at]) * X.data[given_start + at]
        select_terms(work, n_terms, queries.reach * n_terms, searched, query)
        for at in range(searched.indptr[query], searched.indptr[query + 1]):
            given = X.data[given_start + work.order[at - searched.indptr[query]]]
            queries.as_given[at] = given / math.sqrt(squared_length)
        multiply_row(cosines[query], searched, query, rows_by_feature)


@kernel
def find_nearest(
    similarities: np.ndarray, size: int, first_row: int, k: int, work: Workspace, out: SparseRows
) -> None:
    """List the `k` training rows with the highest positive similarity to each query.

    `similarities` has a row for each query, padded with zeros to whole vectors.
    """
    for query in range(size):
        if first_row >= 0:
            similarities[query, first_row + query] = 0
        n_keys = preselect(similarities[query], similarities.shape[1] // LANES, k, work)
        write_best(work, n_keys, k, out, query)


@kernel
def complete_cosines(rows: Csr, found: SparseRows, queries: Queries, work: Workspace) -> None:
    """Fill `queries.neighbours` with the rows that were found, by their cosines over all terms."""
    for query in range(queries.size):
        start, end, n_keys = found.indptr[query], found.indptr[query + 1], 0
        for at in range(start, end):
            prefetch_row(rows, found.indices[at], 2)
        set_row(work.by_feature, queries.terms, query, 1)
        for at in range(start, end):
            cosine = dot_row(rows, found.indices[at], work.by_feature)
            work.keys[n_keys] = score_key(cosine, np.int64(found.indices[at]))
            n_keys += cosine > 0
        set_row(work.by_feature, queries.terms, query, 0)
        write_best(work, n_keys, n_keys, queries.neighbours, query)
