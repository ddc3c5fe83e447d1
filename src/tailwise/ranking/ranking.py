"""The ranking type and its file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from tailwise.utils.files import PathLike
from tailwise.utils.store import Store, write_store

DEFAULT_DEPTH = 100
#: Stands in a place of a ranking that holds no suggestion.
NO_LABEL = -1


def distinct(ids: Any) -> np.ndarray:
    """`np.unique`, which takes seconds for millions of ids even if they already ascend."""
    ids = np.ravel(ids)
    return ids if (ids[:-1] < ids[1:]).all() else np.unique(ids)


class Block(NamedTuple):
    """Dense `scores`, (n_rows, n_labels), of the `labels` for consecutive rows from `first_row`."""

    first_row: int
    labels: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Ranking:
    """Each row's best labels within a label set, best first. Ties go to the lower label id, or in
    a file of predictions to the label that is listed first.

    Every row has the same depth: the depth asked for, or the size of the label set if that is
    smaller. A row with fewer suggestions is padded with labels whose scores are -inf or the
    `floor`. So count hits in `suggested`, and not in `labels`.
    """

    #: Label ids (int32) and their scores (float32), each rows × depth.
    labels: np.ndarray
    scores: np.ndarray
    #: The ids of the labels that were ranked, ascending.
    label_set: np.ndarray
    #: Whether the scores estimate the probability that a label is observed.
    probabilities: bool = False
    #: A score at or below this says nothing of the row, such as 0 from a neighbour vote.
    floor: float = -np.inf
    #: The places where a file suggests a label that the data lacks. They look like padding.
    unknown: np.ndarray | None = None

    @property
    def suggested(self) -> np.ndarray:
        """The `labels`, with -1 in place of the padding."""
        return np.where(self.scores > self.floor, self.labels, NO_LABEL)

    @property
    def scored(self) -> np.ndarray:
        """How many of each row's ranked labels have a score above the floor."""
        return np.asarray(np.sum(self.scores > self.floor, axis=1))

    def top(self, k: int) -> Ranking:
        """The first `k` places of a model's ranking."""
        return replace(self, labels=self.labels[:, :k], scores=self.scores[:, :k])

    def without(self, places: np.ndarray) -> Ranking:
        """The ranking with the marked places moved to the end of their rows, without a score."""
        order = np.argsort(places, axis=1, kind="stable")
        scores = np.where(places, np.float32(-np.inf), self.scores)
        labels, scores = (np.take_along_axis(each, order, 1) for each in (self.labels, scores))
        unknown = None if self.unknown is None else np.take_along_axis(self.unknown, order, 1)
        return replace(self, labels=labels, scores=scores, unknown=unknown)


def save_rankings(path: PathLike, rankings: Mapping[str, Ranking], meta: Mapping[str, Any]) -> None:
    """Store one method's rankings of the same rows, by the name of their label set."""
    with write_store(path, "ranking", meta) as store:
        for name, ranking in rankings.items():
            store.add(name, {each.name: getattr(ranking, each.name) for each in fields(ranking)})


def load_rankings(path: PathLike) -> tuple[dict[str, Ranking], dict[str, Any]]:
    """The rankings and the `meta` that `save_rankings` was given."""
    store = Store(path, "ranking")
    with store.reporting_damage():
        return {name: Ranking(**store.read(name)) for name in store.groups}, store.meta
