"""Find the poster's figures, and our experiments' numbers in a run's tidy tables."""

from __future__ import annotations

import functools
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tailwise.metrics.uncertainty import resplit_test
from tailwise.report.chapter import Publication
from tailwise.report.results import Results, read_table
from tailwise.report.table import Cell

SECTION, SOURCE = "Propensities", "The propensities poster"
PUBLICATION = Publication(
    "On Missing Labels, Long-tails and Propensities in Extreme Multi-label Classification",
    "Schultheis, Wydmuch, Babbar and Dembczyński, a poster at KDD 2022",
    {"coat": "Coat", "yahoo-r3": "Yahoo! R3", "amazon-670k": "Amazon-670K"},
    extras=("psp-normalisation",),
    limits=(
        "Of the work on propensities we had only the poster, so the protocols are ours, and were "
        "not compared with the paper. JPV's own fit on Wikipedia and Amazon is not rebuilt. Only "
        "the claims on ratings use measured propensities; the others rest on JPV's formula, or on "
        "labels that were removed artificially."
    ),
)
#: Its two tables. It does not say which PEJL it used; we list that under the product variant.
_PUBLISHED = read_table(Path(__file__).with_name("published.csv"))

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

#: Each repeat of the controlled experiment tests on one half of the same users.
SHARED_USERS = 1.0
#: Removals of labels are independent, so their interval speaks only of the test rows at hand.
INDEPENDENT = 0.0


class Measured:
    """One experiment's lines of metrics.csv and propensities.csv."""

    def __init__(self, results: Results, name: str) -> None:
        metrics, table = results.table("metrics"), results.table("propensities")
        self.metrics = metrics[metrics["experiment"] == name].sort_values("seed", kind="stable")
        self._table = table[table["experiment"] == name]
        lines = self.metrics.dropna(subset="percent")
        lines = lines.assign(half=(lines["high"] - lines["low"]) / 2)
        keys = ["dataset", "variant", "method", "propensity", "metric"]
        self._percents, self._halves = (_grouped(lines, keys, x) for x in ("percent", "half"))
        ordered = self._table.sort_values("seed", kind="stable")
        self._values = _grouped(ordered, ["dataset", "model", "quantity"], "value")
        found = {key[0] for key in (*self._percents, *self._values)}
        self.datasets = [dataset for dataset in results.datasets if dataset in found]

    def percents(
        self, dataset: str, variant: str, method: str, propensity: str, metric: str
    ) -> np.ndarray:
        """A metric in each repeat; empty if it was not measured."""
        return np.array(self._percents.get((dataset, variant, method, propensity, metric), []))

    def half_widths(self, *key: str) -> np.ndarray:
        """Half the interval of each of the `percents`."""
        return np.array(self._halves.get(key, []))

    def methods(self, dataset: str) -> list[str]:
        return list(dict.fromkeys(key[2] for key in self._percents if key[0] == dataset))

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


@functools.lru_cache(maxsize=16)
def measured(results: Results, experiment: str) -> Measured:
    return Measured(results, experiment)


def published(results: Results, dataset: str, method: str, metric: str) -> float | None:
    """The poster's figure, if it has one and the run's data set is the real one."""
    if results.synthetic(dataset):
        return None
    table = _PUBLISHED.set_index(["dataset", "method", "metric"])["percent"]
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
