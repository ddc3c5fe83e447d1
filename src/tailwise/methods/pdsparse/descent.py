"""PD-Sparse's block coordinate descent on the dual, a row at a time.

Each row has a dual variable α for each label of its *active set*, which at first is its positives.
With v = Σ α · x, the weights w are v shrunk towards 0 by `l1`. A visit to a row has three steps:

- It scores all labels, and adds the highest negatives to the active set.
- It takes a gradient step on the α, and projects them so that the positives' and the negatives'
  sums are equal in size and at most C.
- It updates v and w on the row's features, and drops the negatives whose α is 0.

The pool's tables are each feature's v, then each feature's w, and then each row's active set, which
is a plain list of slots with the row's positives first.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pdsparse import tables
from tailwise.methods.pdsparse.simplex import project
from tailwise.methods.pdsparse.tables import SLOT, Pool
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined, kernel
from tailwise.utils.lanes import LANES, load, to_bits


class Descent(NamedTuple):
    """The settings of a fit."""

    l1: np.float32
    C: float
    #: The negatives that a visit adds to a row's active set.
    n_candidates: int
    #: While refitting, v holds the new weights, and w only says which may be non-zero.
    is_refitting: bool
    #: (n_rows,)
    n_positives: np.ndarray


class Workspace(NamedTuple):
    """The buffers of a visit. Each array has an item for every label's key."""

    scores: np.ndarray
    targets: np.ndarray
    sorted: np.ndarray
    #: The best labels that a search found, and the changes of a row's α.
    best: np.ndarray
    changes: np.ndarray

    @classmethod
    def allocate(cls, n_labels: int) -> Workspace:
        size = n_labels + 1
        return cls(np.zeros(size, np.float32), *np.zeros((2, size)), *np.zeros((2, size), SLOT))


@kernel
def visit_rows(
    descent: Descent, X: Csr, pool: Pool, work: Workspace, order: np.ndarray, tie_starts: np.ndarray
) -> tuple[int, int]:
    """Visit the rows in `order`. `tie_starts` has the label from which each visit breaks ties.

    Return the number of rows visited, and the number of free slots that the next visit needs if the
    pool is too small for it, or else 0.
    """
    for visit in range(len(order)):
        row, length = order[visit], 0.0
        active_set, n_positives = 2 * X.n_columns + row, descent.n_positives[row]
        most_keys = pool.tables[active_set].used + descent.n_candidates
        needed = 2 * most_keys
        for at in range(X.indptr[row], X.indptr[row + 1]):
            length += np.float64(X.data[at]) * X.data[at]
            needed += tables.most_growth(pool, X.indices[at] + 0, most_keys)
            needed += tables.most_growth(pool, X.indices[at] + X.n_columns, most_keys)
        if pool.end[0] + needed > len(pool.slots):
            return visit, needed
        if length == 0 or n_positives == 0:
            continue
        if descent.is_refitting:
            _score_active_set(X, row, pool, active_set, work.targets)
        else:
            _extend_active_set(
                X, row, pool, active_set, work, descent.n_candidates, tie_starts[visit]
            )
        size = np.int64(pool.tables[active_set].used)
        if size > n_positives:
            _set_targets(pool, active_set, n_positives, length, work.targets)
            project(work.targets[:size], n_positives, descent.C, work.sorted)
            n_changes = _move_duals(descent, pool, active_set, n_positives, work)
            _update_weights(descent, X, row, pool, work.changes[:n_changes])
    return len(order), 0


@kernel
def best_labels(X: Csr, pool: Pool, work: Workspace) -> np.ndarray:
    """Each row's best label under the weights w."""
    labels = np.zeros(X.n_rows, np.int64)
    for row in range(X.n_rows):
        _score_all(X, row, pool, work.scores)
        if _find_best(work.scores, work.best[:1], 0):
            labels[row] = work.best[0].key - 1
    return labels


@helper
def _score_all(X: Csr, row: int, pool: Pool, scores: np.ndarray) -> None:
    for key in range(len(scores)):
        scores[key] = 0
    for at in range(X.indptr[row], X.indptr[row + 1]):
        tables.add_table(pool, X.indices[at] + X.n_columns, X.data[at], scores)


