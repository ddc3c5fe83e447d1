"""Train on data with missing labels, either with known propensities or by estimating them too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows, as_features, as_labels
from tailwise.data.holdout import hold_out
from tailwise.errors import TailwiseError, unknown_name
from tailwise.metrics.checks import check_count, check_positive, checked_propensities, is_number
from tailwise.propensity.models import SMALLEST, smoothed_priors
from tailwise.ranking import Block, Ranking, distinct
from tailwise.utils.blocks import row_slices

PEJL_VARIANTS = ("product", "alternating")

_HELD_OUT = 0.1
#: Held-out losses within this share of each other count as equal.
_TOLERANCE = 1e-3
#: Training holds four dense arrays of weights: 1.6 GB at this limit.
_MAX_WEIGHTS = 100_000_000


def too_large(n_features: int, n_labels: int) -> str:
    """Return why data of this shape is too large for the learners, or "" if it is not."""
    if n_features * n_labels <= _MAX_WEIGHTS:
        return ""
    return (
        f"The unbiased and joint learners hold dense weights, and {n_features:,} features × "
        f"{n_labels:,} labels is over their limit of {_MAX_WEIGHTS:,}."
    )


@dataclass(eq=False, kw_only=True)
class _Learner:
    """One logistic model f per label, trained by Adam on nine tenths of the rows.

    The other tenth serves for early stopping and for choosing the penalty, `penalty_`. It is scored
    by the cross-entropy of the observed labels against p · f, which, unlike the unbiased loss, is
    bounded below and has a low variance.
    """

    #: λ of the penalty λ/2 · ‖weights‖², or several to choose from. Biases are not penalised. The
    #: default is five powers of ten, downwards from the largest that is at most 100 / rows.
    penalty: float | Sequence[float] | None = None
    #: Adam's step size, and the number of rows in each step.
    step: float = 0.05
    batch: int = 500
    #: A penalty is trained for at most `epochs`, or until `patience` in a row gain under 0.1%.
    epochs: int = 20
    patience: int = 2
    #: Seeds the held-out rows and the order of the rows.
    random_state: int = 0

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds that each label is relevant, as a dense rows × labels array."""
        return np.asarray(self._features(X) @ self._weights + self._biases)

    def top_k(self, X: Any, k: int = 5) -> Ranking:
        """Rank by the log odds of relevance. These are corrected already: do not divide by p."""
        X, labels = self._features(X), np.arange(len(self._biases))
        from tailwise.ranking.top import TopK  # This imports Numba.

        top = TopK(X.shape[0], distinct(labels), k)
        for rows in row_slices(X.shape[0], len(labels)):
            top.add(Block(rows.start, labels, self.decision_function(X[rows])))
        return top.finish()

    def _features(self, X: Any) -> sparse.csr_array:
        if not hasattr(self, "_weights"):
            raise TailwiseError(f"This {type(self).__name__} is not fitted: call fit first.")
        features = as_features(X)
        if features.shape[1] != len(self._weights):
            raise TailwiseError(
                f"The model was fitted on {len(self._weights)} features, not {features.shape[1]}."
            )
        return features

    def _train(self, data: Rows, propensities: np.ndarray, loss: str) -> np.ndarray:
        """Train with ever weaker penalties, each from a warm start, and keep the best epoch.

        Stops once a penalty does over 0.1% worse than the best. Returns each label's propensity at
        the best epoch; the unbiased loss does not change the propensities.
        """
        from tailwise.propensity.adam import Adam  # This imports Numba.

        if reason := too_large(data.X.shape[1], data.Y.shape[1]):
            raise TailwiseError(reason)
        penalties = self._checked_penalties(len(data))
        rows, held_out = hold_out(data, _HELD_OUT, self.random_state)
        rng = np.random.default_rng(self.random_state)
        priors = smoothed_priors(data.take(rows).label_counts, len(rows))
        adam = Adam(data.X, data.Y, priors, propensities, loss)
        best, kept = np.inf, adam.parameters.copy()
        for penalty in penalties:
            lowest, waited = np.inf, 0
            for _ in range(self.epochs):
                adam.epoch(rng.permutation(rows), penalty, self.step, self.batch)
                value = adam.observed_loss(held_out)
                if not np.isfinite(value):
                    raise TailwiseError("Training overflowed. Scale the rows to length 1.")
                waited = 0 if value < best * (1 - _TOLERANCE) else waited + 1
                if value < best:
                    best, kept[:], self.penalty_ = value, adam.parameters, penalty
                lowest = min(lowest, value)
                if waited >= self.patience:
                    break
            if lowest > best * (1 + _TOLERANCE):
                break
        self._weights, self._biases, learned = adam.unpack(kept)
        return learned

    def _checked_penalties(self, n_rows: int) -> list[float]:
        for name in ("batch", "epochs", "patience"):
            check_count(name, getattr(self, name))
        check_positive("step", self.step)
        if self.penalty is None:
            first = math.floor(math.log10(100 / max(n_rows, 1)))
            return [10.0 ** (first - place) for place in range(5)]
        penalties = np.ravel(np.array(self.penalty, object)).tolist()
        if not penalties or not all(is_number(each) and each > 0 for each in penalties):
            raise TailwiseError(
                f"penalty must be one or more numbers above 0, not {self.penalty!r}."
            )
        return sorted(penalties, reverse=True)


class UnbiasedLogistic(_Learner):
    """Logistic regression for each label, corrected for missing labels with known propensities.

    It minimises ln(1 + e^z) − (y / p) · z, where z is the score and y the observed label. Averaged
    over which labels go missing, this is the logistic loss on the complete labels.
    """

    def fit(self, X: Any, Y: Any, propensities: Any = None) -> Self:
        """Train on `X` (rows × features) and the observed labels `Y` (rows × labels).

        `propensities` has a value for each label. Without it, no label counts as missing.
        """
        data = Rows(as_features(X), as_labels(Y))
        n_labels = data.Y.shape[1]
        given = np.ones(n_labels) if propensities is None else propensities
        self._train(data, checked_propensities(given, n_labels), "unbiased")
        return self


@dataclass(eq=False)
class PEJL(_Learner):
    """Propensity estimation by joint learning: learns p beside f, from biased labels alone.

    Unless features make some labels certain, the data fix only the product p · f, and
    `propensities_` depend on `start` and on the penalty.
    """

    #: `product` fits p · f to the labels. `alternating` fits f to y / p and p to y / f, with each
    #: held fixed in the other's gradient.
    variant: str = "product"
    #: The initial value of every propensity.
    start: float = 0.1

    def fit(self, X: Any, Y: Any) -> Self:
        """Train on `X` (rows × features) and the observed labels `Y` (rows × labels)."""
        if self.variant not in PEJL_VARIANTS:
            raise unknown_name("PEJL variant", self.variant, PEJL_VARIANTS)
        if not (is_number(self.start) and 0 < self.start < 1):
            raise TailwiseError(f"start must be between 0 and 1, not {self.start!r}.")
        data = Rows(as_features(X), as_labels(Y))
        learned = self._train(data, np.full(data.Y.shape[1], self.start), self.variant)
        self.parameters_ = {"start": float(self.start), "penalty": float(self.penalty_)}
        self.propensities_ = np.clip(learned, SMALLEST, 1)
        return self
