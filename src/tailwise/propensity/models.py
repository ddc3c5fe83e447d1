"""Propensity models. Each has `fit`, and then `propensities_`: one value in (0, 1] per label.

`JPV` needs only the training labels. The others also need a bias-controlled sample: rows in
which every relevant label had the same known chance of being observed.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from tailwise._jpv import USUAL_A, USUAL_B, jpv
from tailwise.data.dataset import as_labels
from tailwise.errors import TailwiseError, unknown_name
from tailwise.metrics.checks import is_number

#: Estimated propensities are at least this, so that no label's weight 1 / p exceeds 1,000.
SMALLEST = 1e-3

_TARGETS = {"inverse": np.reciprocal, "log": np.log}


def richards(priors: np.ndarray, *parameters: float) -> np.ndarray:
    """The generalised logistic curve of Richards, whose six parameters are c to h."""
    c, d, e, f, g, h = parameters
    return np.asarray(c + (d - c) / (e + f * np.exp(-g * priors)) ** (1 / h))


def smoothed_priors(counts: np.ndarray, n_rows: int) -> np.ndarray:
    """Return the label frequencies with a pseudo-count of 1, so that none is zero."""
    return (counts + 1) / (n_rows + 1)


@dataclass(eq=False)
class JPV:
    """The model of Jain, Prabhu and Varma (2016), with given constants a and b.

    A label that occurs in `count` of n training rows gets p = 1 / (1 + (ln n − 1) · ((b + 1) /
    (count + b))^a). It needs at least 3 rows.
    """

    a: float = USUAL_A
    b: float = USUAL_B

    def fit(self, Y: Any) -> Self:
        """Count the labels of the training rows `Y`, which is rows × labels."""
        return self.fit_counts(*_counts(Y))

    def fit_counts(self, counts: np.ndarray, n_rows: int) -> Self:
        """Like `fit`, but from each label's number of rows among `n_rows`."""
        check_jpv_constants(self.a, self.b)
        _check_jpv_rows(n_rows)
        with np.errstate(over="ignore"):
            propensities = jpv(counts, n_rows, self.a, self.b)
        if not propensities.all():
            raise TailwiseError(f"JPV with a={self.a} and b={self.b} gives a propensity of 0.")
        self.parameters_ = {"a": float(self.a), "b": float(self.b)}
        self.propensities_ = propensities
        return self


@dataclass(eq=False)
class Direct:
    """Estimates each label on its own, as its training frequency divided by its true frequency.

    The true frequency is the smoothed frequency in a controlled sample, divided by that sample's
    propensity.
    """

    def fit(self, Y: Any, controlled: Any, controlled_propensity: float) -> Self:
        """Compare the training labels `Y` with the labels of a `controlled` sample.

        Both are rows × labels. In the sample, each relevant label was observed with
        `controlled_propensity`: 1 if its rows were labelled in full, 0.01 if each was checked for a
        random 1% of the labels.
        """
        check_controlled_propensity(controlled_propensity)
        counts, n_rows = _counts(Y)
        found, n_controlled = _counts(controlled)
        if len(found) != len(counts):
            raise TailwiseError(
                f"The training rows have {len(counts)} labels, "
                f"but the controlled sample has {len(found)}."
            )
        if not found.any():
            raise TailwiseError("The controlled sample has no label, so it measures nothing.")
        true_priors = smoothed_priors(found, n_controlled) / controlled_propensity
        self.parameters_: dict[str, float] = {}
        self.propensities_ = np.clip(smoothed_priors(counts, n_rows) / true_priors, SMALLEST, 1)
        return self


@dataclass(eq=False)
class _Curve:
    """A curve of label frequency, fitted to the direct estimates by bounded least squares.

    Subclasses give the curve, the names and bounds of its parameters, and a few starting points.
    """

    #: What the squared error compares: `inverse` (1 / p), which the rarest labels dominate, or
    #: `log` (ln p), which follows frequent labels better.
    target: str = "inverse"

    _names: ClassVar[tuple[str, ...]]
    _bounds: ClassVar[tuple[tuple[float, ...], tuple[float, ...]]]

    def fit(self, Y: Any, controlled: Any, controlled_propensity: float) -> Self:
        """Fit the curve to the estimates of `Direct`, which describes the arguments."""
        from scipy.optimize import least_squares

        measured = Direct().fit(Y, controlled, controlled_propensity).propensities_
        counts, n_rows = _counts(Y)
        if self.target not in _TARGETS:
            raise unknown_name("fit target", self.target, _TARGETS)
        scale = _TARGETS[self.target]
        # Labels with the same count share a point of the curve, so fit their weighted mean.
        distinct, group, sizes = np.unique(counts, return_inverse=True, return_counts=True)
        means, weights = np.bincount(group, scale(measured)) / sizes, np.sqrt(sizes)
        priors = smoothed_priors(distinct, n_rows)

        def curve(parameters: np.ndarray) -> np.ndarray:
            with np.errstate(over="ignore", divide="ignore"):
                return np.clip(self._curve(priors, n_rows, *parameters), 1e-6, 1e6)

        def residuals(parameters: np.ndarray) -> np.ndarray:
            return np.asarray(weights * (scale(curve(parameters)) - means))

        fits = [
            least_squares(
                residuals,
                np.clip(start, *self._bounds),
                bounds=self._bounds,
                x_scale="jac",
                max_nfev=300,
            )
            for start in self._starts(priors.max())
        ]
        best = min(fits, key=lambda each: each.cost).x
        self.parameters_ = dict(zip(self._names, best.tolist(), strict=True))
        self.propensities_ = np.clip(curve(best), SMALLEST, 1)[group]
        return self

    def _curve(self, priors: np.ndarray, n_rows: int, *parameters: float) -> np.ndarray:
        raise NotImplementedError

    def _starts(self, top_prior: float) -> list[tuple[float, ...]]:
        raise NotImplementedError


