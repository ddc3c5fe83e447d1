"""Learn from labels that went missing: with known propensities, or by estimating them too."""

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
from tailwise.propensity import models
from tailwise.ranking import Block, Ranking, distinct
from tailwise.utils.blocks import row_slices

PEJL_VARIANTS = ("product", "alternating")

_HELD_OUT = 0.1
#: Held-out losses within this share of each other count as equal.
_TOLERANCE = 1e-3
#: Training holds four dense arrays of weights: 1.6 GB at this limit.
_MOST_WEIGHTS = 100_000_000


def too_large(n_features: int, n_labels: int) -> str:
    """Why the learners refuse data of this shape, or "" if they take it."""
    if n_features * n_labels <= _MOST_WEIGHTS:
        return ""
    return (
        f"The unbiased and joint learners hold dense weights, and {n_features:,} features × "
        f"{n_labels:,} labels is over their limit of {_MOST_WEIGHTS:,}."
    )


@dataclass(eq=False, kw_only=True)
class _Learner:
    """One logistic model f per label, trained by Adam on nine tenths of the rows.

    The other tenth stops training and chooses the penalty, by the cross-entropy of its observed
    labels against p · f. Unlike the unbiased loss, that is bounded below and varies little.
    """

    #: λ of the penalty λ/2 · ‖weights‖², or several to choose from. By default, five powers of
    #: ten, from the first below 100 / rows downwards.
    penalty: float | Sequence[float] | None = None
    step: float = 0.05
    batch: int = 500
    #: The most epochs for each penalty, and how many may pass without progress.
    epochs: int = 20
    patience: int = 2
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
        """Go from the strongest penalty to weaker ones, each starting where the last ended.

        Returns each label's propensity at the best epoch. The unbiased loss does not change them.
        """
        from tailwise.propensity.adam import Adam  # This imports Numba.

        if reason := too_large(data.X.shape[1], data.Y.shape[1]):
            raise TailwiseError(reason)
        penalties = self._checked_penalties(len(data))
        rows, held_out = hold_out(data, _HELD_OUT, self.random_state)
        rng = np.random.default_rng(self.random_state)
        priors = models.smoothed_priors(data.take(rows).label_counts, len(rows))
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
            models.check_count(name, getattr(self, name))
        models.check_positive("step", self.step)
        if self.penalty is None:
            first = math.floor(math.log10(100 / max(n_rows, 1)))
            return [10.0 ** (first - place) for place in range(5)]
        penalties = np.ravel(np.array(self.penalty, object)).tolist()
        if not penalties or not all(models.is_number(each) and each > 0 for each in penalties):
            raise TailwiseError(
                f"penalty must be one or more numbers above 0, not {self.penalty!r}."
            )
        return sorted(penalties, reverse=True)


class UnbiasedLogistic(_Learner):
    """Minimises ln(1 + e^z) − (y / p) · z, whose mean is the logistic loss on complete labels."""

    def fit(self, X: Any, Y: Any, propensities: Any = None) -> Self:
        """Train on `X` (rows × features) and the observed labels `Y` (rows × labels).

        `propensities` has a value for each label. Without it, no label counts as missing.
        """
        data = Rows(as_features(X), as_labels(Y))
        n_labels = data.Y.shape[1]
        given = np.ones(n_labels) if propensities is None else propensities
        self._train(data, models.as_propensities(given, n_labels), "unbiased")
        return self


@dataclass(eq=False)
class PEJL(_Learner):
    """Propensity estimation by joint learning: learns p beside f, from biased labels alone.

    Unless features make some labels certain, the data fix only the product p · f, and
    `propensities_` depend on `start` and on the penalty.
    """

    #: `product` fits p · f to the labels; `alternating` fits f to y / p, and p to y / f.
    variant: str = "product"
    start: float = 0.1

    def fit(self, X: Any, Y: Any) -> Self:
        """Train on `X` (rows × features) and the observed labels `Y` (rows × labels)."""
        if self.variant not in PEJL_VARIANTS:
            raise unknown_name("PEJL variant", self.variant, PEJL_VARIANTS)
        if not (models.is_number(self.start) and 0 < self.start < 1):
            raise TailwiseError(f"start must be between 0 and 1, not {self.start!r}.")
        data = Rows(as_features(X), as_labels(Y))
        learned = self._train(data, np.full(data.Y.shape[1], self.start), self.variant)
        self.parameters_ = {"start": float(self.start), "penalty": float(self.penalty_)}
        self.propensities_ = np.clip(learned, models.SMALLEST, 1)
        return self
