"""Divide a node's rows into two sides, such that one ranking of the labels suits each side."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.utils.csr import Csr
from tailwise.utils.kernels import Scalar, allocating, inlined, kernel
from tailwise.utils.splitmix import random_bits

_LEAST_GAIN = 1e-6
#: Fewer keys are sorted by insertion, and more by radix sort.
_FEW_KEYS = 48


class Gains(NamedTuple):
    """A row's gain from a ranking is its weight times Σ label weight · discount of the rank."""

    #: float64, (n_rows,). Their sums must be exact, because rows are added and taken away again.
    row_weights: np.ndarray
    #: float32, (n_labels,).
    label_weights: np.ndarray
    discounts: np.ndarray


@kernel
def choose_sides(
    Y: Csr, gains: Gains, rows: np.ndarray, random: np.ndarray, numbers: np.ndarray
) -> np.ndarray:
    """Return a side, 0 or 1, for each of `rows`.

    Starting from random sides, it ranks the labels on each side, moves each row to the side whose
    ranking gives it the higher gain, and repeats. `numbers` is scratch space of (n_labels,) zeros.
    """
    row_weights, label_weights, discounts = gains
    indptr, labels, weights = _node_labels(Y, rows, label_weights, numbers)
    sides, totals = np.zeros(len(rows), np.uint32), np.zeros((2, len(weights)))
    for at in range(len(rows)):
        sides[at] = side = random_bits(random) >> np.uint64(63)
        for entry in range(indptr[at], indptr[at + 1]):
            totals[side, labels[entry]] += row_weights[rows[at]]
    last_gain = -1.0
    while True:
        left_gain, left = _rank(totals[0], weights, discounts)
        right_gain, advantages = _rank(totals[1], weights, discounts)
        for label in range(len(weights)):  # What each label gains on side 1 over side 0.
            advantages[label] = (advantages[label] - left[label]) * weights[label]
        has_moved, gain = False, (left_gain + right_gain) / len(rows)
        for at in range(len(rows)):
            preference = 0.0
            for entry in range(indptr[at], indptr[at + 1]):
                preference += advantages[labels[entry]]
            if preference != 0 and (preference > 0) != sides[at]:
                for entry in range(indptr[at], indptr[at + 1]):
                    totals[sides[at], labels[entry]] -= row_weights[rows[at]]
                    totals[1 - sides[at], labels[entry]] += row_weights[rows[at]]
                sides[at], has_moved = 1 - sides[at], True
        if not (has_moved and gain - last_gain >= _LEAST_GAIN):
            return sides
        last_gain = gain


@inlined
def count_entries(matrix: Csr, rows: np.ndarray) -> int:
    """The number of entries in `matrix[rows]`."""
    count = 0
    for row in rows:
        count += matrix.indptr[row + 1] - matrix.indptr[row]
    return count


@allocating
def _node_labels(
    Y: Csr, rows: np.ndarray, label_weights: np.ndarray, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number the labels that occur in `Y[rows]` from 0, in the order of their ids.

    Return that matrix as the `indptr` and `indices` of a CSR matrix, and each number's weight.
    """
    indptr = np.zeros(len(rows) + 1, np.uint32)
    labels = np.empty(count_entries(Y, rows), np.uint32)
    keys, n_labels, end = np.empty(len(labels), np.uint64), 0, 0
    for at in range(len(rows)):
        for entry in range(Y.indptr[rows[at]], Y.indptr[rows[at] + 1]):
            label = labels[end] = Y.indices[entry]
            keys[n_labels] = _key(label, 0)
            n_labels, end = n_labels + (numbers[label] == 0), end + 1
            numbers[label] = 1
        indptr[at + 1] = end
    ascending, weights = _sorted(keys[:n_labels]), np.empty(n_labels, np.float32)
    for number in range(n_labels):
        label = ascending[number] >> np.uint64(32)
        numbers[label], weights[number] = number, label_weights[label]
    for entry in range(end):
        labels[entry] = numbers[labels[entry]]
    for key in ascending:
        numbers[key >> np.uint64(32)] = 0
    return indptr, labels, weights


@allocating
def _rank(
    totals: np.ndarray, weights: np.ndarray, discounts: np.ndarray
) -> tuple[float, np.ndarray]:
    """Rank one side's labels by their weight times their rows' total weight, with ties to the
    lower id. Return the summed gain of the side's rows, and the discount of each label's rank."""
    n_labels, n_present = len(totals), 0
    keys, discount_of = np.empty(n_labels, np.uint64), np.empty(n_labels, np.float32)
    for label in range(n_labels):
        # Positive floats are in the order of their bits.
        bits = np.float32(totals[label] * weights[label]).view(np.uint32)
        keys[n_present] = _key(~bits, label)
        n_present += totals[label] > 0
    ranked, rank = _sorted(keys[:n_present]), n_present
    for label in range(n_labels):  # The absent labels follow in the order of their ids.
        discount_of[label] = discounts[min(rank, n_labels - 1)]
        rank += totals[label] == 0
    gain = 0.0
    for rank in range(n_present):
        present = np.uint32(ranked[rank])
        discount_of[present] = discounts[rank]
        gain += totals[present] * weights[present] * discounts[rank]
    return gain, discount_of


@inlined
def _key(high: Scalar, low: Scalar) -> np.uint64:
    return np.uint64(high) << np.uint64(32) | np.uint64(low)


@allocating
def _sorted(keys: np.ndarray) -> np.ndarray:
    """Sort 64-bit keys whose low 32 bits already ascend. `keys` is overwritten."""
    if len(keys) < _FEW_KEYS:
        for end in range(1, len(keys)):
            key, at = keys[end], end
            while at > 0 and keys[at - 1] > key:
                keys[at], at = keys[at - 1], at - 1
            keys[at] = key
        return keys
    target = np.empty(len(keys), np.uint64)
    for byte in range(4, 8):
        counts, shift = np.zeros(256, np.uint32), np.uint64(8 * byte)
        for key in keys:
            counts[np.uint8(key >> shift)] += 1
        if counts[np.uint8(keys[0] >> shift)] == len(keys):
            continue
        before = 0
        for digit in range(256):
            counts[digit], before = before, before + counts[digit]
        for key in keys:
            target[counts[np.uint8(key >> shift)]] = key
            counts[np.uint8(key >> shift)] += 1
        keys, target = target, keys
    return keys
