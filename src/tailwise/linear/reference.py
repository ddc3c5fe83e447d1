"""`solver="liblinear"`: one label at a time, on a liblinear problem that is built once."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from tailwise.linear import kernel
from tailwise.linear.descent import Solved
from tailwise.native import aligned_zeros

# liblinear's -s for each loss.
_DUAL = {"squared_hinge": 1, "logistic": 7}
_PRIMAL = {"squared_hinge": 2, "logistic": 0}

#: liblinear's dual solvers shuffle with the C library's one global rand(). Whoever calls them
#: holds this lock and seeds first, or results would depend on the other threads.
RAND_LOCK = threading.Lock()


class LiblinearSolver:
    def __init__(
        self, X: sparse.csr_array, loss: str, C: float, tolerance: float, primal: bool
    ) -> None:
        from liblinear import liblinear

        self._api, self._shape, self._primal = liblinear, X.shape, primal
        solver = (_PRIMAL if primal else _DUAL)[loss]
        self._options = f"-q -s {solver} -c {float(C)!r} -e {float(tolerance)!r}"
        rows = sparse.csr_matrix(X, dtype=np.float64)
        self._problem = liblinear.problem(np.zeros(X.shape[0]), rows, bias=1)

    def solve(self, blocks: Iterable[tuple[sparse.csr_array, np.ndarray]]) -> Iterator[Solved]:
        """As `BlockSolver.solve`. liblinear does not tell whether it converged."""
        weights, bias = (
            aligned_zeros(self._shape[1], kernel.LANES),
            np.zeros(kernel.LANES, np.float32),
        )
        for positives, costs in blocks:
            for lane, rows in enumerate(np.split(positives.indices, positives.indptr[1:-1])):
                found = self.solve_label(rows, float(costs[lane]))
                weights[:, lane], bias[lane] = found[:-1], found[-1]
            yield Solved(weights, bias, np.ones(len(costs), bool))

    def solve_label(self, positive_rows: np.ndarray, cost: float = 1.0) -> np.ndarray:
        """One label's weights, with the bias last."""
        api = self._api
        targets = np.full(self._shape[0], -1.0)
        targets[positive_rows] = 1
        # A copy of the C structure shares the rows, and has targets of its own.
        problem = api.problem.from_buffer_copy(self._problem)
        problem.y = targets.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
        weighted = f" -w1 {cost!r}" if len(positive_rows) else ""
        parameter = api.parameter(self._options + weighted)
        api.liblinear.set_print_string_function(kernel.silent_printer)
        if self._primal:
            pointer = api.liblinear.train(problem, parameter)
        else:
            with RAND_LOCK:
                ctypes.CDLL(None).srand(1)
                pointer = api.liblinear.train(problem, parameter)
        model = api.toPyModel(pointer)
        # The weights point towards the first class, which is -1 if there is no other.
        return np.ctypeslib.as_array(model.w, (self._shape[1] + 1,)) * model.label[0]
