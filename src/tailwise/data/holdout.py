"""Split rows: all test rows, validation rows and calibration folds are chosen here.

A held-out row must be as new to a model as the rows that it will meet later. So copies of a row,
and the rows of a group, stay on one side. If the rows have dates, the latest are held out.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy import sparse

from tailwise.data.copies import feature_keys, text_key
from tailwise.data.dataset import Rows
from tailwise.errors import TailwiseError


def hold_out(rows: Rows, share: float, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Hold out about a `share` of the rows. Return the sorted numbers of the kept and held rows."""
    (held_out,) = held_out_folds(rows, [_size(len(rows), share)], seed)
    return np.setdiff1d(np.arange(len(rows)), held_out), held_out


def held_out_folds(rows: Rows, sizes: Sequence[int], seed: int = 0) -> list[np.ndarray]:
    """Return disjoint folds of sorted row numbers, as near to `sizes` as whole groups allow.

    No fold is empty or has every row. Rows with dates give only one fold, of the latest rows, since
    a model for any earlier fold would be trained on that fold's future.
    """
    group = row_groups(rows, at_least=max(2, len(sizes)))
    _, first_rows, counts = np.unique(group, return_index=True, return_counts=True)
    if len(counts) < 2:
        raise TailwiseError(
            f"No row can be held out, since all {len(rows):,} are in one group, or in groups that "
            "share copies of a row. Remove the copies, or name a finer `group_column`."
        )
    # A group takes the random place of its first row, so that large groups do not come earlier.
    order = np.argsort(np.argsort(_shuffled(len(rows), seed))[first_rows])
    if rows.dates is not None:
        # A group takes the date of its oldest row, so no held-out row is older than the cut.
        oldest = np.full(len(counts), np.iinfo(np.int64).max)
        np.minimum.at(oldest, group, rows.dates.astype(np.int64))
        order = order[np.argsort(-oldest[order], kind="stable")]
        latest = np.abs(np.cumsum(counts[order[:-1]]) - sizes[0]).argmin() + 1
        return [np.flatnonzero(np.isin(group, order[:latest]))]
    folds = []
    for size in sizes[: len(counts)]:
        if order.size:
            taken = _first_that_fit(counts[order], size)
            folds.append(np.flatnonzero(np.isin(group, order[taken])))
            order = order[~taken]
    return folds


def fold_numbers(rows: Rows, n_folds: int) -> np.ndarray:
    """Assign each row to a random fold, for cross-fitting. Copies and groups share a fold."""
    group = row_groups(rows, at_least=n_folds)
    return _shuffled(group.max() + 1, 0)[group] % n_folds


def row_groups(rows: Rows, at_least: int = 2) -> np.ndarray:
    """Number the groups of rows that must stay together, from 0, and return each row's number.

    Rows stay together if they have the same features, the same `text_key` or the same group. If
    that leaves fewer than `at_least` groups, the texts differ only in their digits, and `text_key`
    is not used. If all rows have the same features, a model can memorise nothing about any one of
    them, and none counts as a copy.
    """
    keys: list[Sequence[Hashable]] = [list(feature_keys(rows.X)), rows.groups or ()]
    if rows.texts is not None:
        group = _linked(len(rows), [*keys, list(map(text_key, rows.texts))])
        if group.max(initial=0) + 1 >= at_least:
            return group
    group = _linked(len(rows), keys)
    return group if group.any() or rows.groups else np.arange(len(rows))


def sample(n_rows: int, share: float, seed: int) -> np.ndarray:
    """Draw a `share` of the row numbers, sorted. With one seed, the samples are nested."""
    return np.sort(_shuffled(n_rows, seed)[: _size(n_rows, share)])


def _shuffled(n_rows: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(n_rows)


def _size(n_rows: int, share: float) -> int:
    if n_rows < 2:
        raise TailwiseError(f"Cannot split {n_rows} sample in two: at least 2 rows are needed.")
    return min(max(1, round(share * n_rows)), n_rows - 1)


def _linked(n_rows: int, kinds_of_key: Iterable[Sequence[Hashable]]) -> np.ndarray:
    """Number the connected components of rows that share a non-empty key of any kind."""
    from scipy.sparse.csgraph import connected_components  # Slow to import, and seldom needed.

    links = sparse.csr_array((n_rows, n_rows), dtype=bool)
    for keys in kinds_of_key:
        first: dict[Hashable, int] = {}
        to = [first.setdefault(key, row) if key else row for row, key in enumerate(keys)]
        ends = np.arange(len(to)), np.array(to, int)
        links += sparse.csr_array((np.ones(len(to), bool), ends), links.shape)
    return np.asarray(connected_components(links, directed=False)[1])


def _first_that_fit(counts: np.ndarray, size: int) -> np.ndarray:
    """Take each group in turn if the total stays within `size`; if none fits, the smallest."""
    taken = np.zeros(len(counts), bool)
    while (fitting := np.flatnonzero(~taken & (counts <= size))).size:
        fitting = fitting[np.cumsum(counts[fitting]) <= size]
        taken[fitting] = True
        size -= int(counts[fitting].sum())
    taken[counts.argmin()] |= not taken.any()
    return taken
