"""Measure how far a family of propensity curves is from random ratings, with an interval.

If a share s of the users chose and liked an item with propensity p, then a share s / p like it. So
a curve predicts how often an item is liked when it is drawn at random. This module compares that
prediction with the random ratings. It needs no direct estimate of p, no smoothing and no controlled
propensity, and it uses every rating once, so repeats would add no evidence.

Shuffling the items of the random ratings is not a valid null case. It makes all items equally
liked, so that the propensity is proportional to the count, which is steeper than JPV can be.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from tailwise._jpv import USUAL_A, USUAL_B, jpv
from tailwise.data.ratings import LIKED, Ratings
from tailwise.metrics.uncertainty import ALPHA
from tailwise.propensity.models import SMALLEST

GROUPS = 4

#: Takes counts and the number of rows, and gives the propensities of every curve: curves × counts.
Family = Callable[[np.ndarray, int], np.ndarray]


class Misfit(NamedTuple):
    """The factor by which a family's best curve misses its worst group. 1 is a perfect fit."""

    factor: float
    #: The 95% interval.
    low: float
    high: float
    #: The share of likes that this curve predicts in each group.
    predicted: np.ndarray


def usual_jpv(counts: np.ndarray, n_rows: int) -> np.ndarray:
    return jpv(counts, n_rows, USUAL_A, USUAL_B)[None]


def any_jpv(counts: np.ndarray, n_rows: int) -> np.ndarray:
    """Return JPV's curves on a fine grid of the constants that `JPV` and `FittedJPV` allow."""
    slopes = np.sinh(np.linspace(-1, 1, 321) * np.arcsinh(5 / 0.2)) * 0.2
    a: Any = slopes[:, None, None]
    b: Any = np.geomspace(0.01, 1e4, 19)[:, None]
    curves = np.vstack([jpv(counts, n_rows, a[slopes >= 0], b), jpv(counts + 1, n_rows, a, b - 1)])
    grid = np.maximum(curves.reshape(-1, len(counts)), SMALLEST)
    return np.vstack([usual_jpv(counts, n_rows), grid])


def any_power_law(counts: np.ndarray, n_rows: int) -> np.ndarray:
    """Return power laws on a fine grid of exponents and of propensities at the median count."""
    relative = (counts + 1) / np.median(counts + 1)
    levels = np.geomspace(SMALLEST, 1, 100)[:, None]
    curves = [levels * relative**gamma for gamma in np.linspace(0, 2, 41)]
    return np.clip(np.vstack(curves), SMALLEST, 1)


class Likes:
    """The items in groups of rising count, with the share of likes in each group's random ratings.

    The 95% intervals of the shares are simultaneous.
    """

    def __init__(self, ratings: Ratings) -> None:
        self._rows, n_items = ratings.chosen.shape
        counts = np.bincount((ratings.chosen >= LIKED).indices, minlength=n_items)
        asked = sparse.coo_array(ratings.random)
        users, items, liked = asked.row, asked.col, asked.data >= LIKED
        edges = np.quantile(counts[items], np.arange(1, GROUPS) / GROUPS)
        group = np.searchsorted(edges, counts[items])
        members = [group == each for each in np.unique(group)]

        level = ALPHA / len(members)
        shares = [_share(liked[x], users[x], items[x], level) for x in members]
        self.share, self.low, self.high = np.array(shares).T
        self.mean_counts = np.array([counts[items[x]].mean() for x in members])

        self._counts, place = np.unique(counts, return_inverse=True)
        #: Groups × distinct counts: the share of a group's ratings that are of such items.
        self._parts = np.array(
            [np.bincount(place[items[x]], minlength=len(self._counts)) / x.sum() for x in members]
        )
        self._means, self._posterior = expected_counts(self._counts, np.bincount(place))

    def misfit(self, family: Family, any_scale: bool = False) -> Misfit:
        """Return the misfit of the family's best curve. With `any_scale`, curves may be rescaled.

        Small counts are noisy, so each curve is evaluated both at the observed counts and at the
        denoised ones of `expected_counts`. The interval allows for any value between the two.
        """
        # 2 × curves × groups: the predicted share of likes, at the observed and denoised counts.
        predictions = np.array(
            [
                self._relevant(family, self._counts) @ self._parts.T,
                self._relevant(family, self._means) @ (self._parts @ self._posterior).T,
            ]
        )
        least, most = _log(predictions.min(axis=0)), _log(predictions.max(axis=0))

        def worst(too_many: np.ndarray, too_few: np.ndarray) -> np.ndarray:
            over, under = too_many.max(axis=1), too_few.max(axis=1)
            return np.exp(np.maximum((over + under) / 2 if any_scale else np.fmax(over, under), 0))

        errors = _log(predictions[1]) - _log(self.share)
        factors = worst(errors, -errors)
        best = int(factors.argmin())
        shift = (errors[best].max() + errors[best].min()) / 2 if any_scale else 0
        return Misfit(
            float(factors[best]),
            float(worst(least - _log(self.high), _log(self.low) - most).min()),
            float(worst(most - _log(self.low), _log(self.high) - least).min()),
            predictions[1, best] / np.exp(shift),
        )

    def _relevant(self, family: Family, counts: np.ndarray) -> np.ndarray:
        """Curves × counts: the share of rows to which an item with that count is relevant."""
        return np.asarray(counts / self._rows / family(counts, self._rows))


def expected_counts(counts: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A grid of Poisson means, and the posterior of each count's mean, as counts × means.

    `items[i]` items have `counts[i]`. The prior is estimated by maximum likelihood (empirical
    Bayes): an item that was never seen need not be one that nobody likes.
    """
    means = np.geomspace(0.05, counts.max() + 1, 150)
    logs = counts[:, None] * np.log(means) - means
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True))
    prior = np.ones(len(means))
    for _ in range(100):  # Expectation maximisation.
        prior *= (items / (likelihoods @ prior)) @ likelihoods / items.sum()
    joint = likelihoods * prior
    return means, joint / joint.sum(axis=1, keepdims=True)


def _share(
    liked: np.ndarray, users: np.ndarray, items: np.ndarray, level: float
) -> tuple[float, float, float]:
    """The share of likes, and Clopper and Pearson's interval at the effective sample size.

    The arrays have an entry for each rating. The variance is clustered by user and by item.
    """
    share = float(liked.mean())
    errors = liked - share
    independent = np.square(errors).sum()
    clustered = sum(np.square(np.bincount(x, errors)).sum() for x in (users, items)) - independent
    effective_size = len(liked) * (independent / clustered if clustered > independent else 1)
    likes, dislikes = share * effective_size, (1 - share) * effective_size
    low = special.betaincinv(likes, dislikes + 1, level / 2) if likes else 0.0
    high = special.betaincinv(likes + 1, dislikes, 1 - level / 2) if dislikes else 1.0
    return share, float(low), float(high)


def _log(shares: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(np.maximum(shares, 1e-9)))
