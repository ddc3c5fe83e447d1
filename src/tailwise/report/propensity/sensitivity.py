"""The tables on what normalisation hides, and on what a change of propensities changes."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations

from tailwise.report.entrants import Entrant
from tailwise.report.propensity._lookup import USUAL_JPV, experiment, published
from tailwise.report.results import Results, Scope
from tailwise.report.table import Cell, Table

_PFASTREXML = Entrant("pfastrexml")
_AMAZON = "amazon-670k"


def normalisation_table(results: Results) -> Table:
    used = experiment(results, "evaluation")
    datasets = [name for name in results.ran if _PFASTREXML in results.entrants(Scope(name, "all"))]
    rows = []
    for dataset in dict.fromkeys([*datasets, *[_AMAZON] * results.with_papers]):
        title = results.dataset_title(dataset) if dataset in results.datasets else "Amazon-670K"
        propensities = ", ".join(used.models(dataset)) if dataset in datasets else "not run"
        for suffix, kind in (("", "Normalised"), ("-unnormalised", "Unnormalised")):
            cells = [_psp_cell(results, dataset, f"PSP@{k}{suffix}") for k in (1, 3, 5)]
            rows.append([title, propensities, kind, *cells])
    notes = ["! Above 100%, which no precision can be: evidence against the propensities."]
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
        "Percent, on all labels, with 95% intervals. Unnormalised PSP@k estimates the precision on "
        "complete labels. Normalising divides it by the best possible, so it stays within 100.",
        ["Data set", "Propensities", "PSP", "@1", "@3", "@5"],
        rows,
        notes,
    )


def order_table(results: Results) -> Table:
    sweep = experiment(results, "propensity-sweep")
    rows = []
    for dataset in sweep.datasets:
        models = dict.fromkeys([USUAL_JPV, *sweep.models(dataset)])
        usual = {k: _by_method(results, dataset, USUAL_JPV, f"PSP@{k}") for k in (1, 5)}
        for model in models if usual[1] else ():
            scaled, plain = (
                {k: _by_method(results, dataset, model, f"PSP@{k}{suffix}") for k in (1, 5)}
                for suffix in ("", "-unnormalised")
            )
            best = max(scaled[1], key=scaled[1].__getitem__)
            pairs = len(scaled[1]) * (len(scaled[1]) - 1) // 2
            rows.append(
                [
                    results.dataset_title(dataset),
                    model,
                    float(sweep.values(dataset, model, "mean-propensity")[0]),
                    results.title(Entrant(best), dataset),
                    scaled[1][best],
                    plain[1][best],
                    *(f"{_swaps(usual[k], scaled[k])} of {pairs}" for k in (1, 5)),
                    sum(_swaps(scaled[k], plain[k]) for k in (1, 5)),
                ]
            )
    header = ["Data set", "Propensities", "Mean p", "Highest PSP@1", "Normalised", "Unnormalised"]
    return Table(
        "propensity-sensitivity",
        "Whether the order of the methods survives other propensities",
        "The same rankings of all labels, from the first seed, under other constants, more rows at "
        "the same label frequencies, and other models. A swap is a pair of methods whose order "
        "differs from that in the data set's first row, however close the two are.",
        [*header, "Swaps at 1", "Swaps at 5", "Swaps by normalising"],
        rows,
        [
            "Normalising divides every method by the same number, so it cannot change their order.",
            "The power laws give the most frequent label a propensity of 1.",
        ],
    )


def _by_method(results: Results, dataset: str, model: str, metric: str) -> dict[str, float]:
    sweep = experiment(results, "propensity-sweep")
    values = {
        method: sweep.percents(dataset, "propensity-sweep", method, model, metric)
        for method in sorted(set(sweep.metrics["method"]))
    }
    return {method: float(each.mean()) for method, each in values.items() if each.size}


def _swaps(first: Mapping[str, float], second: Mapping[str, float]) -> int:
    return sum(
        (first[a] - first[b]) * (second[a] - second[b]) < 0 for a, b in combinations(first, 2)
    )


def _psp_cell(results: Results, dataset: str, metric: str) -> Cell:
    theirs = None
    if results.with_papers and not results.synthetic(dataset):
        table = results.published("repository-results").set_index(["dataset", "method"])
        theirs = published(results, dataset, _PFASTREXML.method, metric)
        if metric in table and (dataset, _PFASTREXML.method) in table.index:
            theirs = theirs or float(table.loc[(dataset, _PFASTREXML.method), metric])
    ours = results.value(Scope(dataset, "all"), _PFASTREXML, metric)
    if ours is None or ours.mean is None:
        return Cell(published=theirs, note=ours.note if ours else "")
    return Cell(ours.mean, ours.low, ours.high, published=theirs, mark="!" * (ours.mean > 100))
