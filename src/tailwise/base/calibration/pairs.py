"""A ranking, with what the probability of each of its pairs of a row and a label depends on."""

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
#: A row's *leaders* are so many of its best labels, among all that the method scores.
LEADERS = 5
#: No probability is closer than this to 0 or to 1.
MARGIN = 1e-7


class Pairs(NamedTuple):
    """Arrays of one shape, with an element for each pair."""

    #: The method's score, as a logit if it is a probability; and that of the row's best label.
    score: np.ndarray
    best: np.ndarray
    #: The label's training rows, and its place in `KINDS`.
    positives: np.ndarray
    kind: np.ndarray
    #: Whether the label is one of the row's leaders, and whether the method scored it at all.
    leads: np.ndarray
    scored: np.ndarray

    def take(self, chosen: np.ndarray) -> Pairs:
        return Pairs(*(each[chosen] for each in self))

    @classmethod
    def joined(cls, pieces: Sequence[Pairs]) -> Pairs:
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


def ranked_pairs(
    method: Method,
    rows: Batch,
    sets: Mapping[str, Labels],
    k: int,
    with_unseen: Collection[str],
) -> dict[str, tuple[Ranking, Pairs]]:
    """The method's own ranking of each label set, at least as deep as the leaders go."""
    default = next((name for name, labels in sets.items() if labels is None), "")
    with_unseen = {*with_unseen, default} if with_unseen else ()
    rankings = rank(method, rows, {**sets, default: None}, max(k, LEADERS), with_unseen)
    leaders = rankings[default]
    return {name: (rankings[name], _pairs(method, rankings[name], leaders)) for name in sets}


def kinds_of(method: Method) -> np.ndarray:
    """Each label's place in `KINDS`."""

    def make() -> np.ndarray:
        kinds = np.where(method.label_counts_ > 0, KINDS.index("head"), KINDS.index("unseen"))
        kinds[method.tail_labels_] = KINDS.index("tail")
        return kinds.astype(np.int8)

    return method.cached("kinds", make)


def _pairs(method: Method, ranking: Ranking, leaders: Ranking) -> Pairs:
    def scale(scores: np.ndarray) -> np.ndarray:
        return logit(scores.clip(MARGIN, 1 - MARGIN)) if ranking.probabilities else scores

    leads = (ranking.labels == leaders.labels.T[:LEADERS, :, None]).any(axis=0)
    return Pairs(
        scale(ranking.scores),
        scale(leaders.scores[:, :1]).repeat(leads.shape[1], axis=1),
        method.cached("positives", lambda: method.label_counts_)[ranking.labels],
        kinds_of(method)[ranking.labels],
        leads,
        ranking.scores > ranking.floor,
    )
