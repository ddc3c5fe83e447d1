"""The LEML estimator."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from tailwise.base.columns import Batch
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Part, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import WEIGHTINGS
from tailwise.linear.least_squares import label_products, product
from tailwise.methods.leml.low_rank import LowRankMethod
from tailwise.ranking import Block


class LEML(LowRankMethod):
    """Compresses all labels into a few hundred shared factors, and predicts those.

    Minimises ‖Y − X·W·Hᵀ‖² + penalty·(‖W‖² + ‖H‖²), and scores a row by x·W·Hᵀ.

    There is no intercept. One fit uses threads but cannot be sharded, because all labels share W.

    Args:
        rank: The most columns of W and H. By default 500, or four fifths of the number of rows,
            features or labels if that is less.
        penalty: The weight of the factors' squared norms.
        alternations: How often W and then H are refitted.
    """

    features: str | None = setting("raw", choices=WEIGHTINGS, optional=True, searchable=False)
    penalty: float = setting(0.1, above=0)
    alternations: int = setting(5, at_least=1, at_most=MOST_REPEATS)

    name = "leml"
    title = "LEML"
    own_features = True
    search_space = {"penalty": (0.025, 0.1, 0.4, 1.6, 6.4, 25.0, 100.0)}
    _largest_automatic_rank = 500

    def stages(self) -> list[Stage]:
        return [Stage("factors", self._tasks, self._factor_cost, check=self._check_factors)]

    def _tasks(self, train: Rows) -> list[Task]:
        return [partial(self._fit_factors, train)]

    def prepare(self) -> Part:
        return self.parts_["factors"][0]

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        factors = self.prepared
        embedded = product(test.X, factors["W"], self.threads)
        return label_products(embedded, factors["H"], labels, self.threads)
