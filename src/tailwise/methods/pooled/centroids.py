"""A label's priority without text: the cosine to its centroid, plus the local ridge score."""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import i64
from tailwise.methods.pooled.arrays import LabelSums, Queries, SparseRows
from tailwise.methods.pooled.rows import search
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, lean_kernel

#: A sum of positives with no more than this squared length has no direction.
SHORTEST = 1e-4


@lean_kernel
def compute_priorities(
    label_sums: LabelSums, labels: Csr, queries: Queries, priorities: np.ndarray, size: int
) -> None:
    """Fill `queries.own`, and the `priorities`, (size, n_labels), padded to whole vectors."""
    own, local, index, n_own = queries.own, queries.local, label_sums, 0
    for query in range(size):
        out, row = priorities[query], queries.rows[query]
        search(out, queries.searched, query, index.sums, -1)
        for label in range(len(index.inverse_lengths)):
            out[label] *= index.inverse_lengths[label]
        if row >= 0:
            for at in range(labels.indptr[row], labels.indptr[row + 1]):
                label = labels.indices[at]
                whole, own_square = _without_row(index.sums, label, queries.terms, query)
                square = index.squared_lengths[label] - 2 * whole - own_square
                product, _ = _without_row(index.sums, label, queries.searched, query)
                # What rounding leaves of the row's product with itself must not pass for evidence.
                is_evidence = square > SHORTEST and abs(product) >= 1e-5
                out[label] = product / math.sqrt(square) if is_evidence else 0.0
                own.indices[n_own], own.data[n_own] = label, square
                n_own += 1
        own.indptr[query + 1] = n_own
        for at in range(local.indptr[query], local.indptr[query + 1]):
            out[local.indices[at]] += local.data[at]


@helper
def _without_row(sums: Csr, label: int, terms: SparseRows, query: int) -> tuple[float, float]:
    """x · (s - x) and x · x, for a left-out row's terms x and the sum s of one of its labels."""
    product = square = 0.0
    for at in range(terms.indptr[query], terms.indptr[query + 1]):
        feature, value = terms.indices[at], np.float64(terms.data[at])
        low, end = i64(sums.indptr[feature]), i64(sums.indptr[feature + 1])
        high = end
        while low < high:  # A binary search for the label's entry.
            middle = (low + high) // 2
            low, high = (middle + 1, high) if sums.indices[middle] < label else (low, middle)
        summed = sums.data[low] if low < end and sums.indices[low] == label else 0.0
        product, square = product + value * (summed - value), square + value * value
    return product, square
