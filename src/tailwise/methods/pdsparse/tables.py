"""Many small tables of values by label, which grow in one pool of memory.

A table is a hash table, until a plain array of all labels would be no larger. A label's *key* is
its id plus 1, so that an empty slot is all zeros. A table that is full moves to the end of the
pool, and `with_free_slots` closes the gaps that this leaves.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.utils.kernels import Scalar, helper, inlined, kernel

SLOT = np.dtype([("key", "u4"), ("value", "f4")], align=True)
#: A table's first slot, its number of slots, and how many of them have a key.
TABLE = np.dtype([("start", "i8"), ("capacity", "u4"), ("used", "u4"), ("is_dense", "?")], True)


class Pool(NamedTuple):
    tables: np.ndarray
    slots: np.ndarray
    #: The same memory as float32. A dense table has a cell for each key.
    cells: np.ndarray
    #: (1,): the first slot that no table has had.
    end: np.ndarray
    n_labels: int

    @classmethod
    def of(cls, tables: np.ndarray, slots: np.ndarray, n_labels: int) -> Pool:
        return cls(tables, slots, slots.view(np.float32), np.array([len(slots)]), n_labels)


def with_free_slots(pool: Pool, n_slots: int) -> Pool:
    """The pool with at least so many free slots. The given one must not be used again."""
    _close_gaps(pool, np.argsort(pool.tables["start"]))
    pool.slots.resize(int(1.25 * pool.end[0]) + n_slots, refcheck=False)  # This seldom copies.
    return pool._replace(cells=pool.slots.view(np.float32))


@kernel
def _close_gaps(pool: Pool, order: np.ndarray) -> None:
    end = 0
    for index in order:
        table = pool.tables[index]
        for at in range(table.capacity):
            pool.slots[end + at] = pool.slots[table.start + at]
        table.start, end = end, end + table.capacity
    pool.end[0] = end


@helper
def move(pool: Pool, index: int, capacity: int) -> None:
    """Give a table so many empty slots at the end of the pool."""
    table, start = pool.tables[index], pool.end[0]
    table.start, table.capacity, pool.end[0] = start, capacity, start + capacity
    cells = pool.cells[2 * start : 2 * (start + capacity)]
    for at in range(len(cells)):
        cells[at] = 0


@inlined
def most_growth(pool: Pool, index: int, n_keys: int) -> int:
    """The most slots that a table can take from the pool while it gets so many new keys."""
    return int(3 * (2 * (pool.tables[index].used + n_keys) + 8))


@inlined
def _find(pool: Pool, index: int, key: Scalar) -> np.uint64:
    """The slot that has the key, or else the empty one where it belongs."""
    table = pool.tables[index]
    at: Scalar = np.int64(np.uint32(key * 0x9E3779B1)) * np.int64(table.capacity) >> 32
    while True:
        place = np.uint64(table.start + at)
        if (pool.slots[place].key == key) | (pool.slots[place].key == 0):
            return place
        at = at + 1 if at + 1 < table.capacity else 0


@inlined
def get(pool: Pool, index: int, key: int) -> np.float32:
    table = pool.tables[index]
    if table.is_dense:
        return np.float32(pool.cells[np.uint64(2 * table.start + key)])
    return np.float32(pool.slots[_find(pool, index, key)].value if table.capacity else 0)


@inlined
def cell_of(pool: Pool, index: int, key: int) -> np.uint64:
    """Where in `pool.cells` a key's value is kept. It is 0 if the key is new."""
    table = pool.tables[index]
    if not table.is_dense and 4 * table.used >= 3 * table.capacity:
        _rebuild(pool, index)
    if table.is_dense:
        return np.uint64(2 * table.start + key)
    at = _find(pool, index, key)
    table.used += pool.slots[at].key == 0
    pool.slots[at].key = key
    return np.uint64(2 * at + 1)


@helper
def _rebuild(pool: Pool, index: int) -> None:
    """Move the non-zero values to a table that they half fill, or to a dense one."""
    table, n_values = pool.tables[index], 0
    old = pool.slots[table.start : table.start + table.capacity]
    for at in range(len(old)):
        n_values += old[at].value != 0
    table.is_dense = 4 * n_values >= pool.n_labels
    table.used = 0 if table.is_dense else n_values
    move(pool, index, pool.n_labels // 2 + 1 if table.is_dense else 2 * n_values + 8)
    for at in range(len(old)):
        if old[at].value != 0 and table.is_dense:
            pool.cells[2 * table.start + old[at].key] = old[at].value
        elif old[at].value != 0:
            pool.slots[_find(pool, index, np.int64(old[at].key))] = old[at]


@inlined
def add_table(pool: Pool, index: int, factor: np.float32, sums: np.ndarray) -> None:
    """Add a multiple of a table to `sums`, which has a place for each key."""
    table = pool.tables[index]
    if table.is_dense:
        cells = pool.cells[2 * table.start :]
        for key in range(len(sums)):
            sums[key] += factor * cells[key]
    else:
        slots = pool.slots[table.start :]
        for at in range(table.capacity):
            sums[slots[at].key] += factor * slots[at].value


@kernel
def export(
    pool: Pool, first: int, indptr: np.ndarray, labels: np.ndarray, values: np.ndarray
) -> None:
    """Write the tables from `first` on as the rows of a CSR matrix. If `labels` and `values` are
    empty, only `indptr` is written."""
    end = 0
    for row in range(len(indptr) - 1):
        table = pool.tables[first + row]
        for at in range(pool.n_labels + 1 if table.is_dense else np.int64(table.capacity)):
            if table.is_dense:
                key, value = at, pool.cells[2 * table.start + at]
            else:
                key, value = pool.slots[table.start + at].key, pool.slots[table.start + at].value
            if value != 0 and len(labels):
                labels[end], values[end] = key - 1, value
            end += value != 0
        indptr[row + 1] = end
