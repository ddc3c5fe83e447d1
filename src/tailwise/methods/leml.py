"""LEML (Yu, Jain, Kar and Dhillon, ICML 2014): a linear model of low rank."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from tailwise._blocks import row_slices, thread_map
from tailwise.data.dataset import Rows
from tailwise.methods._base import Method
from tailwise.methods._embedding.least_squares import product
from tailwise.methods._embedding.low_rank import (
    alternate,
    alternation_cost,
    automatic_rank,
    random_factors,
    scoring_cost,
)
from tailwise.methods._settings import setting
from tailwise.methods._stages import Cost, Part, Size, Stage, Task
from tailwise.ranking import Block

_LARGEST_AUTOMATIC_RANK = 500


class LEML(Method):
    """Minimises ‖Y − X·W·Hᵀ‖² + penalty·(‖W‖² + ‖H‖²), and scores a row by x·W·Hᵀ.

    Args:
        rank: The most columns of W and H. By default 500, or four fifths of the number of rows,
            features or labels if that is less.
        penalty: The weight of the factors' squared norms.
        alternations: How often W and then H are refitted.
    """

    rank: int | None = setting(None, kind=int, at_least=1)
    penalty: float = setting((1.0, 0.25, 4.0, 16.0), above=0)
    alternations: int = setting(5, at_least=1)

    name = "leml"
    _title = "LEML"

    def _stages(self) -> list[Stage]:
        return [Stage("factors", self._tasks, self._cost)]

    def _rank_for(self, *dimensions: int) -> int:
        return self.rank or automatic_rank(_LARGEST_AUTOMATIC_RANK, *dimensions)

    def _tasks(self, train: Rows) -> list[Task]:
        def fit() -> Part:
            rank = self._rank_for(*train.X.shape, train.Y.shape[1])
            start = random_factors(train, rank, self.random_state)
            return alternate(
                train,
                start,
                self.penalty,
                self.alternations,
                threads=self._threads,
                verbose=self.verbose,
            )

        return [fit]

    def _cost(self, size: Size) -> Cost:
        rank = self._rank_for(size.rows, size.features, size.labels)
        return alternation_cost(size, rank, self.alternations)

    def _ranking_cost(self, size: Size) -> Cost:
        return scoring_cost(size, self._rank_for(size.rows, size.features, size.labels))

    def _score(self, X: sparse.csr_array, labels: np.ndarray) -> Iterator[Block]:
        factors = self.parts_["factors"][0]
        W, H = factors["W"], factors["H"][labels]
        embedded = product(X, W, self._threads)

        def score(rows: slice) -> Block:
            return Block(rows.start, labels, embedded[rows] @ H.T)

        return thread_map(score, row_slices(X.shape[0], len(labels)), self._threads)
