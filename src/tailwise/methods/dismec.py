"""DiSMEC (Babbar and Schölkopf, WSDM 2017): one-vs-rest, solved tightly and then pruned."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from tailwise.base import linear
from tailwise.base.linear import LinearEstimator
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import WEIGHTINGS
from tailwise.linear.problem import Problem


class DiSMEC(LinearEstimator):
    """Learns a yes-or-no classifier for each label, and drops small weights to save memory.

    Squared-hinge classifiers on log tf-idf features, without their small weights.

    The bias is never pruned. Features that are not counts are only scaled to length 1, where the
    authors' recipe would round them.

    Args:
        C: The weight of the loss against the regulariser.
        prune: Weights of a smaller magnitude are dropped.
        solver: `block`, or `liblinear` for the primal Newton solver that the authors use.
        tolerance: The stopping tolerance. For `block` it bounds the dual gradients, and for
            `liblinear` the primal gradient, relative to its first value.
    """

    features: str = setting("log-tfidf", choices=WEIGHTINGS, searchable=False)
    C: float = setting(1.0, above=0)
    prune: float = setting(0.01, at_least=0)
    solver: str = linear.solver_setting()
    tolerance: float = setting(0.001, above=0)

    name = "dismec"
    title = "DiSMEC"
    seeded = False
    own_features = True
    labels_apart = True
    search_space = {"C": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)}

    def stages(self) -> list[Stage]:
        check = partial(linear.check_parts, self)
        return [Stage("classifiers", self._tasks, self._cost, check=check)]

    def _tasks(self, train: Rows) -> list[Task]:
        problem = Problem(
            train.X, C=self.C, tolerance=self.tolerance, solver=self.solver, primal=True
        )
        seen = np.flatnonzero(self.counts)
        return linear.label_tasks(problem, train.Y, seen, prune=self.prune, absolute=True)

    def _cost(self, size: Size) -> Cost:
        at_usual_tolerance = linear.fit_cost(size, size.labels, solver=self.solver)
        return replace(at_usual_tolerance, seconds=2 * at_usual_tolerance.seconds)
