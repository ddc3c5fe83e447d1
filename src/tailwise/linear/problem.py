"""The one-vs-rest problem that all labels of a data set share."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.errors import TailwiseError, overflowed, unknown_name
from tailwise.linear.block_solver import BlockSolver
from tailwise.linear.liblinear_solver import LiblinearSolver
from tailwise.linear.pruning import Pruner
from tailwise.linear.weights import Weights
from tailwise.linear.workspace import MAX_PASSES
from tailwise.utils.blocks import slices
from tailwise.utils.lanes import LANES

LOSSES = ("squared_hinge", "logistic")
SOLVERS = ("block", "liblinear")
DEFAULT_PRUNE = 0.01
_LARGEST_C = 1e20  # The solver works in float32.


class Problem:
    """Minimises ½‖w‖² + Σ cost · loss(±(w·x + b)) + ½b² for any labels of the rows `X`.

    A negative row costs `C`. `primal` makes liblinear use its Newton solver, to which `tolerance`
    then refers. Any number of threads may call `solve`.
    """

    def __init__(
        self,
        X: sparse.csr_array,
        loss: str = "squared_hinge",
        C: float = 1.0,
        tolerance: float = 0.1,
        solver: str = "block",
        *,
        primal: bool = False,
    ) -> None:
        if loss not in LOSSES:
            raise unknown_name("loss", loss, LOSSES)
        if solver not in SOLVERS:
            raise unknown_name("solver", solver, SOLVERS)
        if not 1 / _LARGEST_C <= C <= _LARGEST_C:
            raise TailwiseError(f"C must be between {1 / _LARGEST_C} and {_LARGEST_C}, not {C}.")
        self._shape, self._prune = X.shape, Pruner(X)
        self._solver = (
            BlockSolver(X, loss, C, tolerance)
            if solver == "block"
            else LiblinearSolver(X, loss, C, tolerance, primal)
        )

    def solve(
        self,
        positives: Any,
        positive_costs: np.ndarray | None = None,
        prune: float = DEFAULT_PRUNE,
        *,
        absolute: bool = False,
    ) -> Weights:
        """A classifier for each row of the sparse labels × rows matrix `positives`.

        A label's positive rows cost `C` times its entry of `positive_costs`. Its result is the
        same, bit for bit, whatever the other labels are. `Pruner` explains `prune` and `absolute`.
        """
        positives, costs = self._checked(positives, positive_costs)
        if not len(costs):
            return Weights(sparse.csr_array((0, self._shape[1]), dtype=np.float32), costs)
        distinct, position = _distinct_by_count(positives, costs)
        blocks = [distinct[block] for block in slices(len(distinct), LANES)]
        pieces, converged = [], True
        for solved in self._solver.solve((positives[block], costs[block]) for block in blocks):
            pieces.append(self._prune(solved, prune, absolute))
            converged &= solved.converged
        weights = Weights.stack(pieces).take(position)
        if not (np.isfinite(weights.bias).all() and np.isfinite(weights.matrix.data).all()):
            raise overflowed("The linear solver")
        if not converged:
            warnings.warn(
                f"Some labels had not converged after {MAX_PASSES} passes. "
                "Set features to unit or tfidf, or lower C.",
                stacklevel=2,
            )
        return weights

    def _checked(self, positives: Any, costs: Any) -> tuple[sparse.csr_array, np.ndarray]:
        positives = sparse.csr_array(positives, copy=True)
        positives.sum_duplicates()
        positives.eliminate_zeros()
        labels, rows = positives.shape
        costs = np.ones(labels, np.float32) if costs is None else np.asarray(costs, np.float32)
        if rows != self._shape[0] or costs.shape != (labels,):
            raise ValueError(f"Expected labels × {self._shape[0]} positives, and a cost per label.")
        if not np.all(np.isfinite(costs) & (costs > 0)):
            raise TailwiseError("The cost of a label's positives must be finite and above 0.")
        return positives, costs


def _distinct_by_count(
    positives: sparse.csr_array, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels to solve, and each label's position in that list.

    Rare labels often have exactly the same rows, and are then solved once. A block takes as long as
    its slowest label, so the list is sorted by frequency.
    """
    rows = np.split(positives.indices, positives.indptr[1:-1])
    seen: dict[tuple[bytes, float], int] = {}
    position = np.empty(len(costs), np.intp)
    for label in np.argsort(np.diff(positives.indptr), kind="stable"):
        position[label] = seen.setdefault((rows[label].tobytes(), costs[label]), len(seen))
    return np.unique(position, return_index=True)[1], position
