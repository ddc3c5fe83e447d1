"""Synthetic ratings whose propensities follow a given curve of the items' counts."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise._jpv import jpv
from tailwise.data.ratings import Ratings

#: Takes the items' counts and the number of users, and gives the items' propensities.
Curve = Callable[[np.ndarray, int], np.ndarray]


class Survey(NamedTuple):
    users: int
    #: So many of the users each rate so many random items.
    asked_users: int
    asked_items: int
    #: Each item's count of self-selected likes.
    counts: np.ndarray


def _long_tail(items: int, mean: float, spread: float) -> np.ndarray:
    counts = np.random.default_rng(0).lognormal(0, spread, items)
    return np.asarray(np.round(counts * mean / counts.mean()))


COAT_SIZE = Survey(290, 290, 16, _long_tail(300, 6.35, 0.85))
YAHOO_SIZE = Survey(15_400, 5400, 10, _long_tail(1000, 125, 1.1))


def jpv_with(a: float, b: float, times: float = 1.0) -> Curve:
    """A negative b is taken as `FittedJPV` takes it, with one added to the counts."""
    return lambda counts, users: times * jpv(counts + (b < 0), users, a, b)


def power_law(gamma: float, at_mean: float = 0.12) -> Curve:
    return lambda counts, _: np.minimum(at_mean * ((counts + 1) / (counts.mean() + 1)) ** gamma, 1)


def draw(
    rng: np.random.Generator, survey: Survey, curve: Curve, redrawn: bool = True, scatter: float = 0
) -> Ratings:
    """The survey's counts are the means of Poisson counts if `redrawn`, and else are kept.

    Items `scatter` about the curve, by a log-normal factor with mean 1. Half of the users like
    three times as many items as the others. A count is cut where the curve would have them like
    its item more than always.
    """
    shape = users, items = survey.users, len(survey.counts)
    possible = survey.counts / users / curve(survey.counts, users) <= 2 / 3
    means = np.minimum(survey.counts, survey.counts[possible].max())
    liking = means / users / curve(means, users)
    liking *= rng.lognormal(-(scatter**2) / 2, scatter, items)
    counts = rng.poisson(means) if redrawn else means.astype(int)
    starts = np.append(0, np.cumsum(counts))
    who = np.arange(starts[-1]) - np.repeat(starts[:-1], counts)
    chosen = sparse.csc_array((np.full(len(who), 5.0), who, starts), shape)

    # Each user's items are evenly spaced from a random start, so that none comes twice.
    asked = np.arange(survey.asked_items) * (items // survey.asked_items)
    asked = rng.permutation(items)[
        (asked + rng.integers(items, size=(survey.asked_users, 1))) % items
    ]
    liked = rng.random(asked.shape) < liking[asked] * rng.choice([0.5, 1.5], (len(asked), 1))
    cells = np.repeat(np.arange(len(asked)), survey.asked_items), asked.ravel()
    return Ratings(chosen.tocsr(), sparse.csr_array((1.0 + 4 * liked.ravel(), cells), shape))
