"""Binary Relevance: one linear classifier per label, each trained against all other rows."""

from __future__ import annotations

from functools import partial

import numpy as np

from tailwise.base import linear
from tailwise.base.linear import LinearEstimator
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.linear.problem import DEFAULT_PRUNE, LOSSES, Problem


class BR(LinearEstimator):
    """Binary Relevance learns a separate yes-or-no classifier for each label.

    Binary Relevance with liblinear's L2-regularised objectives.

    Time and model size grow with the number of labels. Tf-idf rows keep several times as many
    weights as unit rows do. A label without a training positive gets no classifier.

    Args:
        C: The weight of the loss against the regulariser.
        loss: `squared_hinge` ranks by decision value; `logistic` gives probabilities.
        solver: `block`, which solves many labels at once, or `liblinear`.
        tolerance: The stopping tolerance, as in liblinear's dual solvers.
        prune: Drop a label's weights whose effect is under this share of its largest; 0 keeps all.
            A weight's effect is its magnitude times its feature's largest in the training rows.
    """

    C: float = setting(1.0, above=0)
    loss: str = setting("squared_hinge", choices=LOSSES)
    solver: str = linear.solver_setting()
    tolerance: float = setting(0.1, above=0)
    prune: float = setting(DEFAULT_PRUNE, at_least=0, at_most=1)

    name = "br"
    title = "BR"
    seeded = False
    labels_apart = True
    search_space = {"C": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0), "loss": LOSSES}

    def stages(self) -> list[Stage]:
        check = partial(linear.check_parts, self)
        return [Stage("classifiers", self._tasks, self._cost, check=check)]

    def _tasks(self, train: Rows) -> list[Task]:
        problem = Problem(train.X, self.loss, self.C, self.tolerance, self.solver)
        return linear.label_tasks(problem, train.Y, np.flatnonzero(self.counts), prune=self.prune)

    def _cost(self, size: Size) -> Cost:
        return linear.fit_cost(size, size.labels, self.loss, self.solver)

    def gives_probabilities(self) -> bool:
        return self.loss == "logistic"
