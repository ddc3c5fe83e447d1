"""The lines of the two tidy tables that experiments write to. Their fields are the columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tailwise.report.entrants import Role

_CURVE_POINTS = 30


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A line of metrics.csv. The workflow fills in `dataset` and `experiment`."""

    table: ClassVar[str] = "metrics"
    dataset: str = ""
    split: str = "default"
    method: str = ""
    variant: str = ""
    #: The propensities that the metric assumes.
    propensity: str = ""
    seed: int | None = None
    labels: str = "all"
    #: Blank where labels are not cut into head and tail. Such lines stay out of general tables.
    tail_fraction: float | None = None
    metric: str
    percent: float | None = None
    low: float | None = None
    high: float | None = None
    note: str = ""
    experiment: str = ""
    role: Role = Role.PROBE
    #: What the experiment varies, and its value in this line.
    parameter: str = ""
    parameter_value: float | str | None = None


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """A line of propensities.csv: a parameter, an error or a point of a propensity model."""

    table: ClassVar[str] = "propensities"
    dataset: str = ""
    experiment: str = ""
    model: str = ""
    seed: int | None = None
    quantity: str
    #: For a `propensity`, the training count of the labels that have it.
    count: int | None = None
    value: float


Line = Metric | Quantity


def model_name(kind: str, parameters: Mapping[str, float]) -> str:
    """A propensity model as the tables name it, such as `power-law(gamma=0.5)`."""
    constants = " ".join(f"{name}={value:.4g}" for name, value in parameters.items())
    return f"{kind}({constants})" if constants else kind


def quantities(
    values: Mapping[str, float], model: str = "", seed: int | None = None
) -> Iterator[Quantity]:
    return (Quantity(model=model, seed=seed, quantity=name, value=values[name]) for name in values)


def curve(
    counts: np.ndarray, propensities: np.ndarray, model: str, seed: int | None = None
) -> Iterator[Quantity]:
    """The mean propensity at some of the label counts, spread evenly on a logarithmic axis."""
    distinct, group, sizes = np.unique(counts, return_inverse=True, return_counts=True)
    means = np.bincount(group, propensities) / sizes
    wanted = np.geomspace(distinct[0] + 1, distinct[-1] + 1, _CURVE_POINTS) - 1
    for at in np.unique(np.searchsorted(distinct, wanted.round())):
        yield Quantity(
            model=model, seed=seed, quantity="propensity", count=distinct[at], value=means[at]
        )
