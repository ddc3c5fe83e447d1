"""REML (Xu, Tao and Xu, KDD 2016), reconstructed: a low-rank model plus a part for the tail.

It lowers this objective, which we recalled and could not check against the paper:

    ‖Y − X·W·Hᵀ − X·S‖² + penalty·(‖W‖² + ‖H‖²) + sparse_penalty·‖S‖² + l1_penalty·‖X·S‖₁

Starting from S = 0, each round has two stages. The first runs LEML's alternations with Y − X·S as
the target. The second fits each label's column of S to the residual by dual coordinate descent, and
keeps its largest weights. A model file holds the parts of every round, though only the last round's
are used for scoring.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.linear.inverted_index import InvertedIndex, grouped
from tailwise.linear.least_squares import product, sparse_output_ridge
from tailwise.linear.weights import Weights
from tailwise.methods.leml.low_rank import LowRankMethod
from tailwise.ranking import Block
from tailwise.utils.blocks import row_slices, slices, thread_map
from tailwise.utils.lanes import LANES

_COLUMNS_PER_PART = 1024
_COLUMNS_AT_ONCE = 4 * LANES


class REML(LowRankMethod):
    """Combines LEML's shared factors with a separate part for the labels that they miss.

    Fits Y ≈ X·W·Hᵀ + X·S, where X·S is kept sparse and takes up what the low rank misses.

    This is a reconstruction. With a huge `sparse_penalty` it is LEML. Fitting S takes time in
    proportion to labels × non-zeros, and can be sharded. Fitting W and H only uses threads.

    Args:
        rank: The most columns of W and H. By default 128, or four fifths of the number of rows,
            features or labels if that is less.
        penalty: The weight of the factors' squared norms.
        sparse_penalty: The weight of the squared norm of S.
        l1_penalty: The weight of the absolute values of X·S.
        rounds: How often the factors and then S are refitted.
        alternations: How often W and then H are refitted in a round.
        epochs: The passes over the rows that fit S. By default 2 + (1 + 100 · l1_penalty) /
            sparse_penalty, rounded up and at most 100. If you set it, raise it with l1_penalty.
        max_weights: The most weights that a label keeps in S. By default 25 times the non-zeros of
            a row, but from 500 to 2,000. The number of features keeps all.
    """

    penalty: float = setting(3.0, above=0)
    sparse_penalty: float = setting(1.0, above=0)
    l1_penalty: float = setting(0.01, at_least=0)
    rounds: int = setting(2, at_least=1, at_most=100, searchable=False)
    alternations: int = setting(3, at_least=1, at_most=MOST_REPEATS)
    epochs: int | None = setting(None, kind=int, at_least=1, at_most=MOST_REPEATS)
    max_weights: int | None = setting(None, kind=int, at_least=1)

    name = "reml"
    title = "REML"
    reconstruction = True
    search_space = {
        "sparse_penalty": (0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
        "penalty": (0.3, 1.0, 3.0, 10.0, 30.0),
    }
    _largest_automatic_rank = 128

    def stages(self) -> list[Stage]:
        stages = []
        for turn in range(1, self.rounds + 1):
            factor_cost = self._factor_cost if turn == 1 else self._cost_beside_sparse
            factors = partial(self._factor_tasks, turn)
            residuals = partial(self._sparse_tasks, turn)
            stages += [
                Stage(f"factors-{turn}", factors, factor_cost, check=self._check_factors),
                Stage(f"sparse-{turn}", residuals, self._sparse_cost, check=self._check_sparse),
            ]
        return stages

    def _weights_for(self, n_rows: int, n_features: int, nonzeros: int) -> int:
        return min(self.max_weights or min(max(500, 25 * nonzeros // n_rows), 2000), n_features)

    @property
    def _epochs(self) -> int:
        # Dual coordinate descent slows as the L2 penalty falls and as the L1 penalty rises.
        needed = 2 + (1 + 100 * self.l1_penalty) / self.sparse_penalty
        return self.epochs or math.ceil(min(needed, 100))

    def _factor_tasks(self, turn: int, train: Rows) -> list[Task]:
        if turn == 1:
            return [partial(self._fit_factors, train)]
        start, S = self.parts_[f"factors-{turn - 1}"][0], _joined(self.parts_[f"sparse-{turn - 1}"])
        return [partial(self._fit_factors, train, start, S)]

    def _sparse_tasks(self, turn: int, train: Rows) -> list[Task]:
        factors, rows_of_label = self.parts_[f"factors-{turn}"][0], train.Y.T.tocsr()
        embedded = product(train.X, factors["W"], self.threads)
        rng = np.random.default_rng([self.random_state, turn])
        solve = sparse_output_ridge(
            train.X, self.sparse_penalty, self.l1_penalty, self._epochs, rng
        )
        max_weights = self._weights_for(len(train), train.X.shape[1], train.X.nnz)
        # Labels with the same rows have the same solution, and the tail holds many such.
        twins = _first_equal_row(rows_of_label)

        def fit_block(labels: np.ndarray) -> sparse.csr_array:
            residuals = embedded @ -factors["H"][labels].T
            residuals[rows_of_label[labels].T.nonzero()] += 1
            return _largest(solve(residuals).T, max_weights)

        def fit(solved: np.ndarray) -> Part:
            blocks = [fit_block(solved[block]) for block in slices(len(solved), _COLUMNS_AT_ONCE)]
            labels = np.flatnonzero(np.isin(twins, solved))
            places = np.searchsorted(solved, twins[labels])
            return {"labels": labels, "places": places, "S": sparse.vstack(blocks, "csr")}

        distinct = np.unique(twins)
        return [partial(fit, distinct[part]) for part in slices(len(distinct), _COLUMNS_PER_PART)]

    def _check_sparse(self, parts: Sequence[Part]) -> None:
        def labels_of(part: Part) -> np.ndarray:
            solved = check.matrix(part, "S", None, self.width).shape[0]
            places = check.ids(part, "places", None, below=solved)
            return check.ids(part, "labels", len(places), below=len(self.counts))

        check.each_once(map(labels_of, parts), np.arange(len(self.counts)))

    def prepare(self) -> Part:
        return self.parts_[f"factors-{self.rounds}"][0]

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        embedded = product(test.X, self.prepared["W"], self.threads)

        def score(index: InvertedIndex, H: np.ndarray, rows: slice) -> Block:
            scores = index.scores(test.X.rows(rows))
            scores += embedded[rows] @ H.T
            return Block(rows.start, index.labels, scores)

        for index, H in self.pieces(self._by_feature, labels):
            blocks = row_slices(test.X.n_rows, len(H))
            yield from thread_map(partial(score, index, H), blocks, self.threads)

    def _by_feature(self, labels: np.ndarray) -> Iterator[tuple[InvertedIndex, np.ndarray]]:
        """Some labels' columns of S, and their rows of H."""
        parts = self.parts_[f"sparse-{self.rounds}"]
        columns = ((x["labels"], Weights.without_bias(x["S"][x["places"]])) for x in parts)
        return ((index, self.prepared["H"][index.labels]) for index in grouped(columns, labels))

    def _cost_beside_sparse(self, size: Size) -> Cost:
        weights = self._weights_for(size.rows, size.features, size.nonzeros)
        return self._factor_cost(size, size.labels * weights)

    def _sparse_cost(self, size: Size) -> Cost:
        rank = self._rank_for(size.rows, size.features, size.labels)
        per_label = self._epochs * size.nonzeros * 4e-10 + (size.rows + size.features) * 8e-9
        shared = (size.rows + size.features + size.labels) * rank + 16 * size.nonzeros
        shared += 2 * self._epochs * size.rows
        own = _COLUMNS_AT_ONCE * (2 * size.rows + 5 * size.features)
        tasks = -(-size.labels // _COLUMNS_PER_PART)
        return Cost(size.labels * per_label, 100 + (shared + own) * 4e-6, tasks)


def _first_equal_row(Y: sparse.csr_array) -> np.ndarray:
    """For each row of `Y`, the first row that has the same entries."""
    first: dict[bytes, int] = {}
    rows = np.split(Y.indices, Y.indptr[1:-1])
    return np.array([first.setdefault(row.tobytes(), at) for at, row in enumerate(rows)])


def _joined(parts: Sequence[Part]) -> sparse.csr_array:
    """Sᵀ, labels × features, from the parts of a sparse stage."""
    labels = np.concatenate([part["labels"] for part in parts])
    return sparse.vstack([part["S"][part["places"]] for part in parts], "csr")[np.argsort(labels)]


def _largest(weights: np.ndarray, count: int) -> sparse.csr_array:
    """Each row's `count` entries of largest size; fewer if there is a tie for the last place."""
    sizes = np.abs(weights, order="C")
    cut = np.partition(sizes, -count - 1)[:, [-count - 1]] if count < sizes.shape[1] else 0
    rows, columns = np.divmod(np.flatnonzero(sizes > cut), sizes.shape[1])
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((weights[rows, columns], places), weights.shape)
