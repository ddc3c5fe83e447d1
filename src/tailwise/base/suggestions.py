"""A model's rankings and suggestions: with probabilities if it is calibrated, else with scores."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from tailwise.base.calibration.model import calibration_of
from tailwise.base.columns import Batch
from tailwise.base.evidence import has_evidence
from tailwise.base.label_sets import Labels, label_set
from tailwise.base.method import Method
from tailwise.base.scoring import rank_sets
from tailwise.errors import TailwiseError
from tailwise.ranking import Ranking

_WHOLE = int, Integral  # The first is much quicker to check.


class Suggestion(NamedTuple):
    """A label for a text."""

    #: The label's id, as the training file spells it.
    label: str
    score: float
    #: Its name in words, if the model has one.
    name: str | None


def top_k(method: Method, batch: Batch, k: int, labels: Labels) -> Ranking:
    if calibration := calibration_of(method):
        return calibration.rank(method, batch, labels, k)
    method = method.with_best_params()
    return rank_sets(method, batch, [label_set(method, labels)], k)[0]


def suggest(
    method: Method, batch: Batch, k: int, labels: Labels, threshold: float | None
) -> Iterator[list[Suggestion]]:
    """Each row's best labels, less those that lack evidence or fall short of `threshold`."""
    check_request(method, k, threshold)
    ranking, X = top_k(method, batch, k, labels), batch.X
    key, names = method.columns_.key, method.schema_.label_texts or ()
    floor, least = method.floor, -np.inf if threshold is None else threshold

    def of_row(row: int) -> list[Suggestion]:
        features = X.indices[X.indptr[row] : X.indptr[row + 1]].tolist()
        if not has_evidence(method, features, batch.texts[row] if batch.texts else None):
            return []
        ranked = zip(ranking.labels[row].tolist(), ranking.scores[row].tolist(), strict=True)
        return [
            Suggestion(key(label), score, names[label] or None if label < len(names) else None)
            for label, score in ranked
            if score > floor and score >= least
        ]

    return map(of_row, range(X.n_rows))


def check_request(method: Method, k: int, threshold: float | None = None) -> None:
    if not isinstance(k, _WHOLE) or k < 1:
        raise TailwiseError(f"k must be a whole number of at least 1, not {k!r}.")
    if threshold is None:
        return
    if not (isinstance(threshold, Real) and threshold == threshold):
        raise TailwiseError(f"`threshold` must be a number, not {threshold!r}.")
    probabilities = calibration_of(method) or method.with_best_params().gives_probabilities()
    if probabilities and not 0 <= threshold <= 1:
        raise TailwiseError(
            f"`threshold` must be from 0 to 1, not {threshold:g}, since this model's scores are "
            "probabilities."
        )
