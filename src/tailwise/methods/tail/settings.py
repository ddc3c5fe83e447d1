"""TAIL's settings, and what follows from them alone. The class `TAIL` describes each."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailwise.base import linear
from tailwise.base.estimator import Estimator
from tailwise.base.settings import is_grid, setting
from tailwise.errors import TailwiseError
from tailwise.linear.problem import LOSSES

_FOLDS = 5


class Settings(Estimator):
    """The base class of `TAIL`, which holds its settings."""

    choose_on: str = setting("tail", choices=("tail",), searchable=False)
    gamma: float = setting(0.1, above=0, at_most=1)
    neighbours: int = setting(5, at_least=0, at_most=1000)
    distances: bool = setting(True)
    negatives: int = setting(100, at_least=1)
    most_negatives: int | None = setting(1000, at_least=1, optional=True)
    C: float = setting(1.0, above=0, at_most=1e6)
    loss: str = setting("squared_hinge", choices=LOSSES)
    bias: bool = setting(True)
    tolerance: float = setting(0.001, above=0, searchable=False)
    correct_sampling: bool = setting(False)
    rounding: str = setting("up", choices=("up", "down"))
    ties: str = setting("frequent", choices=("frequent", "rare"))
    fill: bool = setting(True)
    head_scale: float = setting(1.0, above=0, at_most=1e6)
    head_C: float = setting(1.0, above=0)
    solver: str = linear.solver_setting()
    cross_fit: bool = setting(False)
    head_sample: int = setting(0, at_least=0, searchable=False)

    def check_settings(self) -> None:
        super().check_settings()
        listed: list[Any] = [self.neighbours, self.distances, self.loss, self.correct_sampling]
        neighbours, distances, loss, correct = (
            set(value) if is_grid(value) else {value} for value in listed
        )
        if 0 in neighbours and len(neighbours) > 1:
            raise TailwiseError("tail: a list of neighbours cannot hold 0. Fit neighbours=0 alone.")
        if 0 in neighbours and False in distances:
            raise TailwiseError("tail: with neighbours=0 and distances=false no feature is left.")
        if True in correct and loss != {"logistic"}:
            raise TailwiseError("tail: correct_sampling needs loss=logistic.")
        if self.head_sample and self.listed_settings():
            raise TailwiseError("tail: lists are judged on the tail, so head_sample allows none.")

    @property
    def folds(self) -> int:
        """The folds of the cross-fitted head classifiers."""
        return _FOLDS if self.cross_fit else 0

    def sample_sizes(self, positives: np.ndarray, n_rows: int, bounded: bool = True) -> np.ndarray:
        """The number of rows in each sample, with `negatives` per positive or all that there are.

        `most_negatives` never bounds them below the positives, so that Eq. 2 stays as it is. It is
        made for tail labels, and would leave a head label few negatives for each positive.
        """
        most = self.most_negatives if bounded and not self.head_sample else None
        bound = np.maximum(positives, min(most or n_rows, n_rows))
        drawn = np.minimum(positives * min(self.negatives, n_rows), bound)
        return np.asarray(np.minimum(n_rows, positives + drawn))
