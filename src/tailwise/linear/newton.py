"""A binary linear classifier on a few dense features, by a truncated Newton method.

The method and its stopping rules are those of liblinear's `-s 0` and `-s 2` (Galli and Lin, IEEE
TNNLS 2022). For TAIL's thousands of tiny problems, handing each to liblinear through its Python
interface would take far longer than solving it.
"""

from __future__ import annotations

from math import exp, log1p, sqrt

import numpy as np

from tailwise.utils.kernels import allocating, helper, kernel, vectorised

_MOST_STEPS, _MOST_HALVINGS, _SUFFICIENT_DECREASE = 1000, 20, 0.01
#: The preconditioner is this share of the Hessian's diagonal, and the rest of the identity.
_DIAGONAL_SHARE = 0.01


@kernel
def fit_classifier(
    features: np.ndarray,
    n_positive: int,
    costs: tuple[float, float],
    logistic: bool,
    tolerance: float,
) -> np.ndarray:
    """The w of least ½‖w‖² + Σ cost · loss(±w·x), with the squared hinge or the logistic loss.

    `features` is float64, (n_features, n_rows). The first `n_positive` rows are the positives.
    `costs` are those of a positive and of a negative row.
    """
    n_features, n_rows = features.shape
    w, gradient = np.zeros(n_features), np.empty(n_features)
    scores, trial, moves = np.zeros(n_rows), np.empty(n_rows), np.empty(n_rows)
    slopes, curvatures = np.empty(n_rows), np.empty(n_rows)
    objective = _loss(scores, n_positive, costs, logistic, slopes, curvatures)
    _regularised_product(features, slopes, w, gradient)
    smaller_class = max(min(n_positive, n_rows - n_positive), 1)
    enough = tolerance * smaller_class / n_rows * sqrt(_dot(gradient, gradient))
    for _ in range(_MOST_STEPS):
        if not sqrt(_dot(gradient, gradient)) > enough:
            break
        step = _newton_step(features, curvatures, gradient, moves)
        _product(features, step, moves)
        share, before = 1.0, objective
        for _ in range(_MOST_HALVINGS):
            _add(scores, share, moves, trial)
            objective = _loss(trial, n_positive, costs, logistic, slopes, curvatures)
            objective += (_dot(w, w) + share * share * _dot(step, step)) / 2 + share * _dot(w, step)
            if objective - before <= _SUFFICIENT_DECREASE * share * _dot(gradient, step):
                break
            share /= 2
        else:
            break
        _add(w, share, step, w)
        scores, trial = trial, scores
        _regularised_product(features, slopes, w, gradient)
        if abs(objective - before) <= 1e-12 * abs(objective):
            break
    return w


@helper
def _loss(
    scores: np.ndarray,
    n_positive: int,
    costs: tuple[float, float],
    logistic: bool,
    slopes: np.ndarray,
    curvatures: np.ndarray,
) -> float:
    """The summed loss. It writes each row's first two derivatives in its score."""
    loss = 0.0
    for row in range(len(scores)):
        target, cost = (1.0, costs[0]) if row < n_positive else (-1.0, costs[1])
        margin = target * scores[row]
        if logistic:
            wrong = 1 / (1 + exp(margin))
            loss += cost * (log1p(exp(-abs(margin))) + max(-margin, 0.0))
            slopes[row], curvatures[row] = -target * cost * wrong, cost * wrong * (1 - wrong)
        else:
            shortfall = max(1 - margin, 0.0)
            loss += cost * shortfall * shortfall
            slopes[row] = -2 * target * cost * shortfall
            curvatures[row] = 2 * cost * (shortfall > 0)
    return loss


@allocating
def _newton_step(
    features: np.ndarray, curvatures: np.ndarray, gradient: np.ndarray, by_row: np.ndarray
) -> np.ndarray:
    """Solve Hessian · step = −gradient by preconditioned conjugate gradients, until an iteration
    lowers the quadratic model by little. `by_row` is workspace."""
    size = len(gradient)
    step, residual, diagonal = np.zeros(size), np.empty(size), np.empty(size)
    direction, image = np.empty(size), np.empty(size)
    for at in range(size):
        _multiply(features[at], curvatures, by_row)
        diagonal[at] = 1 + _DIAGONAL_SHARE * _dot(features[at], by_row)
        residual[at], direction[at] = -gradient[at], -gradient[at] / diagonal[at]
    error, model = _dot(residual, direction), 0.0
    enough = min(0.5, sqrt(sqrt(error)))
    for iteration in range(1, max(size, 5) + 1):
        _product(features, direction, by_row)
        _multiply(by_row, curvatures, by_row)
        _regularised_product(features, by_row, direction, image)
        curvature = _dot(direction, image)
        if not curvature > 1e-16:
            break
        _add(step, error / curvature, direction, step)
        _add(residual, -error / curvature, image, residual)
        before, model = model, (_dot(step, gradient) - _dot(step, residual)) / 2
        if not iteration * (model - before) < enough * model <= 0:
            break
        for at in range(size):
            image[at] = residual[at] / diagonal[at]
        last_error, error = error, _dot(residual, image)
        _add(image, error / last_error, direction, direction)
    return step


@helper
def _product(features: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = w @ features`."""
    for row in range(len(out)):
        out[row] = 0
    for at in range(len(w)):
        weight, values = w[at], features[at]
        for row in range(len(out)):
            out[row] += weight * values[row]


@helper
def _regularised_product(
    features: np.ndarray, by_row: np.ndarray, w: np.ndarray, out: np.ndarray
) -> None:
    """`out[:] = w + features @ by_row`."""
    for at in range(len(w)):
        out[at] = w[at] + _dot(features[at], by_row)


@vectorised
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    result = 0.0
    for at in range(len(first)):
        result += first[at] * second[at]
    return result


@helper
def _add(first: np.ndarray, factor: float, second: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(out)):
        out[at] = first[at] + factor * second[at]


@helper
def _multiply(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(out)):
        out[at] = first[at] * second[at]
