"""A model's rankings and suggestions: with probabilities if it is calibrated, else with scores."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from tailwise.base import rules
from tailwise.base.calibration.model import calibration_of
from tailwise.base.columns import Batch
from tailwise.base.evidence import has_evidence
from tailwise.base.label_sets import Labels, label_set
from tailwise.base.method import Method
from tailwise.base.scoring import rank_sets
from tailwise.errors import TailwiseError, unknown_name
from tailwise.ranking import Ranking

_WHOLE = int, Integral  # The first is much quicker to check.


class Request(NamedTuple):
    """Which labels to suggest for each row. `Estimator.suggest` explains the fields."""

    k: int = 5
    labels: Labels = None
    threshold: float | None = None
    rule: str | None = None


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


def suggested_ranking(method: Method, batch: Batch, request: Request) -> Ranking:
    """Each row's suggestions, best first. The places after them have the score -inf."""
    check_request(method, request)
    k, labels, threshold, rule = request
    ranking = top_k(method, batch, max(k, rules.CANDIDATES) if rule else k, labels)
    ids, scores = ranking.labels, ranking.scores
    if ranking.floor > -np.inf:
        scores[scores <= ranking.floor] = -np.inf
    if threshold is not None:
        scores[scores < np.float64(threshold)] = -np.inf
    for row, has_any in enumerate(has_evidence(method, batch)):
        if not has_any:
            scores[row] = -np.inf
    return _chosen(ranking, rules.gains(method, rule, ids, scores), k) if rule else ranking


def _chosen(ranking: Ranking, gains: np.ndarray, k: int) -> Ranking:
    """Each row's `k` labels that gain most, if they gain anything, in the order that they had."""
    passed_over = gains <= 0
    np.put_along_axis(passed_over, np.argsort(-gains, axis=1, kind="stable")[:, k:], True, 1)
    return ranking.without(passed_over).top(k)


def suggest(method: Method, batch: Batch, request: Request) -> Iterator[list[Suggestion]]:
    """The `suggested_ranking`, with the labels' ids and names."""
    ranking = suggested_ranking(method, batch, request)
    key, names, empty = method.columns_.key, method.schema_.label_texts or (), -np.inf

    def of_row(row: int) -> list[Suggestion]:
        ranked = zip(ranking.labels[row].tolist(), ranking.scores[row].tolist(), strict=True)
        return [
            Suggestion(key(label), score, names[label] or None if label < len(names) else None)
            for label, score in ranked
            if score > empty
        ]

    return map(of_row, range(batch.X.n_rows))


def has_probabilities(method: Method) -> bool:
    return bool(calibration_of(method)) or method.with_best_params().gives_probabilities()


def check_request(method: Method, request: Request) -> None:
    k, _, threshold, rule = request
    if not isinstance(k, _WHOLE) or k < 1:
        raise TailwiseError(f"k must be a whole number of at least 1, not {k!r}.")
    if rule not in (None, *rules.RULES):
        raise unknown_name("rule", rule, rules.RULES)
    if rule and not has_probabilities(method):
        raise TailwiseError(
            f"The {rule} rule needs probabilities, and this model's scores are not. "
            "Fit it with --calibrate, or in Python calibrate=True."
        )
    if threshold is None:
        return
    if not (isinstance(threshold, Real) and threshold == threshold):
        raise TailwiseError(f"`threshold` must be a number, not {threshold!r}.")
    if not 0 <= threshold <= 1 and has_probabilities(method):
        raise TailwiseError(
            f"`threshold` must be from 0 to 1, not {threshold:g}, since this model's scores are "
            "probabilities."
        )
