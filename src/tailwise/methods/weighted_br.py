"""One-vs-rest weighted by propensities (Qaraei, Schultheis, Gupta and Babbar, WWW 2021)."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from tailwise._jpv import USUAL_A, USUAL_B
from tailwise.base import linear
from tailwise.base.linear import LinearEstimator
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.linear.problem import DEFAULT_PRUNE, LOSSES, Problem
from tailwise.propensity.models import JPV


class WeightedBR(LinearEstimator):
    """BR, in which an example counts for more the rarer its label is.

    Binary Relevance in which a positive of a label with propensity p counts 2 / p − 1 times.

    Args:
        C: The weight of a negative row's loss against the regulariser.
        a, b: The constants of the JPV propensity model.
        loss: `squared_hinge` or `logistic`. Either way, the scores are decision values.
        solver: `block`, which solves many labels at once, or `liblinear`.
        tolerance: The stopping tolerance, as in liblinear's dual solvers.
        prune: Drop a label's weights whose effect is under this share of its largest; 0 keeps all.
    """

    C: float = setting(0.1, above=0)
    a: float = setting(USUAL_A, at_least=0)
    b: float = setting(USUAL_B, above=0)
    loss: str = setting("squared_hinge", choices=LOSSES)
    solver: str = linear.solver_setting()
    tolerance: float = setting(0.1, above=0)
    prune: float = setting(DEFAULT_PRUNE, at_least=0, at_most=1)

    name = "weighted_br"
    title = "Weighted BR"
    seeded = False
    uses_jpv = True
    labels_apart = True
    search_space = {"C": (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0), "loss": LOSSES}

    def stages(self) -> list[Stage]:
        check = partial(linear.check_parts, self)
        return [Stage("classifiers", self._tasks, self._cost, check=check)]

    def _tasks(self, train: Rows) -> list[Task]:
        problem = Problem(train.X, self.loss, self.C, self.tolerance, self.solver)
        costs = 2 / JPV(self.a, self.b).fit(train.Y).propensities_ - 1
        return linear.label_tasks(problem, train.Y, self.columns_.seen, costs, prune=self.prune)

    def _cost(self, size: Size) -> Cost:
        unweighted = linear.fit_cost(size, size.labels, self.loss, self.solver)
        return replace(unweighted, seconds=1.5 * unweighted.seconds)
