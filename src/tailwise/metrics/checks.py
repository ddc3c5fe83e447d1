"""Check the arguments of the metrics, the propensity models and the prediction rules."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.ranking import distinct

#: nDCG sums a discount for each rank up to k, so k is bounded. No label set is this large.
_LARGEST_K = 10_000_000


def is_number(value: Any) -> bool:
    """Return whether `value` is a finite real number other than True or False."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_positive(name: str, value: Any) -> None:
    if not (is_number(value) and value > 0):
        raise TailwiseError(f"{name} must be a number above 0, not {value!r}.")


def check_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise TailwiseError(f"{name} must be a whole number above 0, not {value!r}.")


def checked_ks(ks: int | Iterable[int]) -> list[int]:
    """Return the distinct values of k in ascending order."""
    values = list(ks) if isinstance(ks, Iterable) else [ks]
    if not values or not all(isinstance(k, Integral) and k >= 1 for k in values):
        raise TailwiseError(f"Each k must be a whole number of at least 1, not {ks!r}.")
    if max(values) > _LARGEST_K:
        raise TailwiseError(f"Each k must be at most {_LARGEST_K:,}, not {max(values):,}.")
    return sorted({int(k) for k in values})


def checked_labels(labels: Any, n_labels: int) -> np.ndarray:
    """Return the distinct label ids in ascending order."""
    ids = distinct(labels)
    if ids.size == 0 or ids.dtype.kind not in "iu":
        raise TailwiseError("The label set must be a list of one or more label ids.")
    check_in_range(ids, n_labels, "The label set")
    return ids


def check_in_range(ids: np.ndarray, n_labels: int, what: str) -> None:
    outside = ids[(ids < 0) | (ids >= n_labels)]
    if outside.size:
        raise TailwiseError(
            f"{what} holds label {outside[0]}, but the truth has labels 0 to {n_labels - 1}."
        )


def checked_propensities(propensities: Any, n_labels: int) -> np.ndarray:
    """Return the propensities as a float64 vector, with one value in (0, 1] for each label."""
    values = _one_per_label(propensities, n_labels, "propensities")
    bad = np.flatnonzero(~((values > 0) & (values <= 1)))
    if bad.size:
        hint = " If these are inverse propensities, pass 1 / them." if values.min() >= 1 else ""
        raise TailwiseError(
            f"A propensity must be above 0 and at most 1, but label {bad[0]} has "
            f"{values[bad[0]]:g}.{hint}"
        )
    return values


def checked_counts(label_counts: Any, n_labels: int) -> np.ndarray:
    values = _one_per_label(label_counts, n_labels, "label counts")
    if not np.all(values >= 0):
        raise TailwiseError("The label counts must be numbers of at least 0.")
    return values


def _one_per_label(values: Any, n_labels: int, what: str) -> np.ndarray:
    vector = np.asarray(values, float).ravel()
    if vector.size != n_labels:
        raise TailwiseError(f"There are {vector.size} {what} for {n_labels} labels.")
    return vector
