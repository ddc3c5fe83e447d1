"""Dual coordinate descent for a block of labels together: a sweep visits every row once.

The weights are stored features × lanes, so one entry of a row serves all labels with a few vector
operations. Nothing that a lane computes depends on another lane: all follow the same row orders,
and each stops by its own test.
"""

from __future__ import annotations

import numpy as np

from tailwise.linear import convergence
from tailwise.linear.sigmoid import LOGIT_LIMIT, sigmoid
from tailwise.linear.workspace import MAX_PASSES, Block, Training
from tailwise.utils import products
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined, kernel
from tailwise.utils.lanes import (
    LANES,
    Lanes,
    from_bits,
    get_lane,
    load,
    maximum,
    minimum,
    prefetch,
    store,
    to_bits,
    where,
    with_lane,
    zeros,
)

#: Rows are visited in runs of so many neighbours.
_RUN = 4
#: From this sweep on, steps get `convergence.CREDIT`.
_FIRST_CREDITED_SWEEP = 14


@kernel
def start_hinge(training: Training, block: Block, positives: Csr) -> None:
    """Start with a bias that puts all rows on the margin, and take one step for each positive, so
    that the negatives have gradients in the first sweep. `positives` is labels × rows."""
    X, bias_rate = training.X, training.bias_rate
    for lane in range(positives.n_rows):
        label, weights = block.labels[lane], block.weights[:, lane]
        label.bias = -1
        for at in range(positives.indptr[lane], positives.indptr[lane + 1]):
            row = positives.indices[at]
            slack = 1 - label.bias - products.row_times_vector(X, row, weights)
            curvature = training.squared_norms[row] + bias_rate + 0.5 / label.positive_cost
            dual = block.duals[row, lane] = max(0, slack / curvature)
            products.add_to_column(X, row, dual, block.weights, lane)
            label.signed_sum += dual
            label.bias += bias_rate * dual


@kernel
def sweep_hinge(training: Training, block: Block, active: int, sweep: int) -> int:
    """Run sweep number `sweep` for the `active` labels, and return those that need another.

    The loss is the squared hinge, for which each coordinate step is exact.
    """
    X, bias_rate, accelerated = training.X, training.bias_rate, sweep >= convergence.PLAIN_PASSES
    bias, positive_cost, momentum = _begin_sweep(training, block, active, sweep, accelerated)
    positive_ridge, negative_ridge = 0.5 / positive_cost, 0.5 / training.cost
    credit = convergence.CREDIT if sweep >= _FIRST_CREDITED_SWEEP else 0.0
    step_sum = highest = lowest = dual_sum = n_supports = agreement = residual = zeros(LANES)
    for turn in range(X.n_rows):
        row = block.order[turn]
        scores = _scores_in_turn(training, block, turn, accelerated) + bias
        has_dual, positives = block.has_dual[row], block.positives[row]
        visited = active & (to_bits(scores > -1) | has_dual | positives)
        if not visited:  # Many rows are negatives beyond the margin of every label.
            continue
        is_positive, is_held = from_bits(positives), from_bits(has_dual)
        ridge = where(is_positive, positive_ridge, negative_ridge)
        old = stored = where(is_held, load(block.duals, row), 0)
        if accelerated:  # The weights are extrapolated already, and each dual follows here.
            move = momentum * (stored - load(block.scratch_rows, row))
            old += where(is_held & (momentum > 0), move, 0)
            store(block.scratch_rows, row, stored)
        gradient = where(is_positive, scores, -scores) + (old * ridge - 1)
        gradient = where(from_bits(visited) & ((old != 0) | (gradient < 0)), gradient, 0)
        curvature = training.squared_norms[row] + np.float32(bias_rate) + ridge
        dual = maximum(old - gradient * (1 / curvature), 0)
        change = dual - old
        steps = where(is_positive, change, -change)
        store(block.duals, row, dual)
        products.add_outer_product(X, row, steps, block.weights)
        bias += bias_rate * steps

        step_sum, dual_sum = step_sum + steps, dual_sum + dual
        highest, lowest = maximum(highest, gradient), minimum(lowest, gradient)
        n_supports += where(dual > 0, 1, 0)
        held = to_bits(dual > 0)
        if accelerated:
            residual -= gradient * change
            agreement += change * (old - stored + credit * change)
            held |= to_bits(stored > 0)
        block.has_dual[row] = (has_dual & ~visited) | (held & visited)
    for lane in range(LANES):
        label = block.labels[lane]
        label.agreement, label.residual = get_lane(agreement, lane), get_lane(residual, lane)
        label.n_supports = get_lane(n_supports, lane)
    return _end_sweep(training, block, active, bias, step_sum, highest - lowest, dual_sum)


@kernel
def start_logistic(training: Training, block: Block, positives: Csr, duals: np.ndarray) -> None:
    """From a solution in which all rows are negatives, remove the `duals` of each label's
    `positives`, which are labels × rows."""
    for lane in range(positives.n_rows):
        label = block.labels[lane]
        for at in range(positives.indptr[lane], positives.indptr[lane + 1]):
            row = positives.indices[at]
            block.duals[row, lane] = -LOGIT_LIMIT
            products.add_to_column(training.X, row, duals[at], block.weights, lane)
            label.bias += duals[at]
        label.signed_sum = label.bias


