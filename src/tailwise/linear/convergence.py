"""What sweeps and working sets share: the stopping test, the damped bias and momentum."""

from __future__ import annotations

import numpy as np

from tailwise.linear.workspace import Record
from tailwise.utils.kernels import helper, inlined
from tailwise.utils.lanes import Lanes, load, store, where
from tailwise.utils.splitmix import INCREMENT, below

#: Most labels are solved in so many passes. The others then get momentum.
PLAIN_PASSES = 4
#: A dual's step agrees with the momentum if step · (last move + credit · step) is positive. Part
#: of the last move was noise from the row order, which the next pass always undoes. The credit
#: keeps that noise from restarting the momentum of a slow label.
CREDIT = 0.3


@inlined
def has_converged(label: Record, tolerance: float, spread: float, dual_sum: float) -> bool:
    """Apply liblinear's test to the `spread` of the projected gradients, and test the bias.

    The gap between the bias and the value that the duals imply may cost at most a share tolerance²
    / 2 of the objective, which is half the sum of the duals. A NaN passes both tests, and
    `Problem.solve` reports it.
    """
    gap = (label.signed_sum - label.bias) / tolerance
    return not (spread > tolerance or gap * gap > 0.5 * dual_sum)


@inlined
def recentre(label: Record, bias_rate: float) -> None:
    """Move the centre of the bias's proximal term, after a pass.

    The bias couples all rows, which slows coordinate descent. So a proximal term holds it near its
    last value, and it follows each step only by the share `bias_rate`.
    """
    label.bias += bias_rate * (label.signed_sum - label.bias)


@inlined
def reset_momentum(label: Record) -> None:
    label.streak, label.longest_streak, label.least_residual = -1, 1000, np.inf


@helper
def next_momentum(label: Record) -> float:
    """Return the momentum factor of the next pass, and apply it to the label's bias.

    This is Nesterov's momentum with adaptive restarts. The factor grows over a `streak` of passes,
    and restarts when the last pass's `agreement` with the momentum was negative. Where many rows
    are alike, momentum can amplify the noise of the row order instead. The `residual`, a weighted
    sum of the squared gradients, then grows or stalls, and each time it does, the longest streak
    allowed is shortened.
    """
    unstable = label.residual > 2.5 * label.least_residual
    if unstable:
        label.longest_streak = max(label.streak, 0) // 2
    streak = label.streak + 1 if label.agreement >= 0 and not unstable else 0
    label.least_residual = min(label.residual, 0.99 * label.least_residual) if streak else np.inf
    label.streak = min(streak, label.longest_streak)
    share = label.streak / (label.streak + 1)
    bias, signed_sum = label.bias, label.signed_sum
    label.bias += share * (bias - label.last_bias)
    label.signed_sum += share * (signed_sum - label.last_signed_sum)
    label.last_bias, label.last_signed_sum = bias, signed_sum
    return float(share)


@inlined
def extrapolate(values: np.ndarray, last: np.ndarray, momentum: Lanes, n_vectors: int) -> None:
    """`values += momentum * (values - last)`, and `last` gets the values that they had."""
    for at in range(n_vectors):
        value = load(values, at)
        moved = value + momentum * (value - load(last, at))
        store(last, at, value)
        store(values, at, where(momentum > 0, moved, value))


@helper
def shuffle(order: np.ndarray, count: int, seed: int) -> None:
    """Write the numbers below `count` in a random order, by Knuth's congruential generator."""
    state = np.uint64(seed) * INCREMENT
    for at in range(count):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = np.uint64(below(state, at + 1))
        order[at] = order[other]
        order[other] = at
