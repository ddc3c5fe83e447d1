"""The names by which a user can ask for metrics."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

from tailwise.errors import unknown_name
from tailwise.metrics.rowwise import FORMULAS


def row_metrics(ks: Sequence[int]) -> list[str]:
    """The sums over test rows, which alone have paired tests."""
    return [name.replace("@k", f"@{k}") for name in FORMULAS for k in ks]


def every_metric(ks: Sequence[int], beta: float) -> list[str]:
    others = f"macro-F{beta:g}", "coverage", "short-rankings"
    return [*row_metrics(ks), *(f"{name}@{k}" for name in others for k in ks)]


def lower_is_better(metric: str) -> bool:
    return metric.startswith(("abandonment", "short-rankings"))


def largest_value(metric: str) -> float:
    return math.inf if "unnormalised" in metric else 100.0


def depth_of(metric: str) -> int:
    """The k of a name such as `nDCG@5`, or 5 if it has none."""
    found = re.search(r"@([1-9]\d{0,5})", metric)
    return int(found[1]) if found else 5


def require_known(metrics: Iterable[str], valid: Sequence[str]) -> None:
    for name in metrics:
        if name not in valid:
            raise unknown_name("metric", name, valid)