@kernel
def sweep_logistic(training: Training, block: Block, active: int, sweep: int) -> int:
    """As `sweep_hinge`, with the logistic loss and without momentum.

    `block.duals` holds logit(dual / cost), which float32 resolves at both ends of its range.
    """
    X, bias_rate = training.X, training.bias_rate
    bias, positive_cost, _ = _begin_sweep(training, block, active, sweep, False)
    step_sum = highest = lowest = zeros(LANES)
    for turn in range(X.n_rows):
        row = block.order[turn]
        scores = _scores_in_turn(training, block, turn, False) + bias
        is_positive, logit = from_bits(block.positives[row]), load(block.duals, row)
        goal = minimum(maximum(where(is_positive, -scores, scores), -LOGIT_LIMIT), LOGIT_LIMIT)
        gradient = where(from_bits(active), logit - goal, 0)
        cost = where(is_positive, positive_cost, training.cost)
        curvature = training.squared_norms[row] + np.float32(bias_rate)
        logit, change = _logistic_step(logit, gradient, goal, cost, curvature)
        steps = where(is_positive, change, -change)
        store(block.duals, row, logit)
        products.add_outer_product(X, row, steps, block.weights)
        bias += bias_rate * steps
        step_sum += steps
        highest, lowest = maximum(highest, gradient), minimum(lowest, gradient)
    # The duals are not summed. A sum of 1 keeps the test of the bias tight.
    return _end_sweep(training, block, active, bias, step_sum, highest - lowest, zeros(LANES) + 1)


@inlined
def _logistic_step(
    logit: Lanes, residual: Lanes, goal: Lanes, cost: Lanes, curvature: float
) -> tuple[Lanes, Lanes]:
    """Move a logit towards the root of logit − goal + curvature · (change of the dual).
    Returns the new logit and that change."""
    share = sigmoid(logit)
    old, stiffness, enough = cost * share, curvature * cost, 0.25 * abs(residual) + 1e-4
    for _ in range(40):
        # Newton's step cannot overshoot where the sigmoid flattens. Towards a logit of 0 its slope
        # grows at most e-fold for each unit and to at most 1/4, which gives two safe steps.
        newton = abs(residual) / (1 + stiffness * share * (1 - share))
        damped = maximum(2 * newton / (2 + newton), abs(residual) / (1 + 0.25 * stiffness))
        size = where(logit * residual > 0, damped, newton)
        logit -= where(residual > 0, size, -size)
        share = sigmoid(logit)
        residual = logit - goal + curvature * (cost * share - old)
        is_open = (size > 0) & (abs(residual) > enough)
        if not to_bits(is_open):
            break
        residual = where(is_open, residual, 0)
    return logit, cost * share - old


@helper
def _begin_sweep(
    training: Training, block: Block, active: int, sweep: int, accelerated: bool
) -> tuple[Lanes, Lanes, Lanes]:
    """Order the rows and apply momentum. Returns the biases, positives' costs and momenta."""
    bias = positive_cost = momentum = zeros(LANES)
    for lane in range(LANES):
        label = block.labels[lane]
        if active >> lane & 1:
            if sweep:
                convergence.recentre(label, training.bias_rate)
            else:
                convergence.reset_momentum(label)
            if accelerated:
                momentum = with_lane(momentum, lane, convergence.next_momentum(label))
        bias = with_lane(bias, lane, label.bias)
        positive_cost = with_lane(positive_cost, lane, label.positive_cost)
    if accelerated:
        convergence.extrapolate(block.weights, block.scratch_weights, momentum, len(block.weights))
    _shuffle_runs(block.order, sweep)
    return bias, positive_cost, momentum


@helper
def _end_sweep(
    training: Training,
    block: Block,
    active: int,
    bias: Lanes,
    step_sum: Lanes,
    spread: Lanes,
    dual_sum: Lanes,
) -> int:
    """Store what a sweep changed, and return the labels that have not converged."""
    for lane in range(LANES):
        if active >> lane & 1:
            label = block.labels[lane]
            label.bias = get_lane(bias, lane)
            label.signed_sum += get_lane(step_sum, lane)
            label.passes += 1
            if label.passes >= MAX_PASSES or convergence.has_converged(
                label, training.tolerance, get_lane(spread, lane), get_lane(dual_sum, lane)
            ):
                active &= ~(1 << lane)
    return active


@inlined
def _shuffle_runs(order: np.ndarray, seed: int) -> None:
    """Write all rows, as runs of neighbours in random order. Neighbours have only their length in
    common, so this converges almost like a full shuffle, and memory is read mostly in sequence."""
    n_rows = turn = len(order)
    n_runs = (n_rows + _RUN - 1) // _RUN
    convergence.shuffle(order, n_runs, seed)
    for run in range(n_runs - 1, -1, -1):  # From the end, so that no run is overwritten too soon.
        first = order[run] * _RUN
        for row in range(min(first + _RUN, n_rows) - 1, first - 1, -1):
            turn -= 1
            order[turn] = row


@inlined
def _scores_in_turn(training: Training, block: Block, turn: int, accelerated: bool) -> Lanes:
    """Return the scores of row `block.order[turn]`, without the bias.

    A sweep waits for memory far longer than it computes, so this also prefetches what the next rows
    need.
    """
    X, order, ahead = training.X, block.order, 0
    row = order[turn]
    if turn + 4 * _RUN < X.n_rows:
        near, far, later = order[turn + 2 * _RUN], order[turn + 4 * _RUN], order[turn + 3]
        if turn % _RUN == 0:
            prefetch(X.indptr, far)
            prefetch(training.squared_norms, far)
            prefetch(block.positives, far)
            prefetch(block.has_dual, far)
        products.prefetch_entries(X, near)
        products.prefetch_row(block.duals, near)
        if accelerated:
            products.prefetch_row(block.scratch_rows, near)
        ahead = products.straight_ahead(X, row)
        if ahead > X.indptr[row + 1] and later != row + 3:
            ahead = X.indptr[later]
    return products.row_times_panel(X, row, block.weights, zeros(LANES), ahead)
