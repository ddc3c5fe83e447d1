"""From texts to named labels."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, repeat
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.errors import TailwiseError
from tailwise.methods._evidence import has_evidence
from tailwise.methods.contract import Method
from tailwise.ranking import Ranking

_WHOLE = int, Integral  # The first is much quicker to check.


class Suggestion(NamedTuple):
    """A label for a text."""

    #: The label's id, as the training file spells it.
    label: str
    score: float
    #: Its name in words, if the model has one.
    name: str | None


def suggestions_in(
    ranking: Ranking, method: Method, rows: Rows, threshold: float | None
) -> Iterator[list[Suggestion]]:
    features = (rows.X.indices[start:end] for start, end in pairwise(rows.X.indptr.tolist()))
    ranked = zip(ranking.labels, ranking.scores, features, rows.texts or repeat(None), strict=False)
    return (
        named(method, ids.tolist(), scores.tolist(), threshold)
        if has_evidence(method, of_row, text)
        else []
        for ids, scores, of_row, text in ranked
    )


def check_request(k: int, threshold: float | None, *, probabilities: bool = False) -> None:
    if not isinstance(k, _WHOLE) or k < 1:
        raise TailwiseError(f"k must be a whole number of at least 1, not {k!r}.")
    if threshold is not None and not (isinstance(threshold, Real) and threshold == threshold):
        raise TailwiseError(f"`threshold` must be a number, not {threshold!r}.")
    if probabilities and threshold is not None and not 0 <= threshold <= 1:
        raise TailwiseError(
            f"`threshold` must be from 0 to 1, not {threshold:g}, since this model's scores are "
            "probabilities."
        )


def named(
    method: Method, labels: list[int], scores: list[float], threshold: float | None
) -> list[Suggestion]:
    """A row's ranked labels, less those that lack evidence or fall short of `threshold`."""
    key, names = method.columns_.key, method.schema_.label_texts or ()
    floor, least = method.floor, -np.inf if threshold is None else threshold
    return [
        Suggestion(key(label), score, names[label] or None if label < len(names) else None)
        for label, score in zip(labels, scores, strict=True)
        if score > floor and score >= least
    ]
