"""Confidence intervals and paired tests. An interval excludes zero exactly if its test rejects.

Results on rare labels rest on a handful of hits, where the usual mean ± 2 standard errors is too
narrow and can reach below zero. The methods here stay valid even when there is no hit at all.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

#: The significance level of every test. Intervals cover 1 - ALPHA.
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

    def within(self, largest: float) -> Difference:
        """Cut the interval at the largest possible difference, which it can pass with few rows."""
        return self._replace(low=max(self.low, -largest), high=min(self.high, largest))


def estimate_ratio(
    gained: np.ndarray, possible: np.ndarray, bound: float = 1.0, parts: int = 1
) -> Estimate:
    """Return `gained.sum() / possible.sum()` in percent, with its 95% interval.

    The arrays have an element for each independent unit, such as a row, and the ratio is known to
    lie between 0 and `bound`. A unit can gain in `parts` equal steps, as a row does in P@k.

    The interval is Wilson's at the effective sample size: the number of Bernoulli trials that would
    give the same variance. For a mean of zeros and ones it is exactly Wilson's interval.
    """
    total = float(possible.sum())
    ratio = float(gained.sum()) / total
    share = min(ratio / bound, 1.0)
    # The effective sample size is total / trial_weight. One pseudo-count at the largest weight
    # keeps the interval from being too narrow when only small weights were seen.
    trial_weight = step = float(possible.max()) / parts
    if share < 1 - 1e-9:
        squares = float(np.square(gained - ratio * possible).sum()) / bound**2
        trial_weight = (squares / (1 - share) + step**2) / (share * total + step)
    low, high = (float(wilson(share, total / trial_weight, z)) for z in (-_Z, _Z))
    low, high = max(0.0, low) * bound, min(1.0, high) * bound
    return Estimate(100 * ratio, 100 * min(low, ratio), 100 * max(high, ratio))


def wilson(share: np.ndarray | float, size: np.ndarray | float, z: float) -> np.ndarray:
    """Return one end of Wilson's score interval: the lower for a negative `z`, else the upper."""
    spread = z * np.sqrt(share * (1 - share) / size + (z / size) ** 2 / 4)
    return np.asarray((share + z**2 / (2 * size) + spread) / (1 + z**2 / size))


def worth_of_a_hit(percent: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return 100 over the effective sample size, recovered from an `estimate_ratio` interval.

    This is how many percentage points one more hit would add.
    """
    ends = low * high + (100 - low) * (100 - high)
    return np.asarray(100 / _Z**2 * ((percent**2 + (100 - percent) ** 2) / ends - 1))


def paired_test(first: np.ndarray, second: np.ndarray, level: float = ALPHA) -> Difference:
    """Compare two methods by their values on the same rows; see `sum_test`."""
    return sum_test([first, -second], level)


def sum_test(terms: Sequence[np.ndarray], level: float = ALPHA) -> Difference:
    """Test whether the sum of the terms has a mean of zero.

    Each term is in percent, with the shape (rows,) or (seeds, rows). This is a score test, and the
    interval holds every value that it does not reject at the significance `level`. For hits of 0
    and 1 they are McNemar's test and Tango's interval, with one pseudo-count added to the wins and
    one to the losses, which keeps both valid when few rows differ.
    """
    terms = [np.atleast_2d(term) for term in terms]
    return _score_test(terms, _mean_hit(terms), level)


def partly_paired_test(
    first: np.ndarray, second: np.ndarray, shared: np.ndarray, level: float = ALPHA
) -> Difference:
    """Compare the means of two methods, each seeds × rows, that share only some of their rows.

    `shared` is 2 × shared rows, and holds their indices in `first` and in `second`. Those rows are
    paired, and the others count as independent. If all are shared, this is `paired_test`. If none
    is, it is the pooled score test for two proportions, with the same pseudo-counts.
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
    """Return the mean size of the non-zero values, which is the size of a pseudo-count."""
    hits = sum(np.count_nonzero(term) for term in terms)
    return sum(float(np.abs(term).sum()) for term in terms) / hits if hits else 100.0


def _score_test(terms: Sequence[np.ndarray], hit: float, level: float) -> Difference:
    """Run `sum_test` on terms of seeds × rows, with pseudo-counts of the size `hit`."""
    from scipy import optimize, special

    differences = np.sum([term.mean(axis=0) for term in terms], axis=0)
    total, rows = float(differences.sum()), len(differences)
    squares = float(differences @ differences) + 2 * hit**2
    # Model the differences as wins and losses of one size, chosen to give the same sums.
    win = squares / (float(np.abs(differences).sum()) + 2 * hit)
    # A seed can help or harm many rows at once, so the variance between seeds is added. Few seeds
    # estimate it only roughly, which Satterthwaite's degrees of freedom allow for.
    totals = [term.sum(axis=1) for term in terms if len(term) > 1]
    variances = [(float(each.var(ddof=1)) / len(each), len(each) - 1) for each in totals]
    seed_variance = sum(variance for variance, _ in variances)
    denominator = sum(variance**2 / freedom for variance, freedom in variances)
    freedom = (squares + seed_variance) ** 2 / denominator if denominator else math.inf

    def score(truth: float) -> float:
        """Return the z statistic under the hypothesis that the true total is `truth`."""
        shift = math.sqrt(squares**2 / 4 + win**2 * truth * (truth - total))
        return (total - truth) / math.sqrt(squares / 2 + shift + seed_variance)

    limit = -float(special.stdtrit(freedom, level / 2))
    bracket = 2 * (limit**2 * win + limit * math.sqrt(squares + seed_variance + win * abs(total)))
    low = optimize.brentq(lambda truth: score(truth) - limit, total - bracket, total)
    high = optimize.brentq(lambda truth: score(truth) + limit, total, total + bracket)
    p = 2 * float(special.stdtr(freedom, -abs(score(0))))
    return Difference(total / rows, low / rows, high / rows, p)


def resplit_test(differences: np.ndarray, test_to_train: float, level: float = ALPHA) -> Difference:
    """Compare two methods by their differences on two or more random splits of the same rows.

    Such splits overlap, so a plain t-test rejects too often. This is Nadeau and Bengio's corrected
    t-test. `test_to_train` is the number of test rows divided by the number of training rows.
    """
    from scipy import special

    count, mean = len(differences), float(differences.mean())
    error = math.sqrt(float(differences.var(ddof=1)) * (1 / count + test_to_train))
    if error < 1e-12:  # The t statistic is undefined, so use the sign test.
        p = 1.0 if abs(mean) < 1e-12 else 2.0 ** (1 - count)
        half = 0.0 if p < level else abs(mean)
    else:
        p = 2 * float(special.stdtr(count - 1, -abs(mean) / error))
        half = -float(special.stdtrit(count - 1, level / 2)) * error
    return Difference(mean, mean - half, mean + half, p)
