"""The retrieval score without text: the cosine to a label's centroid plus its local ridge score."""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import i64
from tailwise.methods.pooled.buffers import LabelSums, Queries, SparseRows
from tailwise.methods.pooled.sparse_rows import search
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, lean_kernel

#: A sum of positives whose squared length is at most this counts as zero.
MIN_SQUARED_LENGTH = 1e-4


@lean_kernel
def score_all_labels(
    label_sums: LabelSums, Y: Csr, queries: Queries, retrieval_scores: np.ndarray, n_queries: int
) -> None:
    """Fill `retrieval_scores`, (n_queries, padded n_labels), and `queries.true_labels`."""
    true, local, sums, n_true = queries.true_labels, queries.local_scores, label_sums.sums, 0
    for query in range(n_queries):
        out, row = retrieval_scores[query], queries.left_out_rows[query]
        search(out, queries.searched, query, sums, -1)
        for label in range(len(label_sums.inverse_lengths)):
            out[label] *= label_sums.inverse_lengths[label]
        if row >= 0:  # Take the row out of the centroids of its labels.
            for at in range(Y.indptr[row], Y.indptr[row + 1]):
                label = Y.indices[at]
                with_others, with_itself = _products(sums, label, queries.terms, query)
                square = label_sums.squared_lengths[label] - 2 * with_others - with_itself
                product, _ = _products(sums, label, queries.searched, query)
                # A rounding error of the subtraction would leak that the label is true.
                is_nonzero = square > MIN_SQUARED_LENGTH and abs(product) >= 1e-5
                out[label] = product / math.sqrt(square) if is_nonzero else 0.0
                true.indices[n_true], true.data[n_true] = label, square
                n_true += 1
        true.indptr[query + 1] = n_true
        for at in range(local.indptr[query], local.indptr[query + 1]):
            out[local.indices[at]] += local.data[at]


@helper
def _products(sums: Csr, label: int, terms: SparseRows, query: int) -> tuple[float, float]:
    """Return x · (s - x) and x · x, for a left-out row x and the sum s of one of its labels."""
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
