"""The default solver: dual coordinate descent for a block of 32 labels. See docs/solver.md."""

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
from tailwise.linear.workspace import CANDIDATE, MAX_PASSES, Block, Training, WorkingSet
from tailwise.utils.csr import Csr
from tailwise.utils.lanes import LANES
from tailwise.utils.products import finite_squared_norms

#: Rows are cut into strips only if they have so many entries in each, on average.
_LEAST_ENTRIES_PER_STRIP = 8
#: A label is solved apart if at most one row in so many is a support vector. Where the weights of
#: a block overflow the cache, so that there are strips, sweeps cost more.
_ROWS_PER_SUPPORT, _ROWS_PER_SUPPORT_IN_STRIPS = 48, 16


class BlockSolver:
    def __init__(self, X: sparse.csr_array, loss: str, C: float, tolerance: float) -> None:
        # Files are often sorted by topic. After one fixed shuffle, neighbouring rows are unrelated.
        # Rows of one length go together, so that the CPU foresees where each loop ends.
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
        candidates = np.empty((LANES, n_rows), CANDIDATE)
        for given, costs in blocks:
            positives = self._load(block, given, costs)
            if self._logistic:
                self._solve_logistic(block, positives)
            else:
                self._solve_hinge(block, positives, work, candidates)
            labels = block.labels[: len(costs)]
            converged = bool((labels["passes"] < MAX_PASSES).all())
            yield Solved(block.weights[:n_features], labels["bias"], converged)

    def _load(self, block: Block, given: sparse.csr_array, costs: np.ndarray | float) -> Csr:
        """Give the block its labels. Returns their positives, labels × shuffled rows."""
        n_labels, rows = given.shape[0], self._place[given.indices]
        block.labels.fill(0)
        block.labels["positive_cost"] = self._training.cost
        block.labels["positive_cost"][:n_labels] *= costs
        block.positives.fill(0)
        bits = np.repeat(1 << np.arange(n_labels, dtype=np.uint32), np.diff(given.indptr))
        np.add.at(block.positives, rows, bits)
        return Csr.from_arrays(given.indptr, rows, given.data, given.shape[1])

    def _solve_logistic(self, block: Block, positives: Csr) -> None:
        """Start from the label without positives, with each label's positives taken out of it."""
        block.weights[: self._X.shape[1]] = self._start_weights[:, None]
        block.duals[:] = self._start_logits[:, None]
        block.labels["bias"] = self._start_bias
        duals = self._training.cost * expit(self._start_logits[positives.indices])
        sweeps.start_logistic(self._training, block, positives, duals)
        live = (1 << positives.n_rows) - 1
        for sweep in count():
            if not (live := sweeps.sweep_logistic(self._training, block, live, sweep)):
                return

    def _solve_hinge(
        self, block: Block, positives: Csr, work: WorkingSet, candidates: np.ndarray
    ) -> None:
        block.weights.fill(0)
        block.has_dual[:] = block.positives
        sweeps.start_hinge(self._training, block, positives)
        apart = self._solve_together(block, (1 << positives.n_rows) - 1, may_leave=True)
        crowded = self._solve_apart(block, apart, work, candidates) if apart else 0
        self._solve_together(block, crowded, may_leave=False)

    def _solve_together(self, block: Block, live: int, *, may_leave: bool) -> int:
        """Sweep until the labels `live` are solved. Returns those that left to be solved apart."""
        is_whole = self._strips.n_rows == self._X.shape[0]
        ratio = _ROWS_PER_SUPPORT if is_whole else _ROWS_PER_SUPPORT_IN_STRIPS
        left = n_sweeps = 0
        while live:
            live = sweeps.sweep_hinge(self._training, block, live, n_sweeps)
            n_sweeps += 1
            if may_leave and n_sweeps >= self._least_sweeps:
                left |= rounds.better_apart(self._training, block.labels, live, n_sweeps, ratio)
                live &= ~left
        return left

    def _solve_apart(
        self, block: Block, live: int, work: WorkingSet, candidates: np.ndarray
    ) -> int:
        """Take rounds until the labels `live` are solved. Returns those that need sweeps again."""
        training, thresholds, crowded = self._training, np.empty(LANES, np.float32), 0
        rounds.list_support_vectors(block, live, candidates)
        rounds.descend_on_candidates(training, block, work, live, candidates, thresholds, False)
        while live:
            find_candidates(training, self._strips, block, live, candidates, thresholds)
            live, returning = rounds.descend_on_candidates(
                training, block, work, live, candidates, thresholds, True
            )
            crowded |= returning
        return crowded


def _strips(X: sparse.csr_array) -> Csr:
    """X cut into strips of features whose weights fit the cache, one below the other.

    Short rows are left whole, since their pieces would cost more than the cache saves.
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
