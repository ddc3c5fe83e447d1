"""What kernels do with one row of a matrix."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64
from tailwise.methods.pooled.arrays import Candidates, SparseRows
from tailwise.text.hashing import TermCounts
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined, vectorised
from tailwise.utils.lanes import CACHE_LINE, LANES, prefetch
from tailwise.utils.products import add_to_vector


@helper
def fill(vector: np.ndarray, start: int, end: int, value: float) -> None:
    """`vector[start:end] = value`."""
    for at in range(np.uint64(start), np.uint64(end)):
        vector[at] = value


@helper
def set_row(vector: np.ndarray, matrix: SparseRows | TermCounts, row: int, on: bool) -> None:
    """Write a sparse row into a vector of zeros or, unless `on`, erase it again."""
    for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
        vector[matrix.indices[at]] = matrix.data[at] if on else f32(0)


@helper
def mark_candidates(candidate_of: np.ndarray, candidates: Candidates, query: int, on: bool) -> None:
    """Note the place of each of a query's candidates by its label, or put -1 there again."""
    for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
        candidate_of[candidates.labels[at]] = at if on else -1


@inlined
def prefetch_row(matrix: Csr, row: int, n_lines: int) -> None:
    """Ask for the first cache lines of a row that will be needed soon."""
    for line in range(n_lines):
        prefetch(matrix.indices, matrix.indptr[row] + line * CACHE_LINE)
        prefetch(matrix.data, matrix.indptr[row] + line * CACHE_LINE)


@helper
def search(out: np.ndarray, terms: SparseRows, query: int, postings: Csr, own_row: int) -> int:
    """Write `terms[query] @ postings`, padded with zeros, and return its number of vectors.

    The column `own_row` gets -1, which no cosine is below, unless `own_row` is -1 itself.
    """
    start, end = terms.indptr[query], terms.indptr[query + 1]
    for at in range(start, end):
        prefetch_row(postings, terms.indices[at], 2)
    n_vectors = (postings.n_columns + LANES - 1) // LANES
    fill(out, 0, n_vectors * LANES, f32(0))
    for at in range(start, end):
        add_to_vector(postings, terms.indices[at], terms.data[at], out)
    if own_row >= 0:
        out[own_row] = -1
    return n_vectors


@helper
def list_entries(matrix: Csr, rows: np.ndarray, start: int, end: int, keys: np.ndarray) -> int:
    """List the entries of some short rows, so that one flat loop can wait for many of them at once.

    A key's upper half is the place in `rows[start:end]`, and its lower half the entry of `matrix`.
    """
    n_keys = 0
    for at in range(start, end):
        first = i64(matrix.indptr[rows[at]])
        length, key = matrix.indptr[rows[at] + 1] - first, (at << 32) + first
        for entry in range(8):  # To write too many takes less time than a mispredicted branch.
            keys[np.uint64(n_keys + entry)] = key + entry
        for entry in range(8, length):
            keys[np.uint64(n_keys + entry)] = key + entry
        n_keys += length
    return n_keys


@vectorised
def dot_row(matrix: Csr, row: int, vector: np.ndarray) -> float:
    """`matrix[row] @ vector`."""
    total = f32(0)
    for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
        total += matrix.data[at] * vector[matrix.indices[at]]
    return total
