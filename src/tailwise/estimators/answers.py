"""A model's rankings and suggestions: with probabilities if it is calibrated, else with scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.estimators.calibration.model import calibration_of
from tailwise.methods._columns import Row
from tailwise.methods._evidence import has_evidence
from tailwise.methods._label_sets import Labels, label_set
from tailwise.methods._serving import make_table
from tailwise.methods._shortcut import shortcut_of
from tailwise.methods._suggesting import (
    Suggestion,
    check_request,
    named,
    suggestions_in,
)
from tailwise.methods.contract import Method
from tailwise.methods.scoring import best_of_row, gives_probabilities, rank
from tailwise.ranking import Ranking


def ranking(method: Method, rows: Rows | Row, k: int, labels: Labels) -> Ranking:
    if calibration := calibration_of(method):
        return calibration.rank(method, rows, labels, k)
    return rank(method, rows, {"asked": labels}, k, {"asked"})["asked"]


def check_request_for(method: Method, k: int, threshold: float | None) -> None:
    cut = threshold is not None
    probabilities = cut and bool(calibration_of(method) or gives_probabilities(method))
    check_request(k, threshold, probabilities=probabilities)


def for_rows(
    method: Method, rows: Rows, k: int, labels: Labels, threshold: float | None
) -> Iterator[list[Suggestion]]:
    check_request_for(method, k, threshold)
    return suggestions_in(ranking(method, rows, k, labels), method, rows, threshold)


def for_texts(
    method: Method, texts: Sequence[str], k: int, labels: Labels, threshold: float | None
) -> list[list[Suggestion]]:
    if len(texts) == 1:
        return [for_text(method, texts[0], k, labels, threshold)]
    rows = method.columns_.rows_of(texts)
    make_table(method)
    return list(for_rows(method, rows, k, labels, threshold))


def for_text(
    method: Method, text: str, k: int, labels: Labels, threshold: float | None
) -> list[Suggestion]:
    check_request_for(method, k, threshold)
    columns, view = method.columns_, method.settled()
    features, counts = columns.vocabulary.count(text)
    if not (row := row_for_shortcut(view, features, counts, text)):
        return next(for_rows(method, columns.rows_of([text]), k, labels, threshold))
    if calibration := calibration_of(method):
        ranked = calibration.rank(method, row, labels, k)
        best = ranked.labels[0].tolist(), ranked.scores[0].tolist()
    else:
        best = best_of_row(view, row, label_set(method, labels), k)
    return named(method, *best, threshold) if has_evidence(method, features, text) else []


def row_for_shortcut(
    method: Method, features: np.ndarray, values: np.ndarray, text: str | None
) -> Row | None:
    """A row in the form that spares it all matrices, if the settled method can rank that."""
    make_table(method)
    return method.columns_.row(features, values, text) if shortcut_of(method) else None
