"""The scores of the two ridge regressions: on the features, and on the predicted head labels.

A label's score is `direction · sums[label]`, where the direction is the inverse times the query.
The Sherman–Morrison formula leaves a training row out: it changes the direction, and takes
`own_weight` off the score of each own label.
"""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, log, root
from tailwise.methods.pooled.arrays import Candidates, Queries, Ridge, SparseRows, Workspace
from tailwise.methods.pooled.features import FeatureNames
from tailwise.methods.pooled.rows import add_dense_row, dot_row, fill, prefetch_row, set_row
from tailwise.text.kernels import kernel
from tailwise.utils.kernels import helper

NAMES = FeatureNames()
RIDGE = NAMES.add("linear/ridge")
RIDGE_LIFT = NAMES.add("linear/ridge lift")
TRANSFER = NAMES.add("head_labels/transfer")
TRANSFER_LIFT = NAMES.add("head_labels/transfer lift")


@kernel
def compute(
    linear: Ridge,
    transfer: Ridge,
    head_weights: np.ndarray,
    n_rows: int,
    predicted: SparseRows,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    size: int,
) -> None:
    """Also list the `predicted` labels: the heads, and the others with their local ridge scores.

    `head_weights`, (n_inputs, n_heads), are the linear regression's weights of the head labels.
    """
    direction, removed, head_of = work.values, work.more_values, transfer.input_of
    terms, own, local, is_left_out = queries.terms, queries.own, queries.local, queries.rows[0] >= 0
    for query in range(size):
        n_predicted, own_weight = np.int64(predicted.indptr[query]), f32(0)
        heads = predicted.data[n_predicted : n_predicted + len(transfer.columns)]
        start, end = candidates.indptr[query], candidates.indptr[query + 1]
        _multiply(direction, terms, query, False, linear.input_of, linear.inverse)
        _multiply(heads, terms, query, False, linear.input_of, head_weights)
        if is_left_out:
            leverage = _dot(direction, terms, query, False, linear)
            own_weight = leverage / (f32(1) - leverage)
            for at in range(len(linear.inverse)):
                direction[at] *= f32(1) + own_weight
            for head in range(len(heads)):
                heads[head] *= f32(1) + own_weight
            for at in range(own.indptr[query], own.indptr[query + 1]):
                if head_of[own.indices[at]] >= 0:
                    heads[head_of[own.indices[at]]] -= own_weight
        for at in range(start, end):
            if head_of[candidates.labels[at]] < 0:
                prefetch_row(linear.sums, candidates.labels[at], 2)
        for at in range(start, end):
            label, of_own = candidates.labels[at], own_weight * candidates.own[at]
            head = head_of[label]
            out[RIDGE, at] = (
                dot_row(linear.sums, label, direction) - of_own if head < 0 else heads[head]
            )
            prefetch_row(transfer.sums, label, 1)

        # A head label's prediction is the mean of the linear and the local one.
        set_row(work.by_label, local, query, 1)
        fill(direction, 0, len(heads) + 1, f32(0))
        add_dense_row(direction, f32(1), transfer.inverse, len(heads))
        for head in range(len(heads)):
            mean = (heads[head] + work.by_label[transfer.columns[head]]) * f32(0.5)
            heads[head] = min(max(mean, f32(0)), f32(1))
            predicted.indices[n_predicted], n_predicted = transfer.columns[head], n_predicted + 1
            if mean > 0:
                add_dense_row(direction, heads[head], transfer.inverse, head)
        for at in range(local.indptr[query], local.indptr[query + 1]):
            label, work.by_label[local.indices[at]] = local.indices[at], 0
            if head_of[label] < 0:
                predicted.indices[n_predicted], predicted.data[n_predicted] = label, local.data[at]
                n_predicted += 1
        predicted.indptr[query + 1] = n_predicted
        if is_left_out:
            _multiply(removed, own, query, True, head_of, transfer.inverse)
            leverage = _dot(removed, own, query, True, transfer)
            own_weight = _dot(direction, own, query, True, transfer) / (f32(1) - leverage)
            for at in range(len(heads) + 1):
                direction[at] += own_weight * removed[at]
        for at in range(start, end):
            of_own = own_weight * candidates.own[at]
            out[TRANSFER, at] = dot_row(transfer.sums, candidates.labels[at], direction) - of_own

    for row in (RIDGE, TRANSFER):  # A lift is the asinh of a score's ratio to the base rate.
        scores, lifts = out[row], out[row + 1]
        for at in range(candidates.indptr[size]):
            lift = scores[at] * f32(n_rows - is_left_out) / candidates.counts[at]
            lifts[at] = math.copysign(log(abs(lift) + math.sqrt(lift * lift + f32(1))), lift)
            scores[at] = root(scores[at])


@helper
def _multiply(
    out: np.ndarray, rows: SparseRows, row: int, binary: bool, input_of: np.ndarray, by: np.ndarray
) -> None:
    """A row's inputs, with the bias, times a matrix. A `binary` row has 1 for each entry."""
    fill(out, 0, by.shape[1], f32(0))
    add_dense_row(out, f32(1), by, len(by) - 1)
    for at in range(rows.indptr[row], rows.indptr[row + 1]):
        input_, value = np.int64(input_of[rows.indices[at]]), f32(1) if binary else rows.data[at]
        if input_ >= 0:
            add_dense_row(out, value, by, input_)


@helper
def _dot(vector: np.ndarray, rows: SparseRows, row: int, binary: bool, ridge: Ridge) -> float:
    """As `_multiply`, for a vector."""
    total = vector[len(ridge.columns)]
    for at in range(rows.indptr[row], rows.indptr[row + 1]):
        input_, value = ridge.input_of[rows.indices[at]], f32(1) if binary else rows.data[at]
        if input_ >= 0:
            total += value * vector[input_]
    return total
