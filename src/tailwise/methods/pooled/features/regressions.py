"""Features from two ridge regressions: on the query's terms, and on its predicted head labels.

A label's score is `direction · sums[label]`, where the direction is the regression's inverse times
the query. A training row is left out exactly, by the Sherman–Morrison formula, which changes the
direction and subtracts a correction from the score of each of the row's labels. That closed form
is the reason for using ridge regression here rather than an SVM.
"""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, log, smooth_sqrt
from tailwise.methods.pooled.buffers import Candidates, Queries, Ridge, SparseRows, Workspace
from tailwise.methods.pooled.features import FeatureGroup
from tailwise.methods.pooled.selection import prune_terms, term_key
from tailwise.methods.pooled.sparse_rows import dot_row, prefetch_row
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, lean_kernel

SCORE, LIFT = range(2)
#: A predicted label is searched for only if its score is above this share of the query's best.
_MIN_SHARE_OF_BEST = 0.1


@lean_kernel
def regress_on_terms(
    linear: Ridge,
    transfer: Ridge,
    head_weights: np.ndarray,
    n_rows: int,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    n_queries: int,
) -> None:
    """Score the candidates by `linear`, and fill `queries.predicted`.

    `head_weights`, (n_inputs, n_heads), are the explicit weights of `linear` for the head labels.
    """
    terms, true = queries.terms, queries.true_labels
    local, predicted = queries.local_scores, queries.predicted
    direction, heads = work.values, work.more_values[: len(transfer.columns)]
    head_of, n_predicted = transfer.input_of, 0
    for query in range(n_queries):
        _multiply(direction, terms, query, False, linear.input_of, linear.inverse)
        _multiply(heads, terms, query, False, linear.input_of, head_weights)
        correction = f32(0)
        if queries.left_out_rows[query] >= 0:
            leverage = _dot(direction, terms, query, False, linear)
            correction = leverage / (f32(1) - leverage)
            for head in range(len(heads)):
                heads[head] *= f32(1) + correction
            for at in range(true.indptr[query], true.indptr[query + 1]):
                if head_of[true.indices[at]] >= 0:
                    heads[head_of[true.indices[at]]] -= correction
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            if head_of[candidates.labels[at]] < 0:
                prefetch_row(linear.sums, candidates.labels[at], 2)
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            if head_of[candidates.labels[at]] < 0:
                score = dot_row(linear.sums, candidates.labels[at], direction)
                out[SCORE, at] = score + correction * (score - candidates.is_true[at])
            else:
                out[SCORE, at] = heads[head_of[candidates.labels[at]]]

        # A head label's prediction is the mean of this regression's and the local one's.
        for at in range(local.indptr[query], local.indptr[query + 1]):
            label, score = local.indices[at], local.data[at]
            if head_of[label] < 0:
                predicted.indices[n_predicted], predicted.data[n_predicted] = label, score
                n_predicted += 1
            else:
                heads[head_of[label]] += score
        for head in range(len(heads)):
            predicted.indices[n_predicted] = transfer.columns[head]
            predicted.data[n_predicted] = min(heads[head] / f32(2), f32(1))
            n_predicted += heads[head] > 0
        predicted.indptr[query + 1] = n_predicted
    _add_lifts(out, candidates, n_queries, f32(n_rows - (queries.left_out_rows[0] >= 0)))


@lean_kernel
def regress_on_heads(
    transfer: Ridge,
    n_rows: int,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    n_queries: int,
) -> None:
    """Score the candidates by `transfer`, which maps the predicted head labels to all labels."""
    direction, removed, true = work.values, work.more_values, queries.true_labels
    for query in range(n_queries):
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            prefetch_row(transfer.sums, candidates.labels[at], 1)
        _multiply(direction, queries.predicted, query, False, transfer.input_of, transfer.inverse)
        correction = f32(0)
        if queries.left_out_rows[query] >= 0:
            _multiply(removed, true, query, True, transfer.input_of, transfer.inverse)
            leverage = _dot(removed, true, query, True, transfer)
            correction = _dot(direction, true, query, True, transfer) / (f32(1) - leverage)
            for at in range(len(transfer.inverse)):
                direction[at] += correction * removed[at]
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            score = dot_row(transfer.sums, candidates.labels[at], direction)
            out[SCORE, at] = score - correction * candidates.is_true[at]
    _add_lifts(out, candidates, n_queries, f32(n_rows - (queries.left_out_rows[0] >= 0)))


@lean_kernel
def prune_predicted(
    Y_by_label: Csr, label_idf: np.ndarray, queries: Queries, work: Workspace, n_queries: int
) -> None:
    """Weight `queries.predicted` by idf and prune it, for a search of rows with similar labels."""
    true, predicted, end = queries.true_labels, queries.predicted, 0
    for query in range(n_queries):
        n_terms, best, start, end = 0, f32(0), end, predicted.indptr[query + 1]
        for at in range(start, end):
            best = max(best, predicted.data[at])
        for at in range(start, end):
            if predicted.data[at] > f32(_MIN_SHARE_OF_BEST) * best:
                label, is_true = predicted.indices[at], False
                for entry in range(true.indptr[query], true.indptr[query + 1]):
                    is_true |= true.indices[entry] == label
                work.keys[n_terms] = term_key(Y_by_label, label, is_true)
                work.values[n_terms], n_terms = predicted.data[at] * label_idf[label], n_terms + 1
        prune_terms(work, n_terms, queries.max_postings[query], predicted, query)


#: Each of these reads what the one before it wrote.
GROUPS = (
    FeatureGroup(regress_on_terms, {"linear/ridge": SCORE, "linear/ridge lift": LIFT}),
    FeatureGroup(
        regress_on_heads, {"head_labels/transfer": SCORE, "head_labels/transfer lift": LIFT}
    ),
    FeatureGroup(prune_predicted),
)


@helper
def _add_lifts(out: np.ndarray, candidates: Candidates, n_queries: int, n_rows: float) -> None:
    """Add the asinh of each score's ratio to the label's base rate, and take the score's root."""
    for at in range(candidates.indptr[n_queries]):
        lift = out[SCORE, at] * n_rows / candidates.counts[at]
        out[LIFT, at] = math.copysign(log(abs(lift) + math.sqrt(lift * lift + f32(1))), lift)
        out[SCORE, at] = smooth_sqrt(out[SCORE, at])


@helper
def _multiply(
    out: np.ndarray, rows: SparseRows, row: int, binary: bool, input_of: np.ndarray, by: np.ndarray
) -> None:
    """Write a row's inputs, with the bias, times a matrix. If `binary`, each entry counts as 1."""
    for column in range(by.shape[1]):
        out[column] = by[len(by) - 1, column]
    for at in range(rows.indptr[row], rows.indptr[row + 1]):
        input_, value = i64(input_of[rows.indices[at]]), f32(1) if binary else rows.data[at]
        if input_ >= 0:
            for column in range(by.shape[1]):
                out[column] += value * by[input_, column]


@helper
def _dot(vector: np.ndarray, rows: SparseRows, row: int, binary: bool, ridge: Ridge) -> float:
    """Return a row's inputs, with the bias, times a vector."""
    total = vector[len(ridge.columns)]
    for at in range(rows.indptr[row], rows.indptr[row + 1]):
        input_, value = ridge.input_of[rows.indices[at]], f32(1) if binary else rows.data[at]
        if input_ >= 0:
            total += value * vector[input_]
    return total
