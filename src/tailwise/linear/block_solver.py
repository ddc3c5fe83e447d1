"""The default solver: dual coordinate descent for a block of 32 labels at once.

All labels start with *sweeps* over all rows (sweeps.py). With the squared hinge loss, a label that
has few support vectors or converges slowly goes on in *rounds* on a working set of rows
(rounds.py). See docs/developers/solver.md.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np
from scipy import sparse
from scipy.special import expit

from tailwise.linear import rounds, sweeps
from tailwise.linear.candidates import STRIP_WIDTH, find_candidates
from tailwise.linear.pruning import Solved
from tailwise.linear.sigmoid import LOGIT_LIMIT
from tailwise.linear.workspace import MAX_PASSES, Block, Training, WorkingSet
from tailwise.utils.csr import Csr
from tailwise.utils.products import finite_squared_norms

#: Rows are cut into strips only if they have so many entries in each, on average.
_LEAST_ENTRIES_PER_STRIP = 8
#: A label moves to a working set if at most one row in so many is a support vector. It moves sooner
#: if there are strips, because the block's weights then overflow the cache and sweeps cost more.
_ROWS_PER_SUPPORT, _ROWS_PER_SUPPORT_IN_STRIPS = 48, 16


class BlockSolver:
    def __init__(self, X: sparse.csr_array, loss: str, C: float, tolerance: float) -> None:
        # Files are often sorted by topic, so the rows are shuffled once. They are then grouped by
        # length, which helps the CPU's branch prediction.
        shuffle = np.random.default_rng(0).permutation(X.shape[0])
        shuffle = shuffle[np.argsort(np.diff(X.indptr)[shuffle], kind="stable")]
        self._place, self._X = np.argsort(shuffle).astype(np.int32), X[shuffle]
        norms = finite_squared_norms(rows := Csr.of(self._X))
        typical, self._logistic = float(np.mean(norms, dtype=float)), loss == "logistic"
        bias_rate = _bias_rate(typical, X.shape[0], self._logistic, C)
        self._training = Training(rows, norms, float(C), float(tolerance), bias_rate)
        self._strips = rows if self._logistic else _strips(self._X)
        # With a low cost, the first sweeps find only a small part of the support vectors.
        self._least_sweeps = 1 if C * typical >= 0.4 else 6
        if self._logistic:  # A rare label differs little from the label without positives.
            self._start_logits = np.full(X.shape[0], -LOGIT_LIMIT, np.float32)
            self._start_weights, self._start_bias = np.zeros(X.shape[1], np.float32), 0.0
            block = Block.allocate(*X.shape)
            self._solve_logistic(block, self._load(block, sparse.csr_array((1, X.shape[0])), 1.0))
            self._start_logits = block.duals[:, 0].copy()
            self._start_weights = block.weights[: X.shape[1], 0].copy()
            self._start_bias = block.labels["bias"][0]

    def solve(self, blocks: Iterable[tuple[sparse.csr_array, np.ndarray]]) -> Iterator[Solved]:
        """Solve blocks of up to 32 labels, each given as its positive rows and their costs."""
        n_rows, n_features = self._X.shape
        block, work = Block.allocate(n_rows, n_features), WorkingSet.allocate(n_rows, n_features)
        for given, costs in blocks:
            positives = self._load(block, given, costs)
            if self._logistic:
                self._solve_logistic(block, positives)
            else:
                self._solve_hinge(block, positives, work)
            labels = block.labels[: len(costs)]
            converged = bool((labels["passes"] < MAX_PASSES).all())
            yield Solved(block.weights[:n_features], labels["bias"], converged)

    def _load(self, block: Block, given: sparse.csr_array, costs: np.ndarray | float) -> Csr:
        """Reset the block for new labels, and return their positives as labels × shuffled rows."""
        n_labels, rows = given.shape[0], self._place[given.indices]
        block.labels.fill(0)
        block.labels["positive_cost"] = self._training.cost
        block.labels["positive_cost"][:n_labels] *= costs
        block.positives.fill(0)
        bits = np.repeat(1 << np.arange(n_labels, dtype=np.uint32), np.diff(given.indptr))
        np.add.at(block.positives, rows, bits)
        return Csr.from_arrays(given.indptr, rows, given.data, given.shape[1])

    def _solve_logistic(self, block: Block, positives: Csr) -> None:
        """Warm-start each label from the solution without positives, and sweep to convergence."""
        block.weights[: self._X.shape[1]] = self._start_weights[:, None]
        block.duals[:] = self._start_logits[:, None]
        block.labels["bias"] = self._start_bias
        duals = self._training.cost * expit(self._start_logits[positives.indices])
        sweeps.start_logistic(self._training, block, positives, duals)
        active = (1 << positives.n_rows) - 1
        for sweep in count():
            if not (active := sweeps.sweep_logistic(self._training, block, active, sweep)):
                return

    def _solve_hinge(self, block: Block, positives: Csr, work: WorkingSet) -> None:
        block.weights.fill(0)
        block.has_dual[:] = block.positives
        sweeps.start_hinge(self._training, block, positives)
        if leaving := self._sweep(block, (1 << positives.n_rows) - 1, may_leave=True):
            self._sweep(block, self._run_rounds(block, leaving, work), may_leave=False)

    def _sweep(self, block: Block, active: int, *, may_leave: bool) -> int:
        """Sweep until each `active` label has converged or has left for a working set. Return the
        labels that left."""
        has_strips = self._strips.n_rows > self._X.shape[0]
        ratio = _ROWS_PER_SUPPORT_IN_STRIPS if has_strips else _ROWS_PER_SUPPORT
        left = n_sweeps = 0
        while active:
            active = sweeps.sweep_hinge(self._training, block, active, n_sweeps)
            n_sweeps += 1
            if may_leave and n_sweeps >= self._least_sweeps:
                left |= rounds.ready_to_leave(self._training, block.labels, active, n_sweeps, ratio)
                active &= ~left
        return left

    def _run_rounds(self, block: Block, active: int, work: WorkingSet) -> int:
        """Run rounds until each `active` label has converged or its working set has grown too
        large. Return the latter, which need sweeps again."""
        training, returning = self._training, 0
        rounds.list_support_vectors(block, work, active)
        rounds.descend_on_candidates(training, block, work, active, False)
        while active:
            find_candidates(training, self._strips, block, work, active)
            active, too_large = rounds.descend_on_candidates(training, block, work, active, True)
            returning |= too_large
        return returning


def _strips(X: sparse.csr_array) -> Csr:
    """Cut X into *strips* of features whose weights fit the cache, and stack them vertically.

    Short rows are left whole, because their pieces would cost more than the cache saves.
    """
    n_rows, n_features = X.shape
    n_strips = -(-n_features // STRIP_WIDTH)
    if n_strips < 2 or X.nnz < _LEAST_ENTRIES_PER_STRIP * n_strips * n_rows:
        return Csr.of(X)
    pieces = X.indices // STRIP_WIDTH * n_rows
    pieces += np.repeat(np.arange(n_rows, dtype=pieces.dtype), np.diff(X.indptr))
    return Csr.of(sparse.csr_array((X.data, (pieces, X.indices)), (n_strips * n_rows, n_features)))


def _bias_rate(typical: float, n_rows: int, logistic: bool, C: float) -> float:
    """The share of a step that the bias takes at once; at 1 it is a feature like any other.

    It should be small beside the curvature that a row of `typical` squared length has anyway, yet
    large enough for the rows together to move the bias within a pass. The factors were tuned by
    counting passes.
    """
    share = (typical + 4 / C) / 4 if logistic else (typical + 0.5 / C) / 40
    return float(min(1.0, max(share, n_rows**-0.5)))