@helper
def _find_best(scores: np.ndarray, best: np.ndarray, tie_start: int) -> int:
    """Fill `best` with the highest scores, and return how many are above -inf. Of equal scores,
    the first from label `tie_start` onwards wins."""
    last, n_found = len(best) - 1, 0
    for at in range(len(best)):
        best[at].value = -np.inf
    for start, end in ((tie_start + 1, len(scores)), (1, tie_start + 1)):
        for first in range(start, end, LANES):
            stretch = scores[first : min(first + LANES, end)]
            if len(stretch) == LANES and not to_bits(load(stretch, 0) > best[last].value):
                continue
            for offset in range(len(stretch)):
                score = stretch[offset]
                if score > best[last].value:
                    at, n_found = last, n_found + 1
                    while at and score > best[at - 1].value:
                        best[at], at = best[at - 1], at - 1
                    best[at].key, best[at].value = first + offset, score
    return min(n_found, len(best))


@inlined
def _extend_active_set(
    X: Csr, row: int, pool: Pool, active_set: int, work: Workspace, wanted: int, tie_start: int
) -> None:
    """Add the highest negatives to a row's active set, and put its scores in `work.targets`."""
    table, scores = pool.tables[active_set], work.scores
    old = pool.slots[table.start : table.start + table.used]
    _score_all(X, row, pool, scores)
    for at in range(len(old)):
        work.targets[at], scores[old[at].key] = scores[old[at].key], -np.inf
    table.used += _find_best(scores, work.best[:wanted], tie_start)
    if table.used > table.capacity:
        tables.move(pool, active_set, table.used + table.used // 4)
    slots = pool.slots[table.start : table.start + table.used]
    for at in range(len(old)):
        slots[at] = old[at]
    for at in range(len(old), len(slots)):
        found = work.best[at - len(old)]
        slots[at].key, slots[at].value, work.targets[at] = found.key, 0, found.value


@inlined
def _score_active_set(X: Csr, row: int, pool: Pool, active_set: int, targets: np.ndarray) -> None:
    table = pool.tables[active_set]
    slots = pool.slots[table.start : table.start + table.used]
    for at in range(len(slots)):
        targets[at] = 0
    for entry in range(X.indptr[row], X.indptr[row + 1]):
        for at in range(len(slots)):
            targets[at] += X.data[entry] * tables.get(pool, X.indices[entry] + 0, slots[at].key + 0)


@inlined
def _set_targets(
    pool: Pool, active_set: int, n_positives: int, length: float, targets: np.ndarray
) -> None:
    """Turn the active set's scores into the size of α that each label would take alone."""
    table = pool.tables[active_set]
    for at in range(table.used):
        alpha, score = pool.slots[table.start + at].value, targets[at]
        targets[at] = alpha - score / length if at < n_positives else (1 + score) / length - alpha


@inlined
def _move_duals(
    descent: Descent, pool: Pool, active_set: int, n_positives: int, work: Workspace
) -> int:
    """Give the active set its new α, and drop the negatives at 0. Returns the number of changes."""
    table, n_changes, n_kept = pool.tables[active_set], 0, 0
    slots = pool.slots[table.start : table.start + table.used]
    for at in range(len(slots)):
        key, alpha = slots[at].key, np.float32(work.targets[at] * (1 if at < n_positives else -1))
        change = work.changes[n_changes]
        change.key, change.value = key, alpha - slots[at].value
        n_changes += alpha != slots[at].value
        slots[n_kept].key, slots[n_kept].value = key, alpha
        n_kept += alpha != 0 or at < n_positives or descent.is_refitting
    table.used = n_kept
    return n_changes


@helper
def _update_weights(descent: Descent, X: Csr, row: int, pool: Pool, changes: np.ndarray) -> None:
    for entry in range(X.indptr[row], X.indptr[row + 1]):
        v, w = X.indices[entry] + 0, X.indices[entry] + X.n_columns
        for at in range(len(changes)):
            key, change = changes[at].key + 0, changes[at].value * X.data[entry]
            if descent.is_refitting and tables.get(pool, w, key) == 0:
                continue
            cell = tables.cell_of(pool, v, key)
            before = pool.cells[cell]
            # An α that returns to 0 must leave no rounding error, or v would fill up with them.
            is_gone = abs(before + change) < np.float32(1e-5) * abs(change)
            after = pool.cells[cell] = np.float32(0) if is_gone else before + change
            weight = _shrunk(after, descent.l1)
            if not descent.is_refitting and weight != _shrunk(before, descent.l1):
                pool.cells[tables.cell_of(pool, w, key)] = weight


@inlined
def _shrunk(value: np.float32, by: np.float32) -> np.float32:
    return np.float32(value - max(min(value, by), -by))
