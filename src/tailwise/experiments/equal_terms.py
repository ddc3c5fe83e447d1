"""Every method with the same weightings to choose from, as many trials, and the same rows."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from tailwise.experiments.contract import Experiment, Search, Setup, Trial
from tailwise.experiments.splits import on_each_split, over_splits, splits_table
from tailwise.report import grid, protocols
from tailwise.report.chapter import BEST, Chapter
from tailwise.report.chapters.costs import fits
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant, Role
from tailwise.report.results import Results, Scope, is_true
from tailwise.report.table import Cell, Table
from tailwise.report.targets import of, on_equal_terms, own, ranks_on_equal_terms, table
from tailwise.report.text import listed

NAME = "equal-terms"


def trials(setup: Setup) -> list[Trial]:
    terms, from_files = setup.config["equal_terms"], setup.config["predictions"]
    setup.among(terms["ranges"])
    found = [
        Trial(
            method,
            NAME,
            Role.EQUAL_TERMS,
            search=Search(terms["trials"], terms["features"], terms["ranges"].get(method, {})),
            label_sets=(labels,) if "tail" in terms["labels"] else (labels, "tail"),
            parameter="tuned_for",
            parameter_value=labels,
        )
        for method in setup.among(terms["methods"] or setup.methods)
        if method not in from_files
        for labels in terms["labels"]
    ]
    # Each split has its own search: another's validation rows would be among its test rows.
    on_tail = [x for x in found if x.label_sets == ("tail",) and "splits" in setup.experiments]
    return [*found, *on_each_split(setup, on_tail, terms["split_methods"])]


@cache
def over_ten_splits(results: Results) -> Contest:
    entrants, references = protocols.equal_entrants(results), protocols.equal_references(results)
    return over_splits(results, "equal-terms-splits", NAME, entrants, references[:1])


def show(results: Results) -> Iterator[Table]:
    if not results.cases(NAME):
        return
    title = "On equal terms, over repeated splits"
    yield splits_table(over_ten_splits(results), title, " Each split has a search of its own.")
    for labels, words in (("tail", "the tail"), ("all", "all labels")):
        metrics = results.at_each_k("P")
        contest = protocols.on_equal_terms(results, f"{NAME}-{labels}", labels, metrics)
        caption = f"{protocols.EQUAL_TERMS} {protocols.tuning(contest)}"
        yield grid.contest_table(contest, f"On equal terms, for {words}", caption)
    yield _choices(results)


def _choices(results: Results) -> Table:
    tried = results.table("trials").query("split == 'default'")
    rows, warnings, unsearched = [], [], []
    for dataset in results.ran:
        for entrant in protocols.equal_entrants(results):
            mine = tried[(tried["dataset"] == dataset) & (tried["method"] == entrant.method)]
            if (
                entrant.variant == NAME
                and mine.empty
                and fits(results, dataset, entrant, "default")
            ):
                unsearched.append(f"{results.title(entrant)} on {results.dataset_title(dataset)}")
            for labels, search in mine.groupby("labels") if entrant.variant == NAME else ():
                lines = search.to_dict("records")
                rows.append(_row(results, Scope(dataset, labels), entrant, lines))
                if len(lines) > 1 and search["percent"].nunique() == 1:
                    warnings.append(f"{rows[-1][1]} on {rows[-1][0]}")
    caption = (
        "The validation score is the mean of P@1, P@3 and P@5 on a fifth of the training rows. The "
        "first trial has the method's usual settings. Time counts the search and the last fit. "
        "trials.csv lists every trial."
    )
    header = ["Data set", "Method", "Tuned for", "Trials", "First trial", "Best trial"]
    header += ["CPU s", "Chosen", "At the edge"]
    notes = [f"Nothing to choose from, so no search: {listed(unsearched)}."] if unsearched else []
    if any(row[-1] for row in rows):
        notes += [
            "Warning: a setting at the edge of its range may be better beyond it. Widen the range "
            "under equal_terms.ranges in the config."
        ]
    if warnings:
        notes += [f"Warning: all trials scored the same for {listed(warnings)}."]
    return Table(f"{NAME}-choices", "What equal terms chose", caption, header, rows, notes)


def _row(
    results: Results, scope: Scope, entrant: Entrant, lines: list[dict[str, Any]]
) -> list[object]:
    chosen = next(line for line in lines if is_true(line["best"]))
    costs = fits(results, scope.dataset, entrant, "default")
    seconds = next((x["fit_seconds"] for x in costs if x["parameter_value"] == scope.labels), None)
    return [
        results.dataset_title(scope.dataset),
        results.title(entrant, scope.dataset),
        scope.labels,
        len(lines),
        Cell(lines[0]["percent"]),
        Cell(chosen["percent"]),
        Cell(seconds, digits=1),
        ", ".join(f"{key} = {value}" for key, value in json.loads(chosen["settings"]).items()),
        chosen["edges"],
    ]


TARGETS = [
    table(f"{NAME}-splits", of(NAME, parameter="split")),
    *(table(f"{NAME}-{x}", ranks_on_equal_terms(x), on_equal_terms, own) for x in ("tail", "all")),
    table(f"{NAME}-choices", on_equal_terms),
]

EXPERIMENT = Experiment(NAME, trials)
CHAPTER = Chapter(BEST, show, place=1, targets=TARGETS)
