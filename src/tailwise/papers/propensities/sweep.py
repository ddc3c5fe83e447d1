"""Evaluate the same rankings by PSP@k under other propensities, with and without normalisation.

In metrics.csv, `propensity` names the model with its constants.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from tailwise._jpv import USUAL_A, USUAL_B, jpv
from tailwise.base.stages import Size
from tailwise.data.dataset import Dataset
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.metrics import Judge
from tailwise.papers.propensities.lookup import SECTION, measured, published
from tailwise.papers.repository.fidelity import listed_figures
from tailwise.propensity.models import smoothed_priors
from tailwise.ranking import Ranking
from tailwise.report.chapter import Chapter
from tailwise.report.entrants import Entrant
from tailwise.report.lines import Line, Metric, model_name, quantities
from tailwise.report.results import Results, Scope
from tailwise.report.table import Cell, Table
from tailwise.report.targets import of, table

#: The constants A and B that JPV's authors give.
JPV_CONSTANTS = {"default": (USUAL_A, USUAL_B), "Wikipedia": (0.5, 0.4), "Amazon": (0.6, 2.6)}
_OTHER_CONSTANTS = ((0.3, USUAL_B), (0.9, USUAL_B), (USUAL_A, 20))
#: The model that the others are compared with, and the same model with 10 or 100 times the rows.
USUAL_JPV = model_name("jpv", {"a": USUAL_A, "b": USUAL_B})
MORE_ROWS = {n: model_name("jpv", {"a": USUAL_A, "b": USUAL_B, "rows-times": n}) for n in (10, 100)}

_PFASTREXML = Entrant("pfastrexml")
_AMAZON = "amazon-670k"


def tasks(setup: Setup, size: Size) -> Iterator[Task]:
    seconds = len(setup.methods) * size.test_rows * 1e-4
    yield Task(measure, {"seed": setup.seeds[0]}, takes_rankings=True, seconds=seconds)


def measure(data: Dataset, rankings: Mapping[str, Ranking], seed: int) -> Iterator[Line]:
    for name, propensities in _alternatives(data.train.label_counts, len(data.train)).items():
        yield from quantities({"mean-propensity": float(propensities.mean())}, name, seed)
        for method, ranking in rankings.items():
            hits = Judge(data.test.Y, ranking.label_set, propensities, (1, 5)).hits(ranking)
            for metric in ("PSP@1", "PSP@5", "PSP@1-unnormalised", "PSP@5-unnormalised"):
                gained, possible = (float(each.sum()) for each in hits.terms(metric))
                if possible:
                    yield Metric(
                        method=method,
                        variant="propensity-sweep",
                        propensity=name,
                        seed=seed,
                        metric=metric,
                        percent=100 * gained / possible,
                    )


def _alternatives(counts: np.ndarray, n_rows: int) -> dict[str, np.ndarray]:
    """The propensities of the sweep, by name."""
    vectors = {
        model_name("jpv", {"a": a, "b": b}): jpv(counts, n_rows, a, b)
        for a, b in (*JPV_CONSTANTS.values(), *_OTHER_CONSTANTS)
    }
    for times, name in MORE_ROWS.items():
        vectors[name] = jpv(counts * times, n_rows * times, USUAL_A, USUAL_B)
    priors = smoothed_priors(counts, n_rows)
    for gamma in (0.5, 1):
        vectors[model_name("power-law", {"gamma": gamma})] = (priors / priors.max()) ** gamma
    return vectors | {"none": np.ones(len(counts))}


def show(results: Results) -> list[Table]:
    tables = [normalisation_table(results)] if _PFASTREXML in results.entrants() else []
    return [*tables, order_table(results)]


def normalisation_table(results: Results) -> Table:
    used = measured(results, "evaluation")
    datasets = [name for name in results.ran if _PFASTREXML in results.entrants(Scope(name, "all"))]
    rows = []
    for dataset in dict.fromkeys([*datasets, _AMAZON]) if results.with_papers else datasets:
        propensities = ", ".join(used.models(dataset)) if dataset in datasets else "not run"
        for suffix, kind in (("", "Normalised"), ("-unnormalised", "Unnormalised")):
            cells = [_psp_cell(results, dataset, f"PSP@{k}{suffix}") for k in (1, 3, 5)]
            rows.append([results.dataset_title(dataset), propensities, kind, *cells])
    notes = ["! marks a value above 100%, which is evidence that the propensities are wrong."]
    if results.with_papers:
        notes.append(
            "Published figures are the poster's for Amazon-670K, and otherwise the Extreme "
            "Classification Repository's."
        )
        if reason := results.not_run(_AMAZON):
            notes.append(f"Amazon-670K was not run: {reason}")
    return Table(
        "psp-normalisation",
        "PfastreXML's PSP@k with and without normalisation",
        "The values are percentages on all labels, with 95% intervals. Unnormalised PSP@k "
        "estimates the precision on complete labels, which cannot exceed 100. Normalisation "
        "divides it by the best possible value, so the result never does.",
        ["Data set", "Propensities", "PSP", "@1", "@3", "@5"],
        rows,
        notes,
    )


def order_table(results: Results) -> Table:
    sweep = measured(results, "propensity-sweep")
    rows = []
    for dataset in sweep.datasets:
        models = dict.fromkeys([USUAL_JPV, *sweep.models(dataset)])
        usual = {k: _by_method(results, dataset, USUAL_JPV, f"PSP@{k}") for k in (1, 5)}
        for model in models if usual[1] else ():
            normalised, unnormalised = (
                {k: _by_method(results, dataset, model, f"PSP@{k}{suffix}") for k in (1, 5)}
                for suffix in ("", "-unnormalised")
            )
            best = max(normalised[1], key=normalised[1].__getitem__)
            n_pairs = math.comb(len(normalised[1]), 2)
            rows.append(
                [
                    results.dataset_title(dataset),
                    model,
                    float(sweep.values(dataset, model, "mean-propensity")[0]),
                    results.title(Entrant(best), dataset),
                    normalised[1][best],
                    unnormalised[1][best],
                    *(f"{_swaps(usual[k], normalised[k])} of {n_pairs}" for k in (1, 5)),
                    sum(_swaps(normalised[k], unnormalised[k]) for k in (1, 5)),
                ]
            )
    header = ["Data set", "Propensities", "Mean p", "Highest PSP@1", "Normalised", "Unnormalised"]
    return Table(
        "propensity-sensitivity",
        "Whether the order of the methods survives other propensities",
        "The first seed's rankings of all labels are evaluated again under other constants, under "
        "more rows at the same label frequencies, and under other models. A swap is a pair of "
        "methods whose order differs from their order in the data set's first row, however close "
        "the two are.",
        [*header, "Swaps at 1", "Swaps at 5", "Swaps by normalising"],
        rows,
        [
            "Normalising divides every method by the same number, so it cannot change their order.",
            "The power laws give the most frequent label a propensity of 1.",
        ],
    )


def _by_method(results: Results, dataset: str, model: str, metric: str) -> dict[str, float]:
    sweep = measured(results, "propensity-sweep")
    values = {
        method: sweep.percents(dataset, "propensity-sweep", method, model, metric)
        for method in sorted(set(sweep.metrics["method"]))
    }
    return {method: float(each.mean()) for method, each in values.items() if each.size}


def _swaps(first: Mapping[str, float], second: Mapping[str, float]) -> int:
    """Count the pairs of methods that the two sets of values put in opposite orders."""
    return sum(
        (first[a] - first[b]) * (second[a] - second[b]) < 0 for a, b in combinations(first, 2)
    )


def _psp_cell(results: Results, dataset: str, metric: str) -> Cell:
    theirs = published(results, dataset, _PFASTREXML.method, metric)
    theirs = theirs or listed_figures(results, dataset, _PFASTREXML.method).get(metric)
    ours = results.value(Scope(dataset, "all"), _PFASTREXML, metric)
    if ours is None or ours.mean is None:
        return Cell(published=theirs, note=ours.note if ours else "")
    mark = "!" if ours.mean > 100 else ""
    return Cell(ours.mean, ours.low, ours.high, published=theirs, mark=mark)


TARGETS = [
    table("psp-normalisation", of("methods", [_PFASTREXML.method])),
    table("propensity-sensitivity", of("propensity-sweep"), of("methods")),
]

EXPERIMENT = Experiment("propensity-sweep", tasks=tasks)
CHAPTER = Chapter(SECTION, show, place=64, targets=TARGETS)
