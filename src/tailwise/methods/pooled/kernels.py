"""The inner loops. A sparse matrix arrives as the triple that `index.triple` makes."""

from __future__ import annotations

import numpy as np
from numba import njit

Triple = tuple[np.ndarray, np.ndarray, np.ndarray]

_kernel = njit(cache=True, nogil=True, error_model="numpy")


@_kernel
def add_product(left: Triple, right: Triple, out: np.ndarray) -> None:
    """Add the product of two sparse matrices to the dense `out`."""
    starts, columns, values = left
    right_starts, right_columns, right_values = right
    for row in range(len(out)):
        target = out[row]
        for at in range(starts[row], starts[row + 1]):
            value, inner = values[at], columns[at]
            for entry in range(right_starts[inner], right_starts[inner + 1]):
                target[right_columns[entry]] += value * right_values[entry]


@_kernel
def top_by_group(scores: np.ndarray, groups: np.ndarray, ids: np.ndarray, best: np.ndarray) -> None:
    """Fill `ids` and `best` (rows × groups × depth) with each group's highest positive scores.

    `best` starts at 0. Ties go to the lower column.
    """
    last = ids.shape[2] - 1
    for row in range(len(scores)):
        for column in range(scores.shape[1]):
            score, group = scores[row, column], groups[row, column]
            if score > best[row, group, last]:
                at = last
                while at > 0 and best[row, group, at - 1] < score:
                    best[row, group, at] = best[row, group, at - 1]
                    ids[row, group, at] = ids[row, group, at - 1]
                    at -= 1
                best[row, group, at], ids[row, group, at] = score, column


@_kernel
def lower_gram(X: Triple, ids: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """Add the products of rows `ids` of `X` below the diagonal of `out`.

    Entries are bucketed by feature, so only the features that two rows share cost anything.
    `ends` is scratch space: a zero per feature, on entry and on return.
    """
    starts, columns, values = X
    total = np.int64(0)
    for row in ids:
        total += np.int64(starts[row + 1] - starts[row])
    used, n_used = np.empty(total, np.uint32), 0
    for row in ids:
        for at in range(starts[row], starts[row + 1]):
            used[n_used] = columns[at]
            n_used += ends[columns[at]] == 0
            ends[columns[at]] += 1
    firsts, filled = np.empty(len(ends), np.uint32), 0
    for column in used[:n_used]:
        size = ends[column]
        firsts[column] = ends[column] = filled
        filled += size
    owners, shared = np.empty(total, np.uint32), np.empty(total, np.float32)
    for place in range(len(ids)):
        target = out[place]
        for at in range(starts[ids[place]], starts[ids[place] + 1]):
            column, value = columns[at], values[at]
            end = ends[column]
            for entry in range(firsts[column], end):
                target[owners[entry]] += value * shared[entry]
            owners[end], shared[end] = place, value
            ends[column] += 1
    for column in used[:n_used]:
        ends[column] = 0


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def pair_products(
    dense: np.ndarray, matrix: Triple, rows: np.ndarray, labels: np.ndarray, out: np.ndarray
) -> None:
    """For each pair, the product of its row of `dense` and its label's row of `matrix`."""
    starts, columns, values = matrix
    for pair in range(len(rows)):
        vector, total = dense[rows[pair]], np.float32(0)
        for at in range(starts[labels[pair]], starts[labels[pair] + 1]):
            total += values[at] * vector[columns[at]]
        out[pair] = total


@_kernel
def over_positives(
    similarity: np.ndarray,
    positives: Triple,
    own: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    limit: int,
    out: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """The mean, highest and second similarity of each pair's row to its label's positives.

    Reads at most `limit` positives, and never the training row `own[row]`.
    """
    starts, members, _ = positives
    for pair in range(len(rows)):
        vector, skipped = similarity[rows[pair]], own[rows[pair]]
        total, first, second, seen, closest = np.float32(0), np.float32(-1), np.float32(-1), 0, 0
        for at in range(starts[labels[pair]], starts[labels[pair] + 1]):
            member = members[at]
            if member != skipped:
                value = vector[member]
                total += value
                second = max(second, min(first, value))
                closest = member if value > first else closest
                first = max(first, value)
                seen += 1
                if seen == limit:
                    break
        out[0, pair], out[1, pair] = total / seen, first
        out[2, pair] = second if seen > 1 else 0
        nearest[pair] = closest


@_kernel
def keywords(
    X: Triple,
    together: Triple,
    frequency: np.ndarray,
    pair_at: np.ndarray,
    counts: np.ndarray,
    own: np.ndarray,
    out: np.ndarray,
) -> None:
    """How strongly single features of a row point to a label.

    `together` counts the training rows with a feature and a label, and `frequency` those with the
    feature. `pair_at` maps a row and a label to their pair, or to -1. `own` is 1 for a pair that
    `together` counts itself. `out` gets the best precision, the best and the summed precision ×
    recall, and the recall weighted by the row's squared values.
    """
    starts, columns, values = X
    label_starts, labels, both = together
    for row in range(len(pair_at)):
        pairs = pair_at[row]
        for at in range(starts[row], starts[row + 1]):
            column, weight = columns[at], values[at] * values[at]
            rarity = np.float32(1) / (frequency[column] + np.float32(1))
            for entry in range(label_starts[column], label_starts[column + 1]):
                pair = pairs[labels[entry]]
                if pair >= 0:
                    shared = both[entry] - own[pair]
                    precision, recall = shared * rarity, shared / counts[pair]
                    out[pair, 0] = max(out[pair, 0], precision)
                    out[pair, 1] = max(out[pair, 1], precision * recall)
                    out[pair, 2] += precision * recall
                    out[pair, 3] += weight * recall
