"""Least squares on sparse rows, for a panel of 32 target columns at once.

One pass over the rows serves the whole panel, with a column in each lane, and the panel's weights
stay in the cache. Lanes never mix, so a column's result does not depend on the others.
"""

from __future__ import annotations

import numpy as np

from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.lanes import LANES, Lanes, load, maximum, store, to_bits, where, zeros
from tailwise.utils.products import add_outer_product, prefetch_row, row_times_panel, straight_ahead


@inlined
def _times(X: Csr, row: int, panel: np.ndarray) -> Lanes:
    return row_times_panel(X, row, panel, zeros(LANES), straight_ahead(X, row))


@kernel
def conjugate_gradients(
    X: Csr,
    squares: np.ndarray,
    penalties: np.ndarray,
    steps: int,
    tolerance: float,
    targets: np.ndarray,
    W: np.ndarray,
    residual: np.ndarray,
    direction: np.ndarray,
    image: np.ndarray,
) -> None:
    """Lower ‖targets − X·W‖² + penalty·‖W‖² from the given `W`, with a diagonal preconditioner.

    `squares` is the diagonal of XᵀX, `penalties` is (32,) and `targets` (n_rows, 32). `W` is
    (n_features, 32), and so are the last three, which are workspace.
    """
    penalty, error = load(penalties, 0), zeros(LANES)
    for feature in range(X.n_columns):
        store(residual, feature, -penalty * load(W, feature))
    for row in range(X.n_rows):
        add_outer_product(X, row, load(targets, row) - _times(X, row, W), residual)
    for feature in range(X.n_columns):
        scaled = load(residual, feature) / (squares[feature] + penalty)
        store(direction, feature, scaled)
        store(image, feature, penalty * scaled)
        error += load(residual, feature) * scaled
    goal = tolerance * tolerance * error

    for _ in range(steps):
        for row in range(X.n_rows):
            add_outer_product(X, row, _times(X, row, direction), image)
        curvature = next_error = zeros(LANES)
        for feature in range(X.n_columns):
            curvature += load(direction, feature) * load(image, feature)
        length = where((error > goal) & (curvature > 0), error / curvature, 0)
        for feature in range(X.n_columns):
            store(W, feature, load(W, feature) + length * load(direction, feature))
            rest = load(residual, feature) - length * load(image, feature)
            scaled = rest / (squares[feature] + penalty)
            store(residual, feature, rest)
            store(image, feature, scaled)
            next_error += rest * scaled
        turn, error = where(length > 0, next_error / error, 0), next_error
        if not to_bits(error > goal):
            return
        for feature in range(X.n_columns):
            turned = load(image, feature) + turn * load(direction, feature)
            store(direction, feature, turned)
            store(image, feature, penalty * turned)


@kernel
def sparse_output_sweep(
    X: Csr,
    visits: np.ndarray,
    squares: np.ndarray,
    steps: np.ndarray,
    penalty: float,
    threshold: float,
    targets: np.ndarray,
    W: np.ndarray,
    duals: np.ndarray,
) -> None:
    """One sweep of dual coordinate descent on ‖targets − X·W‖² + penalty·‖W‖² + 2·threshold·‖X·W‖₁,
    which keeps W = Xᵀ·duals.

    `X` holds the rows in the order of their visits, so that it is read straight through. Visit t
    is to row `visits[t]`, whose squared length is `squares[t]` > 0, and moves that row's dual the
    share `steps[t]` of the way to its best value.
    """
    for turn in range(X.n_rows):
        coming, row = visits[min(turn + 2, X.n_rows - 1)], visits[turn]
        prefetch_row(targets, coming)
        prefetch_row(duals, coming)
        # The best dual zeroes the row's output, unless the pull beats the L1 term.
        dual = load(duals, row)
        zeroing = dual - _times(X, turn, W) * (1 / squares[turn])
        pull = load(targets, row) - penalty * zeroing
        excess = maximum(abs(pull) - threshold, 0) * (1 / (squares[turn] + penalty))
        change = steps[turn] * (zeroing + where(pull < 0, -excess, excess) - dual)
        store(duals, row, dual + change)
        add_outer_product(X, turn, change, W)
