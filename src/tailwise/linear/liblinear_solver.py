"""The reference solver, `solver="liblinear"`, which solves one label at a time."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

import numpy as np
from scipy import sparse

from tailwise.linear.pruning import Solved
from tailwise.utils.lanes import LANES, aligned_zeros

# liblinear's -s for each loss.
_DUAL = {"squared_hinge": 1, "logistic": 7}
_PRIMAL = {"squared_hinge": 2, "logistic": 0}

#: liblinear's dual solvers shuffle with the C library's one global rand(). Whoever calls them
#: holds this lock and seeds first, or results would depend on the other threads.
_RAND_LOCK = threading.Lock()


class LiblinearSolver:
    def __init__(
        self, X: sparse.csr_array, loss: str, C: float, tolerance: float, primal: bool
    ) -> None:
        from liblinear import liblinearutil

        self._train, self._shape, self._primal = liblinearutil.train, X.shape, primal
        solver = (_PRIMAL if primal else _DUAL)[loss]
        self._options = f"-q -B 1 -s {solver} -c {float(C)!r} -e {float(tolerance)!r}"
        rows = sparse.csr_matrix(X, dtype=np.float64)
        self._problem = liblinearutil.problem(np.zeros(X.shape[0]), rows, bias=1)

    def solve(self, blocks: Iterable[tuple[sparse.csr_array, np.ndarray]]) -> Iterator[Solved]:
        """As `BlockSolver.solve`. liblinear does not tell whether it converged."""
        weights = aligned_zeros(self._shape[1], LANES)
        for positives, costs in blocks:
            bias = np.empty(len(costs), np.float32)
            for lane, rows in enumerate(np.split(positives.indices, positives.indptr[1:-1])):
                found = self.solve_label(rows, float(costs[lane]))
                weights[:, lane], bias[lane] = found[:-1], found[-1]
            yield Solved(weights, bias, converged=True)

    def solve_label(self, positive_rows: np.ndarray, cost: float = 1.0) -> np.ndarray:
        """One label's weights, with the bias last."""
        targets = np.full(self._shape[0], -1.0)
        targets[positive_rows] = 1
        problem = self._problem.copy()  # It shares the rows.
        problem.y = np.ctypeslib.as_ctypes(targets)
        weighted = f" -w1 {cost!r}" if len(positive_rows) else ""
        with nullcontext() if self._primal else _RAND_LOCK:
            if not self._primal:
                ctypes.CDLL(None).srand(1)
            model = self._train(problem, self._options + weighted)
        # The weights point towards the first class, which is -1 if there is no other.
        weights = np.ctypeslib.as_array(model.w, (self._shape[1] + 1,))
        return np.asarray(weights * model.get_labels()[0])
