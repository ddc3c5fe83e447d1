"""Reweight the queries, and find their nearest training rows."""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import i64
from tailwise.methods.pooled.arrays import Queries, SparseRows, Workspace
from tailwise.methods.pooled.rows import dot_row, prefetch_row, search, set_row
from tailwise.methods.pooled.selection import (
    preselect,
    score_key,
    select_terms,
    term_key,
    write_best,
)
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, lean_kernel


@lean_kernel
def reweight(X: Csr, idf: np.ndarray, out: SparseRows, as_given: np.ndarray) -> None:
    """Unit rows of signed square roots times `idf`, or of the values if `idf` is empty.

    `as_given` gets the values of the unit rows that are not reweighted.
    """
    for row in range(X.n_rows):
        start, end = X.indptr[row], X.indptr[row + 1]
        if end - start > X.n_columns:
            raise ValueError("A row has a feature more than once.")
        shift, squares, given_squares = i64(out.indptr[row]) - start, 1e-300, 1e-300
        for at in range(start, end):
            value, weight = np.float64(X.data[at]), _weight(X.data[at], idf, X.indices[at])
            squares, given_squares = squares + weight * weight, given_squares + value * value
        for at in range(start, end):
            out.indices[at + shift] = X.indices[at]
            out.data[at + shift] = _weight(X.data[at], idf, X.indices[at]) / math.sqrt(squares)
            as_given[at + shift] = X.data[at] / math.sqrt(given_squares)
        out.indptr[row + 1] = end + shift


@inlined
def _weight(value: float, idf: np.ndarray, feature: int) -> float:
    return math.copysign(math.sqrt(abs(value)), value) * idf[feature] if len(idf) else value


@lean_kernel
def find_neighbours(
    rows: Csr,
    rows_by_feature: Csr,
    k: int,
    reach: int,
    queries: Queries,
    work: Workspace,
    size: int,
) -> None:
    """Fill the queries' `budgets`, `searched` terms and `k` `neighbours`.

    The neighbours are found by the searched terms, but get their cosines over all terms.
    """
    terms, searched, neighbours = queries.terms, queries.searched, queries.neighbours
    for query in range(size):
        start, is_left_out = i64(terms.indptr[query]), queries.rows[query] >= 0
        n_terms = terms.indptr[query + 1] - start
        for at in range(n_terms):
            work.keys[at] = term_key(rows_by_feature, terms.indices[start + at], is_left_out)
            work.values[at] = terms.data[start + at]
        queries.budgets[query] = reach * n_terms
        select_terms(work, n_terms, queries.budgets[query], searched, query)
        for at in range(searched.indptr[query], searched.indptr[query + 1]):
            term = start + work.order[at - searched.indptr[query]]
            queries.searched_as_given[at] = queries.terms_as_given[term]

        n_vectors = search(work.values, searched, query, rows_by_feature, queries.rows[query])
        write_best(work, preselect(work.values, n_vectors, k, work), k, neighbours, query)
        first, last, n_keys = neighbours.indptr[query], neighbours.indptr[query + 1], 0
        for at in range(first, last):
            prefetch_row(rows, neighbours.indices[at], 2)
        set_row(work.by_feature, terms, query, True)
        for at in range(first, last):
            cosine = dot_row(rows, neighbours.indices[at], work.by_feature)
            work.keys[n_keys] = score_key(cosine, i64(neighbours.indices[at]))
            n_keys += cosine > 0
        set_row(work.by_feature, terms, query, False)
        write_best(work, n_keys, k, neighbours, query)
