"""L1-regularised logistic regression by Newton steps, each found by coordinate descent.

This is the newGLMNET method of Yuan, Ho and Lin (JMLR 2012), which liblinear also uses. A tree has
thousands of tiny such problems, for which calling liblinear would take longer than solving them.
"""

from __future__ import annotations

from math import copysign, exp, log
from typing import NamedTuple

import numpy as np

from tailwise.utils.kernels import helper, inlined
from tailwise.utils.splitmix import below, random_bits

_SUFFICIENT_DECREASE, _MOST_HALVINGS, _LEAST_CURVATURE = 0.01, 20, 1e-12

#: A row's margin, its loss's first two derivatives, and the margin's change in a full step.
ROW = np.dtype([(name, "f8") for name in ("margin", "slope", "curvature", "change")], align=True)
#: A weight that may move in this step: the loss's derivatives, and where the step takes it.
COORDINATE = np.dtype(
    [("column", "u8"), ("slope", "f8"), ("curvature", "f8"), ("target", "f8")], align=True
)


class Regression(NamedTuple):
    """Minimise ‖w‖₁ + Σ costᵢ · log(1 + exp(−w · vᵢ)), where vᵢ is row i times its class, ±1."""

    #: The vᵢ, as the arrays of a CSC matrix, and (n_rows,).
    indptr: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    costs: np.ndarray
    #: Written: (n_columns,), (n_rows,) of `ROW`, and (n_columns,) of `COORDINATE`.
    weights: np.ndarray
    state: np.ndarray
    free: np.ndarray


@helper
def fit(
    problem: Regression,
    n_rows: int,
    n_columns: int,
    tolerance: float,
    most_steps: int,
    random: np.ndarray,
) -> None:
    """Stop when the summed violation has fallen to `tolerance` of its first value, or after
    `most_steps` steps of as many sweeps."""
    indptr, rows, values, _, weights, state, free = problem
    for column in range(n_columns):
        weights[column] = 0
    for at in range(n_rows):
        state[at].margin = state[at].change = 0
    loss, at_first, inner_tolerance, last_worst = _loss_at(problem, n_rows, 0.0), 0.0, 1.0, np.inf
    for step in range(most_steps):
        total, worst, n_free = 0.0, 0.0, 0
        for column in range(n_columns):
            slope, curvature = 0.0, _LEAST_CURVATURE
            for entry in range(indptr[column], indptr[column + 1]):
                row, value = state[rows[entry]], np.float64(values[entry])
                slope += value * row.slope
                curvature += value * value * row.curvature
            if weights[column] != 0 or not abs(slope) < 1 - last_worst / n_rows:
                each, n_free = free[n_free], n_free + 1
                each.column, each.target = column, weights[column]
                each.slope, each.curvature = slope, curvature
                violation = _violation(each.target, slope)
                total, worst = total + violation, max(worst, violation)
        if step == 0:
            at_first = total
        if total <= tolerance * at_first:
            return
        last_worst, enough = worst, inner_tolerance * at_first
        if _find_step(problem, n_rows, n_free, enough, most_steps, random) == 1:
            inner_tolerance /= 4
        has_moved, loss = _take_step(problem, n_rows, n_free, loss)
        if not has_moved:
            return


@inlined
def _violation(weight: float, slope: float) -> float:
    """How far a weight is from optimal: the least size of a subgradient of the objective."""
    return abs(slope + copysign(1.0, weight)) if weight != 0 else max(abs(slope) - 1, 0.0)


@helper
def _loss_at(problem: Regression, n_rows: int, share: float) -> float:
    """The loss after a share of the step. The rows' derivatives are set for that point."""
    loss = 0.0
    for at in range(n_rows):
        row, cost = problem.state[at], problem.costs[at]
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
    n_rows: int,
    n_free: int,
    enough: float,
    most_sweeps: int,
    random: np.ndarray,
) -> int:
    """Minimise the quadratic model plus the L1 term. Returns the number of sweeps that it took."""
    indptr, rows, values, _, _, state, free = problem
    n_active, last_worst = n_free, np.inf
    for sweep in range(1, most_sweeps + 1):
        for last in range(n_active - 1, 0, -1):
            _swap(free, last, below(random_bits(random), last + 1))
        total, worst, settled_below, at = 0.0, 0.0, 1 - last_worst / n_rows, 0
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
        if total <= enough and n_active == n_free:
            return sweep
        # If the active weights are good enough, confirm it on those that were set aside.
        last_worst, n_active = (np.inf, n_free) if total <= enough else (worst, n_active)
    return most_sweeps + 1


@inlined
def _take_step(problem: Regression, n_rows: int, n_free: int, loss: float) -> tuple[bool, float]:
    """Go as far along the step as lowers the objective enough. Returns whether any distance does,
    and the loss there."""
    weights, free, promised = problem.weights, problem.free, 0.0
    for at in range(n_free):
        each, weight = free[at], weights[free[at].column]
        promised += each.slope * (each.target - weight) + abs(each.target) - abs(weight)
    share = 1.0
    for _ in range(_MOST_HALVINGS):
        new_loss = _loss_at(problem, n_rows, share)
        rise = new_loss - loss
        for at in range(n_free):
            weight = weights[free[at].column]
            rise += abs(weight + share * (free[at].target - weight)) - abs(weight)
        if rise <= _SUFFICIENT_DECREASE * share * promised:
            for at in range(n_free):
                weights[free[at].column] += share * (free[at].target - weights[free[at].column])
            for at in range(n_rows):
                row = problem.state[at]
                row.margin, row.change = row.margin + share * row.change, 0
            return True, new_loss
        share /= 2
    return False, loss
