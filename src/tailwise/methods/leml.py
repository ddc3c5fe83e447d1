"""LEML (Yu, Jain, Kar and Dhillon, ICML 2014): a linear model of low rank."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from tailwise._blocks import row_slices, thread_map
from tailwise.methods._embedding.least_squares import product
from tailwise.methods._embedding.low_rank import LowRankMethod
from tailwise.methods._settings import setting
from tailwise.methods._stages import Stage
from tailwise.ranking import Block


class LEML(LowRankMethod):
    """Minimises ‖Y − X·W·Hᵀ‖² + penalty·(‖W‖² + ‖H‖²), and scores a row by x·W·Hᵀ.

    Args:
        rank: The most columns of W and H. By default 500, or four fifths of the number of rows,
            features or labels if that is less.
        penalty: The weight of the factors' squared norms.
        alternations: How often W and then H are refitted.
    """

    penalty: float = setting((1.0, 0.25, 4.0, 16.0), above=0)
    alternations: int = setting(5, at_least=1)

    name = "leml"
    _title = "LEML"
    _largest_automatic_rank = 500

    def _stages(self) -> list[Stage]:
        return [
            Stage("factors", lambda train: [partial(self._fit_factors, train)], self._factor_cost)
        ]

    def _score(self, X: sparse.csr_array, labels: np.ndarray) -> Iterator[Block]:
        factors = self.parts_["factors"][0]
        W, H = factors["W"], factors["H"][labels]
        embedded = product(X, W, self._threads)

        def score(rows: slice) -> Block:
            return Block(rows.start, labels, embedded[rows] @ H.T)

        return thread_map(score, row_slices(X.shape[0], len(labels)), self._threads)
