"""Intervals and paired tests. A test's interval excludes zero exactly when it is significant.

Results on rare labels rest on a handful of hits, where the usual mean ± 2 standard errors is
too narrow and can reach below zero. Everything here stays sound down to no hit at all.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

#: The level of every test. Intervals cover 1 - ALPHA.
ALPHA = 0.05

_Z = 1.959963984540054


class Estimate(NamedTuple):
    """A value with its 95% interval, in percent. An undefined one is None, and `note` says why."""

    percent: float | None
    low: float | None = None
    high: float | None = None
    note: str = ""


class Difference(NamedTuple):
    """A mean difference, its interval, and the two-sided p-value against no difference."""

    mean: float
    low: float
    high: float
    p: float


def estimate_ratio(
    gained: np.ndarray, possible: np.ndarray, bound: float = 1.0, parts: int = 1
) -> Estimate:
    """The ratio of two sums over independent units, known to lie between 0 and `bound`.

    The interval is Wilson's, for the number of coin tosses that would have the same variance.
    For a mean of zeros and ones it is Wilson's interval exactly. A unit gains in `parts` steps,
    as a row does in P@k.
    """
    total = float(possible.sum())
    ratio = float(gained.sum()) / total
    share = min(ratio / bound, 1.0)
    # What one toss is worth. One imagined large hit guards against having seen only small ones.
    toss = step = float(possible.max()) / parts
    if share < 1 - 1e-9:
        squares = float(np.square(gained - ratio * possible).sum()) / bound**2
        toss = (squares / (1 - share) + step**2) / (share * total + step)
    low, high = (float(wilson(share, total / toss, z)) for z in (-_Z, _Z))
    low, high = max(0.0, low) * bound, min(1.0, high) * bound
    return Estimate(100 * ratio, 100 * min(low, ratio), 100 * max(high, ratio))


def wilson(share: np.ndarray | float, size: np.ndarray | float, z: float) -> np.ndarray:
    """The end of Wilson's interval at `z` standard errors, which are negative for the lower."""
    spread = z * np.sqrt(share * (1 - share) / size + (z / size) ** 2 / 4)
    return np.asarray((share + z**2 / (2 * size) + spread) / (1 + z**2 / size))


def worth_of_a_hit(percent: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The points that one toss is worth, read back from `estimate_ratio`'s interval for a share."""
    ends = low * high + (100 - low) * (100 - high)
    return np.asarray(100 / _Z**2 * ((percent**2 + (100 - percent) ** 2) / ends - 1))


def paired_test(first: np.ndarray, second: np.ndarray, level: float = ALPHA) -> Difference:
    """Compare two methods by their values on the same rows; see `sum_test`."""
    return sum_test([first, -second], level)


def sum_test(terms: Sequence[np.ndarray], level: float = ALPHA) -> Difference:
    """Test whether terms cancel on average. Each is rows, or seeds × rows, in percent.

    This is the score test for wins less losses, and the interval holds every value that it does
    not reject at `level`. On rare hits they are McNemar's test and Tango's interval, but for one
    imagined win and one loss, which keep both sound when few rows differ.
    """
    terms = [np.atleast_2d(term) for term in terms]
    return _score_test(terms, _mean_hit(terms), level)


def partly_paired_test(
    first: np.ndarray, second: np.ndarray, shared: np.ndarray, level: float = ALPHA
) -> Difference:
    """Compare the means of two methods, each seeds × rows, whose rows are not all the same.

    `shared` has two lines: the places in `first` and in `second` of the rows that both have. Those
    are paired, and the others count as independent. If all are shared, this is `paired_test`. If
    none is, it is the pooled score test for two proportions, with an imagined win and loss.
    """
    sizes, n_shared = (first.shape[1], second.shape[1]), shared.shape[1]
    if sizes == (n_shared, n_shared):
        return paired_test(first[:, shared[0]], second[:, shared[1]], level)
    rows = sum(sizes) - n_shared
    places = np.full(sizes[1], -1)
    places[shared[1]] = shared[0]
    places[places < 0] = np.arange(sizes[0], rows)
    # A row that one side lacks gets the pooled mean there, which is neither a win nor a loss.
    pooled = np.average([first.mean(), second.mean()], weights=sizes)
    terms = np.zeros((len(first), rows)), np.zeros((len(second), rows))
    terms[0][:, : sizes[0]] = (first - pooled) * rows / sizes[0]
    terms[1][:, places] = (pooled - second) * rows / sizes[1]
    return _score_test(terms, _mean_hit([first, second]) * rows / min(sizes), level)


def _mean_hit(terms: Sequence[np.ndarray]) -> float:
    hits = sum(np.count_nonzero(term) for term in terms)
    return sum(float(np.abs(term).sum()) for term in terms) / hits if hits else 100.0


def _score_test(terms: Sequence[np.ndarray], hit: float, level: float) -> Difference:
    """`sum_test` for terms of seeds × rows, where the imagined win and loss have the size `hit`."""
    from scipy import optimize, special

    differences = np.sum([term.mean(axis=0) for term in terms], axis=0)
    total, rows = float(differences.sum()), len(differences)
    squares = float(differences @ differences) + 2 * hit**2
    # What one win is worth, if wins and losses of one size are to give these sums.
    win = squares / (float(np.abs(differences).sum()) + 2 * hit)
    # A seed can help or harm many rows at once. A few seeds give only a rough idea of how much,
    # which Satterthwaite's degrees of freedom allow for.
    totals = [term.sum(axis=1) for term in terms if len(term) > 1]
    luck = [(float(each.var(ddof=1)) / len(each), len(each) - 1) for each in totals]
    seeds, doubt = sum(x for x, _ in luck), sum(x**2 / freedom for x, freedom in luck)
    freedom = (squares + seeds) ** 2 / doubt if doubt else math.inf

    def score(truth: float) -> float:
        """How many standard errors the total lies above a supposed true one."""
        shift = math.sqrt(squares**2 / 4 + win**2 * truth * (truth - total))
        return (total - truth) / math.sqrt(squares / 2 + shift + seeds)

    limit = -float(special.stdtrit(freedom, level / 2))
    reach = 2 * (limit**2 * win + limit * math.sqrt(squares + seeds + win * abs(total)))
    low = optimize.brentq(lambda truth: score(truth) - limit, total - reach, total)
    high = optimize.brentq(lambda truth: score(truth) + limit, total, total + reach)
    p = 2 * float(special.stdtr(freedom, -abs(score(0))))
    return Difference(total / rows, low / rows, high / rows, p)


def resplit_test(differences: np.ndarray, test_to_train: float, level: float = ALPHA) -> Difference:
    """Compare two methods by their differences on two or more random splits of the same rows.

    Such splits overlap, so a plain t-test finds too much. This is Nadeau and Bengio's corrected
    one; `test_to_train` is the number of test rows over the number of training rows.
    """
    from scipy import special

    count, mean = len(differences), float(differences.mean())
    error = math.sqrt(float(differences.var(ddof=1)) * (1 / count + test_to_train))
    if error < 1e-12:  # Without any spread, only the signs are evidence.
        p = 1.0 if abs(mean) < 1e-12 else 2.0 ** (1 - count)
        half = 0.0 if p < level else abs(mean)
    else:
        p = 2 * float(special.stdtr(count - 1, -abs(mean) / error))
        half = -float(special.stdtrit(count - 1, level / 2)) * error
    return Difference(mean, mean - half, mean + half, p)
