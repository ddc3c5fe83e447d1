"""The PD-Sparse estimator.

The stage `stopping` finds the best number of epochs by P@1 on a fifth of the training rows, once
for all seeds. The stage `weights` runs that many on all rows. It then refits the non-zero weights
for as many epochs without the L1 term, and stores both models.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base import linear
from tailwise.base.linear import LinearEstimator
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import WEIGHTINGS
from tailwise.linear.weights import Weights
from tailwise.methods.pdsparse.solver import Solver
from tailwise.metrics.hits import hit_matrix
from tailwise.model_selection.validation import validation_split


class PDSparse(LinearEstimator):
    """Learns a compact classifier for each label, to put a row's true labels above the others.

    Linear classifiers that put every positive label above every negative one by a margin.

    It minimises Σ (½‖w‖² + l1·‖w‖₁) over the labels, plus C times each row's worst violation of the
    margin. There is no bias, and rows without labels or features are skipped. Labels whose weights
    all vanish tie at 0, above every label with a negative score.

    On rows with many labels, one misplaced label costs a row its whole margin, and the solver
    answers by shrinking the weights. On Delicious, validation P@1 after the third epoch is about
    half of that after the first, and it moves by several points with `l1`.

    Args:
        l1: The weight of the L1 penalty, λ.
        C: The cost of a row's worst violation of the margin.
        epochs: The most passes over the rows.
        patience: Stop after this many passes without a better validation P@1; 0 never stops early.
        candidates: The negatives that a visit adds to a row; by default the mean labels per row.
        refit: Whether to score with the non-zero weights fitted again without the L1 penalty.
    """

    name = "pdsparse"
    title = "PD-Sparse"
    own_features = True
    scoring_settings = ("refit",)
    search_space = {
        "l1": (0.0, 0.001, 0.01, 0.1, 1.0),
        "C": (0.01, 0.1, 1.0, 10.0, 100.0),
        "refit": (False, True),
    }

    features: str | None = setting("raw", choices=WEIGHTINGS, optional=True, searchable=False)
    l1: float = setting(0.1, at_least=0)
    C: float = setting(1.0, above=0, at_most=1e6)
    epochs: int = setting(50, at_least=1, at_most=MOST_REPEATS)
    patience: int = setting(3, at_least=0)
    candidates: int | None = setting(None, kind=int, at_least=1)
    refit: bool = setting(False)

    def stages(self) -> list[Stage]:
        of_stopping = "l1", "C", "epochs", "patience", "candidates"
        shared = {key: getattr(self, key) for key in of_stopping}
        return [
            Stage("stopping", self._stopping_tasks, self._cost, shared),
            Stage("weights", self._weight_tasks, self._cost, check=self._check),
        ]

    def _stopping_tasks(self, train: Rows) -> list[Task]:
        return [partial(self._count_epochs, train)]

    def _weight_tasks(self, train: Rows) -> list[Task]:
        return [partial(self._fit_weights, train)]

    def _solver(self, train: Rows, seed: int) -> Solver:
        candidates = self.candidates or max(1, train.Y.nnz // len(train))
        return Solver(train, self.l1, self.C, candidates, seed)

    def _seen(self, train: Rows) -> Rows:
        """The rows without the labels that have no positive, which would only fill active sets."""
        return replace(train, Y=train.Y[:, np.flatnonzero(self.counts)])

    def _count_epochs(self, train: Rows) -> Part:
        """The number of epochs that is best on a validation part, for all seeds."""
        if not self.patience or len(train) < 2:
            return {"epochs": self.epochs, "precisions": []}
        train, validation = validation_split(self._seen(train), self.schema_)
        solver, precisions = self._solver(train, seed=0), []
        for _ in range(self.epochs):
            solver.epoch()
            best = solver.best_labels(validation.X)
            precisions.append(float(hit_matrix(validation.Y, best[:, None]).mean()))
            if len(precisions) - np.argmax(precisions) > self.patience:
                break
        # Of equally good epochs the last is taken, which is nearest the optimum.
        epochs = len(precisions) - int(np.argmax(precisions[::-1]))
        return {"epochs": epochs, "precisions": precisions}

    def _fit_weights(self, train: Rows) -> Part:
        solver = self._solver(self._seen(train), self.random_state)

        def run() -> sparse.csr_array:
            for _ in range(self.parts_["stopping"][0]["epochs"]):
                solver.epoch()
            return solver.weights()

        penalised = run()
        solver.start_refit()
        return {"penalised": penalised, "refitted": run()}

    def _check(self, parts: Sequence[Part]) -> None:
        (part,) = parts
        for key in ("penalised", "refitted"):
            check.matrix(part, key, int(np.count_nonzero(self.counts)), self.width)

    def classifiers(self) -> list[tuple[np.ndarray, Weights]]:
        matrix = self.parts_["weights"][0]["refitted" if self.refit else "penalised"]
        return [(self.columns_.seen, Weights.without_bias(matrix))]

    def _cost(self, size: Size) -> Cost:
        active = 3 * size.positives / size.rows + 5
        per_entry = size.labels * 1e-10 + active * 2e-8
        epoch = size.nonzeros * per_entry + size.rows * size.labels * 3e-10
        # A value of v takes up to 16 bytes in a hash table, and a feature never over 4 a label.
        tables = min(16 * size.nonzeros * active, 4 * size.features * size.labels)
        epochs = min(self.epochs, 15) if self.patience else self.epochs
        return Cost(epochs * epoch, 50 + 1.2 * tables / 1e6, serial=True)

    def ranking_cost(self, size: Size) -> Cost:
        cost = linear.ranking_cost(size, size.labels)
        return Cost(cost.seconds, cost.megabytes + self._cost(size).megabytes / 5)
