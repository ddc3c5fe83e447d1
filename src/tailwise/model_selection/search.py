"""Try an estimator's settings on validation rows.

Listed settings, the experiment `tuned` and equal terms all come here, for built-in methods and for
plugins. They differ only in the strategy that proposes the settings.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np

from tailwise.data.dataset import Rows, Schema
from tailwise.errors import TailwiseError
from tailwise.model_selection.strategies import Point, Strategy, Trial, score_of
from tailwise.model_selection.validation import VALIDATION_DEPTH, Validation, validation_score
from tailwise.ranking import Ranking

#: Finished work of a fit, by a key of all that it depends on. Only the estimator reads it.
Reusable = dict[str, Any]


class Searchable(Protocol):
    """What the search needs of an estimator."""

    @property
    def labels_apart(self) -> bool:
        """Whether a label's scores are the same whatever other labels the training rows have."""

    def with_params(self, **settings: Any) -> Self:
        """An unfitted copy with these settings changed."""

    def fit_rows(self, rows: Rows, schema: Schema, reusable: Reusable | None = None) -> Reusable:
        """Fit, and return what a later fit on the same rows may reuse. With `reusable`, the fit is
        a trial, and takes from there what it can. It empties `reusable`."""

    def rank_rows(
        self, rows: Rows, label_sets: Mapping[str, np.ndarray], k: int
    ) -> dict[str, Ranking]:
        """Each row's `k` best labels of each set."""


def search(
    estimator: Searchable,
    validation: Validation,
    strategy: Strategy,
    report: Callable[[Trial], object] = lambda _: None,
    known: Sequence[Trial] = (),
) -> list[Trial]:
    """The settings that the strategy asks for, with their scores, in the order of their trials.

    An estimator that has a tail should be given `validation.tail_fraction`. The best fit so far
    and the last one lend their finished work to the next. A `known` trial is not run again.
    """
    rows = validation.without_other_labels() if estimator.labels_apart else validation.train
    trials: list[Trial] = []
    best: Reusable = {}
    last: Reusable = {}
    while (settings := strategy(trials)) is not None:
        if (score := score_of(settings, known)) is None:
            reusable, last = best | last, {}  # So work that is not reused leaves memory in time.
            score, last = _try(estimator, settings, rows, validation, reusable)
        if all(score > trial.score for trial in trials):
            best = last
        trials.append(Trial(settings, score))
        report(trials[-1])
    return trials


def _try(
    estimator: Searchable, settings: Point, rows: Rows, validation: Validation, reusable: Reusable
) -> tuple[float, Reusable]:
    try:
        model = estimator.with_params(**settings)
        finished = model.fit_rows(rows, validation.schema, reusable)
        ranked = model.rank_rows(
            validation.held_out, {"judged": validation.labels}, VALIDATION_DEPTH
        )
    except TailwiseError as error:
        raise TailwiseError(f"In the trial with {spelled(settings)}: {error}") from None
    return validation_score(validation.held_out.Y, ranked["judged"]), finished


def spelled(settings: Point) -> str:
    return ", ".join(f"{key} = {value}" for key, value in settings.items())
