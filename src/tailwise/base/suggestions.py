"""Choose the labels to suggest: rank them, then apply a threshold and a prediction rule."""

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

_WHOLE = int, Integral  # `int` comes first because it is much quicker to check.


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
    """Rank each row's best labels, with probabilities as scores if the model is calibrated."""
    if calibration := calibration_of(method):
        return calibration.rank(method, batch, labels, k)
    method = method.with_best_params()
    return rank_sets(method, batch, [label_set(method, labels)], k)[0]


def suggested_ranking(method: Method, batch: Batch, request: Request) -> Ranking:
    """Return each row's suggestions, best first. The places after them have the score -inf."""
    check_request(method, request)
    k, labels, threshold, rule = request
    ranking = top_k(method, batch, max(k, rules.CANDIDATES) if rule else k, labels)
    scores = ranking.scores
    if ranking.floor > -np.inf:
        scores[scores <= ranking.floor] = -np.inf
    if threshold is not None:
        scores[scores < np.float64(threshold)] = -np.inf
    for row, has_any in enumerate(has_evidence(method, batch)):
        if not has_any:
            scores[row] = -np.inf
    return apply_rule(method, rule, ranking, k) if rule else ranking


def apply_rule(method: Method, rule: str, candidates: Ranking, k: int) -> Ranking:
    """Keep each row's `k` candidates with the highest positive gain, in their original order."""

    def for_all_labels() -> tuple[np.ndarray, np.ndarray]:
        # JPV uses only the logarithm of the number of rows. A model that did not store that number
        # has the number of its training labels instead, which is close enough.
        n_rows = method.columns_.n_rows or int(method.counts.sum())
        return rules.weights_and_costs(rule, method.label_counts_, n_rows)

    weights, costs = method.cached(("rule", rule), for_all_labels)
    gains = weights[candidates.labels] * (candidates.scores - costs[candidates.labels])
    passed_over = gains <= 0
    np.put_along_axis(passed_over, np.argsort(-gains, axis=1, kind="stable")[:, k:], True, 1)
    return candidates.without(passed_over).top(k)


def suggest(method: Method, batch: Batch, request: Request) -> Iterator[list[Suggestion]]:
    """Yield each row's `suggested_ranking` as a list, with the labels' ids and names."""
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
    """Refuse a `k`, a threshold or a prediction rule that is invalid for this model."""
    k, _, threshold, rule = request
    if not isinstance(k, _WHOLE) or k < 1:
        raise TailwiseError(f"k must be a whole number of at least 1, not {k!r}.")
    if rule not in (None, *rules.RULES):
        raise unknown_name("prediction rule", rule, rules.RULES)
    if rule and not has_probabilities(method):
        raise TailwiseError(
            f"The {rule} prediction rule needs probabilities, but this model gives plain scores. "
            "Fit it with --calibrate, or with calibrate=True in Python."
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
