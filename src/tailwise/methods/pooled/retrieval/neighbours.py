"""Reweight the queries, and find their nearest training rows."""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import i64
from tailwise.methods.pooled.buffers import Queries, SparseRows, Workspace
from tailwise.methods.pooled.selection import (
    preselect,
    prune_terms,
    score_key,
    term_key,
    write_top_k,
)
from tailwise.methods.pooled.sparse_rows import dot_row, erase, prefetch_row, scatter, search
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, lean_kernel


@lean_kernel
def reweight(X: Csr, idf: np.ndarray, out: SparseRows, original: np.ndarray) -> None:
    """Replace each value by its signed square root times its idf, and scale the rows to length 1.

    If `idf` is empty, the rows are only scaled. `original` always gets values that are only scaled.
    """
    for row in range(X.n_rows):
        start, end = X.indptr[row], X.indptr[row + 1]
        if end - start > X.n_columns:
            raise ValueError("A row has a feature more than once.")
        shift, squares, original_squares = i64(out.indptr[row]) - start, 1e-300, 1e-300
        for at in range(start, end):
            value, weight = np.float64(X.data[at]), _weight(X.data[at], idf, X.indices[at])
            squares, original_squares = squares + weight * weight, original_squares + value * value
        for at in range(start, end):
            out.indices[at + shift] = X.indices[at]
            out.data[at + shift] = _weight(X.data[at], idf, X.indices[at]) / math.sqrt(squares)
            original[at + shift] = X.data[at] / math.sqrt(original_squares)
        out.indptr[row + 1] = end + shift


@inlined
def _weight(value: float, idf: np.ndarray, feature: int) -> float:
    return math.copysign(math.sqrt(abs(value)), value) * idf[feature] if len(idf) else value


@lean_kernel
def find_neighbours(
    X: Csr, X_by_feature: Csr, k: int, reach: int, queries: Queries, work: Workspace, n_queries: int
) -> None:
    """Fill the queries' `max_postings`, `searched` terms and `k` `neighbours` among the rows of X.

    The neighbours are found by the searched terms, but then get their cosines over all terms.
    """
    terms, searched, neighbours = queries.terms, queries.searched, queries.neighbours
    for query in range(n_queries):
        start, left_out = i64(terms.indptr[query]), queries.left_out_rows[query]
        n_terms = terms.indptr[query + 1] - start
        for at in range(n_terms):
            work.keys[at] = term_key(X_by_feature, terms.indices[start + at], left_out >= 0)
            work.values[at] = terms.data[start + at]
        queries.max_postings[query] = reach * n_terms
        prune_terms(work, n_terms, queries.max_postings[query], searched, query)
        for at in range(searched.indptr[query], searched.indptr[query + 1]):
            term = start + work.order[at - searched.indptr[query]]
            queries.original_searched[at] = queries.original_terms[term]

        n_vectors = search(work.values, searched, query, X_by_feature, left_out)
        write_top_k(work, preselect(work.values, n_vectors, k, work), k, neighbours, query)
        first, last, n_keys = neighbours.indptr[query], neighbours.indptr[query + 1], 0
        for at in range(first, last):
            prefetch_row(X, neighbours.indices[at], 2)
        scatter(work.by_feature, terms, query)
        for at in range(first, last):
            cosine = dot_row(X, neighbours.indices[at], work.by_feature)
            work.keys[n_keys] = score_key(cosine, i64(neighbours.indices[at]))
            n_keys += cosine > 0
        erase(work.by_feature, terms, query)
        write_top_k(work, n_keys, k, neighbours, query)
