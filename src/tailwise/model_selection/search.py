"""Try an estimator's settings on validation rows.

Lists of settings, the experiment `tuned` and equal terms all use this search, for built-in methods
and for plugins. They differ only in the strategy that proposes the settings.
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

#: The finished stages of a fit, keyed by all that they depend on. Only the estimator reads them.
Reusable = dict[str, Any]


class Searchable(Protocol):
    """What the search needs of an estimator."""

    @property
    def labels_apart(self) -> bool:
        """Whether a label's scores are the same whatever other labels the training rows have."""

    def with_params(self, **settings: Any) -> Self:
        """Return an unfitted copy with these settings changed."""

    def fit_rows(self, rows: Rows, schema: Schema, reusable: Reusable | None = None) -> Reusable:
        """Fit, and return the stages that a later fit on the same rows may reuse.

        If `reusable` is given, the fit is a trial: it takes the stages that it can use from there,
        and then empties it.
        """

    def rank_rows(
        self, rows: Rows, label_sets: Mapping[str, np.ndarray], k: int
    ) -> dict[str, Ranking]:
        """Return each row's `k` best labels within each label set."""


def search(
    estimator: Searchable,
    validation: Validation,
    strategy: Strategy,
    report: Callable[[Trial], object] = lambda _: None,
    known: Sequence[Trial] = (),
) -> list[Trial]:
    """Try the settings that the strategy proposes, and return the trials in order.

    An estimator that has a tail should be given `validation.tail_fraction`. Each trial may reuse
    stages of the best fit so far and of the previous one, so a setting that only affects scoring
    needs no new fit. A `known` trial is not run again.
    """
    rows = validation.without_other_labels() if estimator.labels_apart else validation.train
    trials: list[Trial] = []
    best: Reusable = {}
    last: Reusable = {}
    while (settings := strategy(trials)) is not None:
        if (score := score_of(settings, known)) is None:
            reusable, last = best | last, {}  # This lets the fit free the stages it cannot use.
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
    """Return the settings as text, such as `C = 1, loss = logistic`."""
    return ", ".join(f"{key} = {value}" for key, value in settings.items())