class FittedJPV(_Curve):
    """JPV's formula, with n times the smoothed frequency as the count, and a and b fitted."""

    _names = ("a", "b")
    _bounds = ((-5, -0.99), (5, 1e4))

    def _curve(self, priors: np.ndarray, n_rows: int, *parameters: float) -> np.ndarray:
        _check_jpv_rows(n_rows)
        a, b = parameters
        return jpv(np.maximum(n_rows * priors, 1e-9 - b), n_rows, a, b)

    def _starts(self, top_prior: float) -> list[tuple[float, ...]]:
        return [(USUAL_A, USUAL_B), (-0.1, 1.5), (0.5, 50)]


class PowerLaw(_Curve):
    """p = (β · frequency)^γ, fitted to a controlled sample."""

    _names = ("beta", "gamma")
    _bounds = ((1e-6, 0), (1e6, 5))

    def _curve(self, priors: np.ndarray, n_rows: int, *parameters: float) -> np.ndarray:
        beta, gamma = parameters
        return np.asarray((beta * priors) ** gamma)

    def _starts(self, top_prior: float) -> list[tuple[float, ...]]:
        return [(1, 0.5), (1 / top_prior, 1)]


class Richards(_Curve):
    """p = c + (d − c) / (e + f · exp(−g · frequency))^(1/h), fitted to a controlled sample.

    Many sets of parameters give the same curve, so read `propensities_`, not `parameters_`.
    """

    _names = ("c", "d", "e", "f", "g", "h")
    _bounds = ((-1, 0, 0.1, 0, 0, 0.01), (1, 1, 10, 1e3, 1e5, 10))

    def _curve(self, priors: np.ndarray, n_rows: int, *parameters: float) -> np.ndarray:
        return richards(priors, *parameters)

    def _starts(self, top_prior: float) -> list[tuple[float, ...]]:
        return [(0, 0.2, 1, 1, g / top_prior, h) for g in (3, 30) for h in (0.2, 1)]


#: The models that are fitted to a controlled sample, by their name in settings and results.
CONTROLLED_MODELS: dict[str, type[Direct | _Curve]] = {
    "jpv-fitted": FittedJPV,
    "power-law": PowerLaw,
    "richards": Richards,
    "direct": Direct,
}


def fit_controlled(
    name: str, Y: Any, controlled: Any, controlled_propensity: float, target: str = "inverse"
) -> Direct | _Curve:
    """Fit one of `CONTROLLED_MODELS`. `target` matters only to the curves."""
    kind = CONTROLLED_MODELS[name]
    model = kind(target) if issubclass(kind, _Curve) else kind()
    return model.fit(Y, controlled, controlled_propensity)


def fit_error(propensities: np.ndarray, reference: np.ndarray, target: str = "inverse") -> float:
    """Return the mean squared difference in 1 / p (a label's weight in PSP@k) or in ln p."""
    scale = _TARGETS[target]
    return float(np.mean((scale(propensities) - scale(reference)) ** 2))


def _counts(Y: Any) -> tuple[np.ndarray, int]:
    labels = as_labels(Y)
    return np.bincount(labels.indices, minlength=labels.shape[1]), labels.shape[0]


def check_jpv_constants(a: Any, b: Any) -> None:
    if not (is_number(a) and is_number(b) and a >= 0 and b > 0):
        raise TailwiseError(f"JPV needs numbers a ≥ 0 and b > 0, not a={a!r} and b={b!r}.")


def check_controlled_propensity(value: Any) -> None:
    if not (is_number(value) and 0 < value <= 1):
        raise TailwiseError(
            f"The controlled propensity must be above 0 and at most 1, not {value!r}."
        )


def _check_jpv_rows(n_rows: int) -> None:
    if n_rows < 3:
        raise TailwiseError(
            f"JPV needs at least 3 training rows: on {n_rows} sample{'s' * (n_rows != 1)}, "
            "its formula gives no probability."
        )
