"""Kernel ridge regression on a query's neighbours.

Unlike a plain vote, it counts ten near-copies of one neighbour little more than the one. The kernel
matrix is kept in *panels* of 32 columns: `matrix[j // 32, i, j % 32]` is the cell (i, j).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64
from tailwise.methods.pooled.arrays import Queries, whole_lanes
from tailwise.methods.pooled.rows import fill, prefetch_row
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined, lean_kernel
from tailwise.utils.lanes import LANES, Lanes, aligned_zeros, load, store, total, zeros
from tailwise.utils.products import add_to_vector

PENALTY = 0.5


class LocalWorkspace(NamedTuple):
    #: The kernel matrix, and then its Cholesky factor.
    matrix: np.ndarray
    #: (3, n_neighbours): the right-hand side, the half-way solution and the solution.
    vectors: np.ndarray
    #: 32 neighbours as dense columns, with a row for each feature that one of them has. All other
    #: features have row 0. Both arrays are zeros between uses.
    columns: np.ndarray
    row_of_feature: np.ndarray
    #: Zeros for each label.
    scores: np.ndarray

    @classmethod
    def empty(cls, rows: Csr, n_labels: int, neighbours: int) -> LocalWorkspace:
        side, n_features = whole_lanes(neighbours), rows.n_columns
        columns = aligned_zeros(1 + min(n_features, LANES * int(np.diff(rows.indptr).max())), LANES)
        solving = aligned_zeros(side // LANES, side, LANES), aligned_zeros(3, side)
        return cls(*solving, columns, np.zeros(n_features, np.uint32), aligned_zeros(n_labels))


@lean_kernel
def regress_locally(
    rows: Csr, labels: Csr, queries: Queries, local_work: LocalWorkspace, size: int
) -> None:
    """Fill `queries.local` with the score of each label that a neighbour has."""
    neighbours, out, work = queries.neighbours, queries.local, local_work
    scores, n_listed = work.scores, 0
    for query in range(size):
        first = i64(neighbours.indptr[query])
        n = neighbours.indptr[query + 1] - first
        _kernel_matrix(rows, neighbours.indices, first, n, work)
        fill(work.vectors[0], 0, work.vectors.shape[1], f32(0))
        for i in range(n):
            prefetch_row(labels, neighbours.indices[first + i], 1)
            work.vectors[0, i] = _polynomial(neighbours.data[first + i])
        _solve(work.matrix, n, work.vectors[0], work.vectors[1], work.vectors[2])
        for i in range(n):
            add_to_vector(labels, neighbours.indices[first + i], work.vectors[2, i], scores)
        for i in range(n):
            row = neighbours.indices[first + i]
            for at in range(labels.indptr[row], labels.indptr[row + 1]):
                label = labels.indices[at]
                if scores[label] != 0:
                    out.indices[n_listed], out.data[n_listed] = label, scores[label]
                    scores[label], n_listed = 0, n_listed + 1
        out.indptr[query + 1] = n_listed


@inlined
def _polynomial(cosine: Lanes) -> Lanes:
    """A polynomial kernel that is 0 for unrelated rows and 1 for equal ones."""
    return cosine * (0.3 + cosine * (0.4 + 0.3 * cosine))


@helper
def _kernel_matrix(X: Csr, ids: np.ndarray, first: int, n: int, work: LocalWorkspace) -> None:
    """Fill the panels' upper triangle for the `n` rows of X that `ids` lists from `first` on."""
    columns, row_of = work.columns, work.row_of_feature
    for start in range(0, n, LANES):
        end, n_used, panel = min(start + LANES, n), 1, work.matrix[start // LANES]
        for j in range(start, end):
            for at in range(X.indptr[ids[first + j]], X.indptr[ids[first + j] + 1]):
                is_new = row_of[X.indices[at]] == 0
                row_of[X.indices[at]] += is_new * n_used
                n_used += is_new
                columns[row_of[X.indices[at]], j - start] = X.data[at]
        for i in range(end):
            cosines = zeros(LANES)
            for at in range(X.indptr[ids[first + i]], X.indptr[ids[first + i] + 1]):
                cosines += X.data[at] * load(columns, row_of[X.indices[at]])
            store(panel, i, _polynomial(cosines))
        for j in range(start, end):
            panel[j, j - start] = 1 + PENALTY
            for at in range(X.indptr[ids[first + j]], X.indptr[ids[first + j] + 1]):
                row_of[X.indices[at]] = 0
        for used in range(n_used):
            store(columns, used, zeros(LANES))


@helper
def _solve(A: np.ndarray, n: int, b: np.ndarray, y: np.ndarray, x: np.ndarray) -> None:
    """Solve A x = b by Cholesky's method: replace A by U, where A = UᵀU, Uᵀy = b and U x = y."""
    n_panels = (n + LANES - 1) // LANES
    for i in range(n):
        diagonal, lane, scale = A[i // LANES], i % LANES, f32(0)
        for panel in range(i // LANES, n_panels):
            U = A[panel]
            even, odd = load(U, i), zeros(LANES)  # Two sums do not wait for each other.
            for above in range(1, i, 2):
                even -= diagonal[above - 1, lane] * load(U, above - 1)
                odd -= diagonal[above, lane] * load(U, above)
            if i % 2:
                even -= diagonal[i - 1, lane] * load(U, i - 1)
            store(U, i, even + odd)
            if panel == i // LANES:
                scale = f32(1) / math.sqrt(U[i, lane])
                y[i] = b[i] * scale
            store(U, i, (even + odd) * scale)
            store(b, panel, load(b, panel) - y[i] * load(U, i))
    fill(x, 0, len(x), f32(0))
    for i in range(n - 1, -1, -1):
        known = zeros(LANES)
        for panel in range(i // LANES, n_panels):
            known += load(A[panel], i) * load(x, panel)
        x[i] = (y[i] - total(known)) / A[i // LANES, i, i % LANES]
