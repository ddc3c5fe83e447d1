"""The lines that the propensity jobs add to a run's tidy tables."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from tailwise._files import PathLike, atomic
from tailwise.pipeline.evaluation import COLUMNS as METRIC_COLUMNS

#: propensities.csv. `count` is the training count of the labels that a `propensity` is for.
COLUMNS = ("dataset", "experiment", "model", "seed", "quantity", "count", "value")

Line = Mapping[str, object]

_CURVE_POINTS = 30


def write_metrics(path: PathLike, lines: Iterable[Line], **shared: object) -> None:
    _write(path, METRIC_COLUMNS, lines, {"labels": "all", **shared})


def write_propensities(path: PathLike, lines: Iterable[Line], **shared: object) -> None:
    _write(path, COLUMNS, lines, shared)


def quantities(values: Mapping[str, float], **shared: object) -> Iterator[Line]:
    return ({**shared, "quantity": name, "value": value} for name, value in values.items())


def curve(counts: np.ndarray, propensities: np.ndarray, **shared: object) -> Iterator[Line]:
    """The mean propensity at some of the label counts, spread evenly on a logarithmic axis."""
    distinct, group, sizes = np.unique(counts, return_inverse=True, return_counts=True)
    means = np.bincount(group, propensities) / sizes
    wanted = np.geomspace(distinct[0] + 1, distinct[-1] + 1, _CURVE_POINTS) - 1
    for at in np.unique(np.searchsorted(distinct, wanted.round())):
        yield {**shared, "quantity": "propensity", "count": distinct[at], "value": means[at]}


def _write(path: PathLike, columns: Sequence[str], lines: Iterable[Line], shared: Line) -> None:
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, columns, lineterminator="\n")
        writer.writeheader()
        for line in lines:
            rounded = {key: f"{x:.6g}" for key, x in line.items() if isinstance(x, float)}
            writer.writerow({**shared, **line, **rounded})
