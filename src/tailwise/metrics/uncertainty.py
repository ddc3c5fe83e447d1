"""Intervals, paired tests and the correction for many tests.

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
_EXACT_UP_TO_ROWS = 200
# Divisible by 1 to 6, so that P@k averaged over a few seeds is mostly not rounded at all.
_GRID_STEPS = 60


class Estimate(NamedTuple):
    """A value with its 95% interval, in percent. An undefined one is None, and `note` says why."""

    percent: float | None
    low: float | None = None
    high: float | None = None
    note: str = ""


class Difference(NamedTuple):
    """A mean difference, its 95% interval, and the two-sided p-value against no difference."""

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
    tosses, spread = total / toss, share * (1 - share)
    pull = _Z**2 / tosses
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
    low, high = max(0.0, centre - half) * bound, min(1.0, centre + half) * bound
    return Estimate(100 * ratio, 100 * min(low, ratio), 100 * max(high, ratio))


def paired_test(first: np.ndarray, second: np.ndarray) -> Difference:
    """Compare two methods by their values on the same rows, each already averaged over seeds.

    The p-value is that of the sign-flip test. On hits and misses, this is McNemar's exact test.
    """
    differences = first - second
    mean = float(differences.mean())
    # One imagined win and one loss keep the interval open when few rows differ, or none.
    step = float(max(np.abs(first).max(), np.abs(second).max()))
    squares = float(np.square(differences - mean).sum()) + 2 * step**2
    half = _Z * math.sqrt(squares) / len(differences)
    differing = differences[np.abs(differences) > 1e-9 * step]
    return Difference(mean, mean - half, mean + half, _sign_flip_p(differing))


def _sign_flip_p(differences: np.ndarray) -> float:
    """The chance that random signs give a sum at least as far from zero as this one."""
    if differences.size == 0:
        return 1.0
    sizes = np.abs(differences)
    if differences.size > _EXACT_UP_TO_ROWS:
        distance = max(0.0, abs(differences.sum()) - sizes.min())  # Continuity correction.
        return math.erfc(distance / math.sqrt(2 * np.square(sizes).sum()))
    steps = np.maximum(1, np.rint(sizes / sizes.max() * _GRID_STEPS)).astype(np.int64)
    steps //= np.gcd.reduce(steps)
    won = int(steps[differences > 0].sum())
    # chances[s] is the chance that the rows given a plus sign sum to s, up to the nearer tail.
    chances = np.zeros(min(won, int(steps.sum()) - won) + 1)
    chances[0] = 1.0
    for step in steps:
        chances[step:] += chances[:-step].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def resplit_test(differences: np.ndarray, test_to_train: float) -> Difference:
    """Compare two methods by their differences on two or more random splits of the same rows.

    Such splits overlap, so a plain t-test finds too much. This is Nadeau and Bengio's corrected
    one; `test_to_train` is the number of test rows over the number of training rows.
    """
    from scipy import special

    count, mean = len(differences), float(differences.mean())
    error = math.sqrt(float(differences.var(ddof=1)) * (1 / count + test_to_train))
    if error < 1e-12:  # Without any spread, only the signs are evidence.
        return Difference(mean, mean, mean, 1.0 if mean == 0 else 2.0 ** (1 - count))
    half = float(special.stdtrit(count - 1, 1 - ALPHA / 2)) * error
    p = 2 * float(special.stdtr(count - 1, -abs(mean) / error))
    return Difference(mean, mean - half, mean + half, p)


def holm(p_values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values: the chance of any false finding among them all stays at ALPHA."""
    values = np.asarray(p_values, float)
    order = np.argsort(values, kind="stable")
    adjusted = np.empty_like(values)
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1.0)
