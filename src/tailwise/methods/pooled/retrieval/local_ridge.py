"""Score labels by a kernel ridge regression that is fitted on a query's neighbours alone.

Unlike a plain vote, it gives ten near-copies of a neighbour little more weight than one. The kernel
matrix is stored in panels of 32 columns, so that `matrix[j // 32, i, j % 32]` is the cell (i, j).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64
from tailwise.methods.pooled.buffers import Queries, padded_length
from tailwise.methods.pooled.sparse_rows import fill, prefetch_row
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined, lean_kernel
from tailwise.utils.lanes import LANES, Lanes, aligned_zeros, load, store, total, zeros
from tailwise.utils.products import add_to_vector

_PENALTY = 0.5


class LocalWorkspace(NamedTuple):
    """One thread's scratch arrays for `local_ridge`."""

    #: The kernel matrix, and then its Cholesky factor.
    matrix: np.ndarray
    #: (3, n_neighbours): the right-hand side, the intermediate solution and the solution.
    vectors: np.ndarray
    #: 32 neighbours as dense columns, with a row for each feature that one of them has. All other
    #: features have row 0. Both arrays are zeros between uses.
    columns: np.ndarray
    row_of_feature: np.ndarray
    #: Zeros for each label.
    scores: np.ndarray

    @classmethod
    def empty(cls, X: Csr, n_labels: int, n_neighbours: int) -> LocalWorkspace:
        side, n_features = padded_length(n_neighbours), X.n_columns
        columns = aligned_zeros(1 + min(n_features, LANES * int(np.diff(X.indptr).max())), LANES)
        solving = aligned_zeros(side // LANES, side, LANES), aligned_zeros(3, side)
        return cls(*solving, columns, np.zeros(n_features, np.uint32), aligned_zeros(n_labels))


@lean_kernel
def local_ridge(X: Csr, Y: Csr, queries: Queries, solver: LocalWorkspace, n_queries: int) -> None:
    """Fill `queries.local_scores` with the score of each label that a neighbour has."""
    neighbours, out, scores, n_listed = queries.neighbours, queries.local_scores, solver.scores, 0
    targets, intermediate, weights = solver.vectors[0], solver.vectors[1], solver.vectors[2]
    for query in range(n_queries):
        first = i64(neighbours.indptr[query])
        n = neighbours.indptr[query + 1] - first
        _kernel_matrix(X, neighbours.indices, first, n, solver)
        fill(targets, 0, len(targets), f32(0))
        for i in range(n):
            prefetch_row(Y, neighbours.indices[first + i], 1)
            targets[i] = _polynomial(neighbours.data[first + i])
        _solve(solver.matrix, n, targets, intermediate, weights)
        for i in range(n):
            add_to_vector(Y, neighbours.indices[first + i], weights[i], scores)
        for i in range(n):
            row = neighbours.indices[first + i]
            for at in range(Y.indptr[row], Y.indptr[row + 1]):
                label = Y.indices[at]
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
            panel[j, j - start] = 1 + _PENALTY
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
            even, odd = load(U, i), zeros(LANES)  # The CPU can overlap two separate sums.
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
