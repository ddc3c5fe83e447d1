"""Find the propensity experiments' numbers in a run's tidy tables."""

from __future__ import annotations

import functools
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.metrics.uncertainty import resplit_test
from tailwise.report.results import Results
from tailwise.report.table import Cell

TITLES = {
    "none": "No correction",
    "constant": "Constant",
    "jpv": "JPV",
    "jpv-fitted": "JPV, fitted",
    "power-law": "Power law",
    "richards": "Richards",
    "pejl-product": "PEJL",
    "pejl-alternating": "PEJL, alternating",
    "direct": "Direct",
    "true": "True propensities",
    "popularity": "Popularity ranking",
}
#: The columns of the poster's table.
POSTER_MODELS = ("jpv", "jpv-fitted", "power-law", "richards", "pejl-product", "direct")
REMOVALS = ("constant", "jpv", "power-law", "richards")
#: The point of the sweep that the others are compared with.
USUAL_JPV = "jpv(a=0.55 b=1.5)"

#: Each repeat of the controlled experiment tests on one half of the same users.
SHARED_USERS = 1.0
#: Removals of labels are independent of each other.
INDEPENDENT = 0.0


class Experiment:
    """One experiment's lines of metrics.csv and propensities.csv."""

    def __init__(self, results: Results, name: str) -> None:
        metrics, table = results.metrics, results.read("propensities")
        column = "variant" if name == "propensity-sweep" else "split"
        self.metrics = metrics[metrics[column] == name].sort_values("seed", kind="stable")
        if table is None:
            table = pd.DataFrame(
                columns=["dataset", "experiment", "model", "seed", "quantity", "count", "value"]
            )
        self._table = table[table["experiment"] == name].fillna({"model": ""})
        self._percents = _grouped(
            self.metrics.dropna(subset="percent"),
            ["dataset", "variant", "method", "propensity", "metric"],
            "percent",
        )
        ordered = self._table.sort_values("seed", kind="stable")
        self._values = _grouped(ordered, ["dataset", "model", "quantity"], "value")
        found = {key[0] for key in (*self._percents, *self._values)}
        self.datasets = [dataset for dataset in results.datasets if dataset in found]

    def percents(
        self, dataset: str, variant: str, method: str, propensity: str, metric: str
    ) -> np.ndarray:
        """A metric in each repeat; empty if it was not measured."""
        return np.array(self._percents.get((dataset, variant, method, propensity, metric), []))

    def values(self, dataset: str, model: str, quantity: str) -> np.ndarray:
        """A quantity of propensities.csv in each repeat."""
        return np.array(self._values.get((dataset, model, quantity), []))

    def models(self, dataset: str) -> list[str]:
        """The models that propensities.csv describes, in its order."""
        return list(dict.fromkeys(model for each, model, _ in self._values if each == dataset))

    def curve(self, dataset: str, model: str) -> tuple[np.ndarray, np.ndarray]:
        """Training counts, ascending, and their propensities."""
        table = self._table
        wanted = (table["dataset"] == dataset) & (table["model"] == model)
        points = table[wanted & (table["quantity"] == "propensity")].sort_values(
            "count", kind="stable"
        )
        return points["count"].to_numpy(float), points["value"].to_numpy(float)


@functools.lru_cache(maxsize=4)
def experiment(results: Results, name: str) -> Experiment:
    return Experiment(results, name)


def published(results: Results, dataset: str, method: str, metric: str) -> float | None:
    """The poster's figure, if it has one and the run's data set is the real one."""
    if results.synthetic(dataset):
        return None
    table = results.published("poster").set_index(["dataset", "method", "metric"])["percent"]
    value = table.get((dataset, method, metric))
    return None if value is None else float(value)


def over_repeats(values: np.ndarray, overlap: float, **style: Any) -> Cell:
    """The mean of a quantity that is never negative, with its 95% interval if it has repeats."""
    cell = Cell(float(values.mean()) if values.size else None, **style)
    if values.size < 2:
        return cell
    _, low, high, _ = resplit_test(values, overlap)
    return replace(cell, low=max(low, 0.0), high=high)


def _grouped(
    table: pd.DataFrame, keys: list[str], value: str
) -> dict[tuple[str, ...], list[float]]:
    groups = defaultdict(list)
    for *key, number in table[[*keys, value]].itertuples(index=False, name=None):
        groups[tuple(key)].append(number)
    return dict(groups)
