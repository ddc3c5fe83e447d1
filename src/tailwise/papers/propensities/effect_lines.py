"""Store an effect on a metric with its interval, without importing the report's tables."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from tailwise.report.lines import Metric

#: The half-width of a stored interval, in standard errors.
Z = 1.96


def effect_line(values: np.ndarray, **columns: Any) -> Metric:
    """Return a line with the mean of the rows' `values` in points, and its 95% interval.

    One pseudo-row of 100 points keeps the interval from collapsing when few rows differ, or none.
    """
    mean = float(values.mean())
    half = Z * math.sqrt(np.square(values - mean).sum() + 100**2) / len(values)
    return Metric(**columns, percent=mean, low=mean - half, high=mean + half)


def baseline(methods: Collection[str]) -> str:
    """Return the method on whose predictions a claim is judged, whatever the results are."""
    return "br" if "br" in methods else min(methods)
