"""Operations on one row of a sparse matrix, for use inside kernels."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64
from tailwise.methods.pooled.buffers import Candidates, SparseRows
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
def scatter(vector: np.ndarray, matrix: SparseRows | TermCounts, row: int) -> None:
    """Write a sparse row into a dense vector of zeros."""
    for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
        vector[matrix.indices[at]] = matrix.data[at]


@helper
def erase(vector: np.ndarray, matrix: SparseRows | TermCounts, row: int) -> None:
    """Undo `scatter`."""
    for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
        vector[matrix.indices[at]] = f32(0)


@helper
def mark_candidates(candidate_of: np.ndarray, candidates: Candidates, query: int, on: bool) -> None:
    """Map the label of each of a query's candidates to its position or, unless `on`, back to -1."""
    for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
        candidate_of[candidates.labels[at]] = at if on else -1


@inlined
def prefetch_row(matrix: Csr, row: int, n_lines: int) -> None:
    """Prefetch the first cache lines of a row that will be needed soon."""
    for line in range(n_lines):
        prefetch(matrix.indices, matrix.indptr[row] + line * CACHE_LINE)
        prefetch(matrix.data, matrix.indptr[row] + line * CACHE_LINE)


@helper
def search(out: np.ndarray, terms: SparseRows, query: int, postings: Csr, left_out: int) -> int:
    """Write `terms[query] @ postings`, padded with zeros, and return its number of SIMD vectors.

    If the query is the training row `left_out`, that column gets -1, the lowest possible cosine.
    """
    start, end = terms.indptr[query], terms.indptr[query + 1]
    for at in range(start, end):
        prefetch_row(postings, terms.indices[at], 2)
    n_vectors = (postings.n_columns + LANES - 1) // LANES
    fill(out, 0, n_vectors * LANES, f32(0))
    for at in range(start, end):
        add_to_vector(postings, terms.indices[at], terms.data[at], out)
    if left_out >= 0:
        out[left_out] = -1
    return n_vectors


@helper
def list_entries(matrix: Csr, rows: np.ndarray, start: int, end: int, keys: np.ndarray) -> int:
    """List the entries of the short rows `rows[start:end]` in `keys`, and return their number.

    A key's upper 32 bits are a position in `rows`, and its lower 32 bits an entry of `matrix`. One
    flat loop over the keys lets the CPU overlap many cache misses, which nested loops would not.
    """
    n_keys = 0
    for at in range(start, end):
        first = i64(matrix.indptr[rows[at]])
        length, key = matrix.indptr[rows[at] + 1] - first, (at << 32) + first
        for entry in range(8):  # Writing too many is quicker than a mispredicted branch.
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
