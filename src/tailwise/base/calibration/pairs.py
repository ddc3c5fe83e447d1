"""Rank labels, and compute the features from which each (row, label) pair gets its probability."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from tailwise.base.columns import Batch
from tailwise.base.label_sets import Labels
from tailwise.base.method import Method
from tailwise.base.scoring import rank
from tailwise.ranking import Ranking

#: The kinds of label. An unseen one has text, but no training row.
KINDS = "head", "tail", "unseen"
#: A row's best labels, among all that the method scores, get curves of their own.
TOP_FIVE = 5
#: No probability is closer than this to 0 or to 1.
MARGIN = 1e-7


class PairFeatures(NamedTuple):
    """The features of (row, label) pairs, as arrays of one shape with an element for each pair."""

    #: The method's score, as a logit if it is a probability; and that of the row's best label.
    score: np.ndarray
    best: np.ndarray
    #: The label's number of training rows, and its index in `KINDS`.
    positives: np.ndarray
    kind: np.ndarray
    #: Whether the label is in the row's top five, and whether the method scored it at all.
    in_top_five: np.ndarray
    scored: np.ndarray

    def take(self, chosen: np.ndarray) -> PairFeatures:
        return PairFeatures(*(each[chosen] for each in self))

    @classmethod
    def joined(cls, pieces: Sequence[PairFeatures]) -> PairFeatures:
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


def ranked_pairs(
    method: Method,
    rows: Batch,
    sets: Mapping[str, Labels],
    k: int,
    with_unseen: Collection[str],
) -> dict[str, tuple[Ranking, PairFeatures]]:
    """Return the uncalibrated ranking of each label set, at least five deep, with its features.

    The features need each row's ranking of all labels, so that is made in the same pass.
    """
    default = next((name for name, labels in sets.items() if labels is None), "")
    with_unseen = {*with_unseen, default} if with_unseen else ()
    rankings = rank(method, rows, {**sets, default: None}, max(k, TOP_FIVE), with_unseen)
    overall = rankings[default]
    return {name: (rankings[name], _features(method, rankings[name], overall)) for name in sets}


def kinds_of(method: Method) -> np.ndarray:
    """Return each label's index in `KINDS`."""

    def make() -> np.ndarray:
        kinds = np.where(method.label_counts_ > 0, KINDS.index("head"), KINDS.index("unseen"))
        kinds[method.tail_labels_] = KINDS.index("tail")
        return kinds.astype(np.int8)

    return method.cached("kinds", make)


def _features(method: Method, ranking: Ranking, overall: Ranking) -> PairFeatures:
    def scale(scores: np.ndarray) -> np.ndarray:
        return logit(scores.clip(MARGIN, 1 - MARGIN)) if ranking.probabilities else scores

    in_top_five = (ranking.labels == overall.labels.T[:TOP_FIVE, :, None]).any(axis=0)
    return PairFeatures(
        scale(ranking.scores),
        scale(overall.scores[:, :1]).repeat(in_top_five.shape[1], axis=1),
        method.cached("positives", lambda: method.label_counts_)[ranking.labels],
        kinds_of(method)[ranking.labels],
        in_top_five,
        ranking.scores > ranking.floor,
    )
