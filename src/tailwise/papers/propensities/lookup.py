"""Look up the poster's figures, and the results of our experiments in a run's tidy tables."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tailwise.metrics.uncertainty import ALPHA, Difference, resplit_test
from tailwise.papers.propensities.effect_lines import Z
from tailwise.report.contest import Test
from tailwise.report.publication import Publication
from tailwise.report.results import Results, read_table
from tailwise.report.table import Cell

SECTION, SOURCE = "Propensities", "The propensities poster"
PUBLICATION = Publication(
    "On Missing Labels, Long-tails and Propensities in Extreme Multi-label Classification",
    "Schultheis, Wydmuch, Babbar and Dembczyński, a poster at KDD 2022",
    {"coat": "Coat", "yahoo-r3": "Yahoo! R3", "amazon-670k": "Amazon-670K"},
    extras=("psp-normalisation",),
    limits=(
        "We had only the conference poster of the work on propensities, so the protocols are our "
        "own and were not compared with the paper's. We did not repeat JPV's original fit to "
        "Wikipedia and Amazon. Only the claims about ratings use measured propensities. The others "
        "rest on JPV's formula, or on labels that we removed artificially."
    ),
)
#: The poster's two tables. It does not name its variant of PEJL, which we list as the product one.
_PUBLISHED = {
    (line["dataset"], line["method"], line["metric"]): float(line["percent"])
    for line in read_table(Path(__file__).with_name("published.csv")).to_dict("records")
}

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

#: The ratio of test to training rows for `resplit_test`. Each repeat of the controlled experiment
#: tests on one half of the same users, whereas removals of labels are independent of each other.
SHARED_USERS, INDEPENDENT = 1.0, 0.0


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

    def effect_test(self, *key: str) -> Test | None:
        """The test of the `effect_line`s that `percents` finds under the key, if there are any."""
        means, errors = self.percents(*key), np.array(self._halves.get(key, [])) / Z
        return functools.partial(_over_rows_and_repeats, means, errors) if means.size else None

    def effect(self, *key: str) -> Cell:
        """The same effect as a cell, with its 95% interval."""
        test = self.effect_test(*key)
        return Cell(*test(ALPHA)[:3]) if test else Cell()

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
        table = self._table[self._table["quantity"] == "propensity"]
        points = table[(table["dataset"] == dataset) & (table["model"] == model)]
        points = points.sort_values("count", kind="stable")
        return points["count"].to_numpy(float), points["value"].to_numpy(float)


@functools.lru_cache(maxsize=16)
def measured(results: Results, experiment: str) -> Measured:
    return Measured(results, experiment)


def published(results: Results, dataset: str, method: str, metric: str) -> float | None:
    """The poster's figure, if it has one and the run's data set is the real one."""
    return None if results.synthetic(dataset) else _PUBLISHED.get((dataset, method, metric))


def over_repeats(values: np.ndarray, overlap: float, **style: Any) -> Cell:
    """The mean of a quantity that is never negative, with its 95% interval if it has repeats."""
    cell = Cell(float(values.mean()) if values.size else None, **style)
    if values.size < 2:
        return cell
    _, low, high, _ = resplit_test(values, overlap)
    return replace(cell, low=max(low, 0.0), high=high)


def _over_rows_and_repeats(means: np.ndarray, errors: np.ndarray, level: float) -> Difference:
    """Test the mean of the repeats' `means`, each with its standard error over the test rows.

    Repeats share their test rows, so averaging them reduces only the variance between repeats. The
    degrees of freedom are Satterthwaite's.
    """
    from scipy import special

    mean, repeats = float(means.mean()), len(means)
    between = float(means.var(ddof=1)) / repeats if repeats > 1 else 0.0
    variance = float(np.mean(errors**2)) + between
    freedom = (repeats - 1) * (variance / between) ** 2 if between else math.inf
    half = -float(special.stdtrit(freedom, level / 2)) * math.sqrt(variance)
    p = 2 * float(special.stdtr(freedom, -abs(mean) / math.sqrt(variance)))
    return Difference(mean, mean - half, mean + half, p)


def _grouped(
    table: pd.DataFrame, keys: list[str], value: str
) -> dict[tuple[str, ...], list[float]]:
    groups = defaultdict(list)
    for *key, number in table[[*keys, value]].itertuples(index=False, name=None):
        groups[tuple(key)].append(number)
    return dict(groups)
