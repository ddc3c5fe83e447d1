"""L1-regularised logistic regression by Newton steps, each found by coordinate descent.

This is the newGLMNET method of Yuan, Ho and Lin (JMLR 2012), which liblinear also uses. A tree has
thousands of tiny such problems, for which calling liblinear would take longer than solving them.
"""

from __future__ import annotations

from math import copysign, exp, log
from typing import NamedTuple

import numpy as np

from tailwise.utils.kernels import helper, inlined, kernel
from tailwise.utils.splitmix import below, random_bits

_SUFFICIENT_DECREASE, _MOST_HALVINGS, _LEAST_CURVATURE = 0.01, 20, 1e-12

#: A row's margin, its loss's first two derivatives, and the margin's change in a full step.
_ROW = np.dtype([(name, "f8") for name in ("margin", "slope", "curvature", "change")], align=True)
#: A weight that may move in this step: the loss's derivatives, and its value after a full step.
_COORDINATE = np.dtype(
    [("column", "u8"), ("slope", "f8"), ("curvature", "f8"), ("target", "f8")], align=True
)


class Regression(NamedTuple):
    """The problem min ‖w‖₁ + Σ costᵢ · log(1 + exp(−w · vᵢ)), where vᵢ is row i times its class.

    The first three fields are the arrays of a CSC matrix with the rows vᵢ. A class is 1 or −1.
    """

    indptr: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    costs: np.ndarray


@kernel
def fit(problem: Regression, tolerance: float, most_steps: int, random: np.ndarray) -> np.ndarray:
    """Return the weights, (n_columns,).

    It stops when the summed violation of optimality has fallen to `tolerance` times its first
    value, or after `most_steps` Newton steps, each of at most as many sweeps.
    """
    indptr, rows, values, costs = problem
    weights, state = np.zeros(len(indptr) - 1), np.zeros(len(costs), _ROW)
    free = np.zeros(len(weights), _COORDINATE)
    loss, at_first, inner_tolerance, last_worst = _loss_at(costs, state, 0.0), 0.0, 1.0, np.inf
    for step in range(most_steps):
        total, worst, n_free = 0.0, 0.0, 0
        for column in range(len(weights)):
            slope, curvature = 0.0, _LEAST_CURVATURE
            for entry in range(indptr[column], indptr[column + 1]):
                row, value = state[rows[entry]], np.float64(values[entry])
                slope += value * row.slope
                curvature += value * value * row.curvature
            if weights[column] != 0 or not abs(slope) < 1 - last_worst / len(state):
                each, n_free = free[n_free], n_free + 1
                each.column, each.target = column, weights[column]
                each.slope, each.curvature = slope, curvature
                violation = _violation(each.target, slope)
                total, worst = total + violation, max(worst, violation)
        if step == 0:
            at_first = total
        if total <= tolerance * at_first:
            break
        last_worst, enough = worst, inner_tolerance * at_first
        if _find_step(problem, state, free[:n_free], enough, most_steps, random) == 1:
            inner_tolerance /= 4
        has_moved, loss = _line_search(costs, state, free[:n_free], weights, loss)
        if not has_moved:
            break
    return weights


@inlined
def _violation(weight: float, slope: float) -> float:
    """How far a weight is from optimal: the least size of a subgradient of the objective."""
    return abs(slope + copysign(1.0, weight)) if weight != 0 else max(abs(slope) - 1, 0.0)


@helper
def _loss_at(costs: np.ndarray, state: np.ndarray, share: float) -> float:
    """Return the loss after a share of the step, and set the rows' derivatives for that point."""
    loss = 0.0
    for at in range(len(state)):
        row, cost = state[at], costs[at]
        margin = row.margin + share * row.change
        odds = exp(-abs(margin))
        likelier = 1 / (1 + odds)
        loss += cost * (log(1 + odds) + max(-margin, 0.0))
        row.slope = -cost * (likelier if margin < 0 else odds * likelier)
        row.curvature = cost * odds * likelier * likelier
    return loss


@inlined
def _swap(free: np.ndarray, first: int, second: int) -> None:
    a, b = free[np.uint64(first)], free[np.uint64(second)]
    a.column, b.column, a.target, b.target = b.column, a.column, b.target, a.target
    a.slope, b.slope, a.curvature, b.curvature = b.slope, a.slope, b.curvature, a.curvature


@inlined
def _find_step(
    problem: Regression,
    state: np.ndarray,
    free: np.ndarray,
    enough: float,
    most_sweeps: int,
    random: np.ndarray,
) -> int:
    """Minimise the quadratic model plus the L1 term, and return the number of sweeps."""
    indptr, rows, values, _ = problem
    n_active, last_worst = len(free), np.inf
    for sweep in range(1, most_sweeps + 1):
        for last in range(n_active - 1, 0, -1):
            _swap(free, last, below(random_bits(random), last + 1))
        total, worst, settled_below, at = 0.0, 0.0, 1 - last_worst / len(state), 0
        while at < n_active:
            each = free[at]
            slope, start, end = each.slope, indptr[each.column], indptr[each.column + 1]
            for entry in range(start, end):
                row = state[rows[entry]]
                slope += values[entry] * row.curvature * row.change
            if each.target == 0 and abs(slope) < settled_below:
                n_active -= 1
                _swap(free, at, n_active)
                continue
            at, violation = at + 1, _violation(each.target, slope)
            total, worst = total + violation, max(worst, violation)
            pull = each.target * each.curvature - slope
            target = (pull - copysign(1.0, pull)) / each.curvature if abs(pull) > 1 else 0.0
            move = target - each.target
            if abs(move) > 10:  # The model is not to be trusted where the loss is flat.
                move = copysign(10.0, move)
                target = each.target + move
            if move != 0:
                each.target = target
                for entry in range(start, end):
                    state[rows[entry]].change += move * values[entry]
        if total <= enough and n_active == len(free):
            return sweep
        # If the active weights are good enough, confirm it on those that were set aside.
        last_worst, n_active = (np.inf, len(free)) if total <= enough else (worst, n_active)
    return most_sweeps + 1


@inlined
def _line_search(
    costs: np.ndarray, state: np.ndarray, free: np.ndarray, weights: np.ndarray, loss: float
) -> tuple[bool, float]:
    """Halve the step until it lowers the objective enough, and then take it. Return whether any
    step did, and the new loss."""
    expected = 0.0
    for each in free:
        weight = weights[each.column]
        expected += each.slope * (each.target - weight) + abs(each.target) - abs(weight)
    share = 1.0
    for _ in range(_MOST_HALVINGS):
        new_loss = _loss_at(costs, state, share)
        rise = new_loss - loss
        for each in free:
            weight = weights[each.column]
            rise += abs(weight + share * (each.target - weight)) - abs(weight)
        if rise <= _SUFFICIENT_DECREASE * share * expected:
            for each in free:
                weights[each.column] += share * (each.target - weights[each.column])
            for row in state:
                row.margin, row.change = row.margin + share * row.change, 0
            return True, new_loss
        share /= 2
    return False, loss
