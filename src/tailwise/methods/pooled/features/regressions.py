"""The scores of the two ridge regressions: on the features, and on the predicted head labels.

A label's score is `direction · sums[label]`, where the direction is the inverse times the query.
The Sherman–Morrison formula leaves a training row out: it changes the direction, and takes
`own_weight` off the score of each own label.
"""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, log, root
from tailwise.methods.pooled.arrays import Candidates, Queries, Ridge, SparseRows, Workspace
from tailwise.methods.pooled.features import FeatureGroup
from tailwise.methods.pooled.rows import dot_row, prefetch_row
from tailwise.utils.kernels import helper, lean_kernel

SCORE, LIFT = range(2)


@lean_kernel
def regress_on_features(
    linear: Ridge,
    transfer: Ridge,
    head_weights: np.ndarray,
    n_rows: int,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    size: int,
) -> None:
    """Also fill `queries.predicted`. `head_weights`, (n_inputs, n_heads), score the head labels."""
    terms, own, local, predicted = queries.terms, queries.own, queries.local, queries.predicted
    direction, heads = work.values, work.more_values[: len(transfer.columns)]
    head_of, n_predicted = transfer.input_of, 0
    for query in range(size):
        _multiply(direction, terms, query, False, linear.input_of, linear.inverse)
        _multiply(heads, terms, query, False, linear.input_of, head_weights)
        own_weight = f32(0)
        if queries.rows[query] >= 0:
            leverage = _dot(direction, terms, query, False, linear)
            own_weight = leverage / (f32(1) - leverage)
            for head in range(len(heads)):
                heads[head] *= f32(1) + own_weight
            for at in range(own.indptr[query], own.indptr[query + 1]):
                if head_of[own.indices[at]] >= 0:
                    heads[head_of[own.indices[at]]] -= own_weight
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            if head_of[candidates.labels[at]] < 0:
                prefetch_row(linear.sums, candidates.labels[at], 2)
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            if head_of[candidates.labels[at]] < 0:
                score = dot_row(linear.sums, candidates.labels[at], direction)
                out[SCORE, at] = score + own_weight * (score - candidates.own[at])
            else:
                out[SCORE, at] = heads[head_of[candidates.labels[at]]]

        # A head label's prediction is the mean of the linear and the local one.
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
    _add_lifts(out, candidates, size, f32(n_rows - (queries.rows[0] >= 0)))


@lean_kernel
def regress_on_heads(
    transfer: Ridge,
    n_rows: int,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    size: int,
) -> None:
    direction, removed = work.values, work.more_values
    for query in range(size):
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            prefetch_row(transfer.sums, candidates.labels[at], 1)
        _multiply(direction, queries.predicted, query, False, transfer.input_of, transfer.inverse)
        own_weight = f32(0)
        if queries.rows[query] >= 0:
            _multiply(removed, queries.own, query, True, transfer.input_of, transfer.inverse)
            leverage = _dot(removed, queries.own, query, True, transfer)
            own_weight = _dot(direction, queries.own, query, True, transfer) / (f32(1) - leverage)
            for at in range(len(transfer.inverse)):
                direction[at] += own_weight * removed[at]
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            score = dot_row(transfer.sums, candidates.labels[at], direction)
            out[SCORE, at] = score - own_weight * candidates.own[at]
    _add_lifts(out, candidates, size, f32(n_rows - (queries.rows[0] >= 0)))


LINEAR = FeatureGroup(regress_on_features, {"linear/ridge": SCORE, "linear/ridge lift": LIFT})
TRANSFER = FeatureGroup(
    regress_on_heads, {"head_labels/transfer": SCORE, "head_labels/transfer lift": LIFT}
)


@helper
def _add_lifts(out: np.ndarray, candidates: Candidates, size: int, n_rows: float) -> None:
    """A lift is the asinh of a score's ratio to the base rate. The score then becomes its root."""
    for at in range(candidates.indptr[size]):
        lift = out[SCORE, at] * n_rows / candidates.counts[at]
        out[LIFT, at] = math.copysign(log(abs(lift) + math.sqrt(lift * lift + f32(1))), lift)
        out[SCORE, at] = root(out[SCORE, at])


@helper
def _multiply(
    out: np.ndarray, rows: SparseRows, row: int, binary: bool, input_of: np.ndarray, by: np.ndarray
) -> None:
    """A row's inputs, with the bias, times a matrix. A `binary` row has 1 for each entry."""
    for column in range(by.shape[1]):
        out[column] = by[len(by) - 1, column]
    for at in range(rows.indptr[row], rows.indptr[row + 1]):
        input_, value = i64(input_of[rows.indices[at]]), f32(1) if binary else rows.data[at]
        if input_ >= 0:
            for column in range(by.shape[1]):
                out[column] += value * by[input_, column]


@helper
def _dot(vector: np.ndarray, rows: SparseRows, row: int, binary: bool, ridge: Ridge) -> float:
    """As `_multiply`, for a vector."""
    total = vector[len(ridge.columns)]
    for at in range(rows.indptr[row], rows.indptr[row + 1]):
        input_, value = ridge.input_of[rows.indices[at]], f32(1) if binary else rows.data[at]
        if input_ >= 0:
            total += value * vector[input_]
    return total
