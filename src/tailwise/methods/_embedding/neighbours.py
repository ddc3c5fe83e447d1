"""Nearest rows, and the vote of their labels, for SLEEC and CoH."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.ranking import Block, TopK
from tailwise.utils.blocks import row_slices, thread_map

_Matrix: TypeAlias = np.ndarray | sparse.csr_array


def labelled_rows(train: Rows) -> Rows:
    """The rows that have a label. The others have no label embedding and nothing to vote for."""
    return train.take(np.flatnonzero(np.diff(train.Y.indptr)))


def nearest(
    queries: _Matrix, stored: _Matrix, k: int, threads: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the `k` stored rows with the largest inner product, and those products.

    Ties go to the lower row.
    """
    ids = np.arange(stored.shape[0])
    columns = stored.T if isinstance(stored, np.ndarray) else stored.T.tocsr()
    top = TopK(queries.shape[0], ids, k)

    def offer(rows: slice) -> None:
        products = queries[rows] @ columns
        if not isinstance(products, np.ndarray):
            products = products.toarray()
        top.add(Block(rows.start, ids, products))

    list(thread_map(offer, row_slices(queries.shape[0], len(ids)), threads))
    best = top.finish()
    return best.labels, best.scores


def links(columns: np.ndarray, values: np.ndarray | float, width: int) -> sparse.csr_array:
    """A sparse matrix with `values` at each row's `columns`."""
    entries = np.broadcast_to(values, columns.shape).astype(np.float32).ravel()
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return sparse.csr_array((entries, columns.ravel(), starts), (len(columns), width))


def vote(
    voters: sparse.csr_array, Y: sparse.csr_array, labels: np.ndarray, threads: int
) -> Iterator[Block]:
    """Each label's share of a row's votes; `voters` counts the votes of each training row."""

    def shares(rows: slice) -> Block:
        some = voters[rows]
        counts = some @ Y
        counts.data /= np.repeat(some.sum(axis=1), np.diff(counts.indptr))
        return Block(rows.start, labels, counts.toarray().take(labels, axis=1))

    return thread_map(shares, row_slices(voters.shape[0], Y.shape[1]), threads)
