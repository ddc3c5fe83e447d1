"""Divide a node's rows into two sides, each served well by one ranking of the labels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.utils.csr import Csr
from tailwise.utils.kernels import Scalar, helper, inlined
from tailwise.utils.splitmix import random_bits

_LEAST_GAIN = 1e-6
#: Fewer keys are sorted by insertion, and more by their bytes.
_FEW_KEYS = 48


class Gains(NamedTuple):
    """A row's gain from a ranking is its weight times Σ label weight · discount of the rank."""

    #: float64, (n_rows,). Their sums must be exact, as rows are added and taken away.
    row_weights: np.ndarray
    #: float32, (n_labels,).
    label_weights: np.ndarray
    discounts: np.ndarray


class Workspace(NamedTuple):
    """One tree's memory. Within a node, labels are numbered afresh, in the order of their ids."""

    #: (n_labels,): each label's number in the node; all 0 between nodes.
    numbers: np.ndarray
    #: The rows' labels by those numbers, as the arrays of a CSR matrix.
    indptr: np.ndarray
    labels: np.ndarray
    #: (n_labels,): the weight of each number's label.
    weights: np.ndarray
    #: (2, n_labels), for each side: the summed weights of a label's rows, and its rank's discount.
    totals: np.ndarray
    discounts: np.ndarray
    #: (2, n_labels + 1) and (256,), for sorting.
    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def allocate(cls, Y: Csr) -> Workspace:
        return cls(
            np.zeros(Y.n_columns, np.uint32),
            np.zeros(Y.n_rows + 1, np.uint32),
            np.zeros(len(Y.indices), np.uint32),
            np.zeros(Y.n_columns, np.float32),
            np.zeros((2, Y.n_columns)),
            np.zeros((2, Y.n_columns), np.float32),
            np.zeros((2, Y.n_columns + 1), np.uint64),
            np.zeros(256, np.uint32),
        )


@helper
def choose_sides(
    Y: Csr,
    gains: Gains,
    rows: np.ndarray,
    sides: np.ndarray,
    random: np.ndarray,
    work: Workspace,
) -> None:
    """Write a side, 0 or 1, for each of `rows`. From random sides, rank the labels on each, move
    each row to the side that serves it better, and repeat."""
    row_weights, label_weights, discounts = gains
    n_labels = _number_labels(Y, rows, label_weights, work)
    indptr, labels, totals, leads = work.indptr, work.labels, work.totals, work.discounts[1]
    for at in range(len(rows)):
        sides[at] = side = random_bits(random) >> np.uint64(63)
        for entry in range(indptr[at], indptr[at + 1]):
            totals[side, labels[entry]] += row_weights[rows[at]]
    last_gain = -1.0
    while True:
        gain = _rank(work, 1, n_labels, discounts) + _rank(work, 0, n_labels, discounts)
        for label in range(n_labels):
            leads[label] = (leads[label] - work.discounts[0, label]) * work.weights[label]
        has_moved = False
        for at in range(len(rows)):
            preference = 0.0
            for entry in range(indptr[at], indptr[at + 1]):
                preference += leads[labels[entry]]
            if preference != 0 and (preference > 0) != sides[at]:
                for entry in range(indptr[at], indptr[at + 1]):
                    totals[sides[at], labels[entry]] -= row_weights[rows[at]]
                    totals[1 - sides[at], labels[entry]] += row_weights[rows[at]]
                sides[at], has_moved = 1 - sides[at], True
        if not (has_moved and gain / len(rows) - last_gain >= _LEAST_GAIN):
            return
        last_gain = gain / len(rows)


@inlined
def _number_labels(Y: Csr, rows: np.ndarray, label_weights: np.ndarray, work: Workspace) -> int:
    """Fill `indptr`, `labels` and `weights`, clear `totals`, and return the number of labels."""
    numbers, n_labels, end = work.numbers, 0, 0
    for at in range(len(rows)):
        for entry in range(Y.indptr[rows[at]], Y.indptr[rows[at] + 1]):
            label = work.labels[end] = Y.indices[entry]
            work.keys[0, n_labels] = _key(label, 0)
            n_labels, end = n_labels + (numbers[label] == 0), end + 1
            numbers[label] = 1
        work.indptr[at + 1] = end
    ascending = work.keys[_sort(work.keys, work.counts, n_labels)]
    for number in range(n_labels):
        label = ascending[number] >> np.uint64(32)
        numbers[label], work.weights[number] = number, label_weights[label]
        work.totals[0, number] = work.totals[1, number] = 0
    for entry in range(end):
        work.labels[entry] = numbers[work.labels[entry]]
    for number in range(n_labels):
        numbers[ascending[number] >> np.uint64(32)] = 0
    return n_labels


@helper
def _rank(work: Workspace, side: int, n_labels: int, discounts: np.ndarray) -> float:
    """Rank a side's labels by weight × total, with ties to the lower id, and write each one's
    discount. Returns the summed gain of the side's rows."""
    totals, weights, discount_of = work.totals[side], work.weights, work.discounts[side]
    n_present = 0
    for label in range(n_labels):
        # Positive floats are in the order of their bits.
        bits = np.float32(totals[label] * weights[label]).view(np.uint32)
        work.keys[0, n_present] = _key(~bits, label)
        n_present += totals[label] > 0
    ranked, rank = work.keys[_sort(work.keys, work.counts, n_present)], n_present
    for label in range(n_labels):  # The absent labels follow in the order of their ids.
        discount_of[label] = discounts[min(rank, n_labels - 1)]
        rank += totals[label] == 0
    gain = 0.0
    for rank in range(n_present):
        present = np.uint32(ranked[rank])
        discount_of[present] = discounts[rank]
        gain += totals[present] * weights[present] * discounts[rank]
    return gain


@inlined
def _key(high: Scalar, low: Scalar) -> np.uint64:
    return np.uint64(high) << np.uint64(32) | np.uint64(low)


@helper
def _sort(keys: np.ndarray, counts: np.ndarray, length: int) -> int:
    """Sort `keys[0, :length]` stably by their high 32 bits, given that the low ones do not fall.
    Returns the row of `keys` that holds the result."""
    if length < _FEW_KEYS:
        for end in range(1, length):
            key, at = keys[0, end], end
            while at > 0 and keys[0, at - 1] > key:
                keys[0, at], at = keys[0, at - 1], at - 1
            keys[0, at] = key
        return 0
    current = 0
    for byte in range(4, 8):
        source, target, shift = keys[current], keys[1 - current], np.uint64(8 * byte)
        for value in range(256):
            counts[value] = 0
        for at in range(length):
            counts[np.uint8(source[at] >> shift)] += 1
        if counts[np.uint8(source[0] >> shift)] == length:
            continue
        before = 0
        for value in range(256):
            counts[value], before = before, before + counts[value]
        for at in range(length):
            digit = np.uint8(source[at] >> shift)
            target[counts[digit]] = source[at]
            counts[digit] += 1
        current = 1 - current
    return current
