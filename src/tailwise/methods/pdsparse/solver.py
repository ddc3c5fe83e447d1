"""The state of one fit of PD-Sparse."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.methods.pdsparse import descent, tables
from tailwise.methods.pdsparse.tables import SLOT, TABLE, Pool
from tailwise.utils.csr import Csr

#: Closing the pool's gaps takes time, so it then gets at least so many free slots.
_LEAST_FREE = 1 << 18


class Solver:
    """Starts at α = 0. Each visit to a row adds `candidates` negatives to its active set."""

    def __init__(self, train: Rows, l1: float, C: float, candidates: int, seed: int) -> None:
        self._X, self._rng = Csr.of(train.X), np.random.default_rng(seed)
        Y, n_positives = train.Y, np.diff(train.Y.indptr).astype(np.int64)
        candidates = int(min(candidates, Y.shape[1]))
        self._descent = descent.Descent(np.float32(l1), float(C), candidates, False, n_positives)
        headers, slots = np.zeros(2 * self._X.n_columns + len(train), TABLE), np.zeros(Y.nnz, SLOT)
        self._active_sets = active_sets = headers[2 * self._X.n_columns :]
        active_sets["capacity"] = active_sets["used"] = n_positives
        active_sets["start"], slots["key"] = Y.indptr[:-1], Y.indices + 1
        self._pool = Pool.of(headers, slots, Y.shape[1])
        self._work = descent.Workspace.allocate(Y.shape[1])

    def epoch(self) -> None:
        order = self._rng.permutation(self._X.n_rows)
        # Most labels tie at 0. Breaking ties by id would make the lowest ids every row's negatives.
        tie_starts = self._rng.integers(self._pool.n_labels, size=len(order))
        while True:
            state = self._descent, self._X, self._pool, self._work
            n_visited, needed = descent.visit_rows(*state, order, tie_starts)
            if not needed:
                return
            order, tie_starts = order[n_visited:], tie_starts[n_visited:]
            self._pool = tables.with_free_slots(self._pool, max(needed, _LEAST_FREE))

    def start_refit(self) -> None:
        """Start again from α = 0 and without the L1 term, on the present non-zero weights and
        active sets."""
        self._descent = self._descent._replace(is_refitting=True)
        self._pool.tables[: self._X.n_columns] = 0
        values = self._pool.slots["value"]
        for start, used in self._active_sets[["start", "used"]].tolist():
            values[start : start + used] = 0

    def best_labels(self, X: sparse.csr_array) -> np.ndarray:
        """Each row's top label, before any refit."""
        return descent.best_labels(Csr.of(X), self._pool, self._work)

    def weights(self) -> sparse.csr_array:
        """The present weights, (n_labels, n_features)."""
        n_features = self._X.n_columns
        first = 0 if self._descent.is_refitting else n_features
        indptr = np.zeros(n_features + 1, int)
        for _ in ("counting", "filling"):
            labels, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
            tables.export(self._pool, first, indptr, labels, values)
        indptr = indptr.astype(sparse.get_index_dtype(maxval=len(values)))
        return sparse.csc_array((values, labels, indptr), (self._pool.n_labels, n_features)).tocsr()
