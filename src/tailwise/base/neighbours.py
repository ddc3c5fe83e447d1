"""Find nearest neighbours and count the votes of their labels, for kNN, SLEEC and CoH."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.ranking import Block
from tailwise.ranking.top import TopK
from tailwise.utils.blocks import row_slices, thread_map
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product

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
    ids = np.arange(stored.shape[0], dtype=np.int32)
    columns = stored.T if isinstance(stored, np.ndarray) else Csr.of(stored.T.tocsr())
    top = TopK(queries.shape[0], ids, k, id_of=ids)

    def push(rows: slice) -> None:
        if isinstance(columns, Csr):
            top.add(Block(rows.start, ids, dense_product(Csr.of(queries).rows(rows), columns)))
        else:
            top.add(Block(rows.start, ids, queries[rows] @ columns))

    list(thread_map(push, row_slices(queries.shape[0], len(ids)), threads))
    best = top.finish()
    return best.labels, best.scores


def links(columns: np.ndarray, values: np.ndarray | float, width: int) -> Csr:
    """Build an (n_rows, width) sparse matrix with `values` at the (n_rows, k) `columns`."""
    entries = np.broadcast_to(values, columns.shape).ravel()
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return Csr.from_arrays(starts, columns.ravel(), entries, width)


def vote(voters: Csr, Y: sparse.csr_array, threads: int) -> Iterator[Block]:
    """Yield each label's share of the votes. `voters` is (n_rows, n_training_rows)."""

    def shares(rows: slice) -> Block:
        some = voters.rows(rows)
        counts = dense_product(some, Csr.of(Y))
        counts /= np.diff(some.indptr).astype(np.float32)[:, None]
        return Block(rows.start, np.arange(Y.shape[1]), counts)

    return thread_map(shares, row_slices(voters.n_rows, Y.shape[1]), threads)
