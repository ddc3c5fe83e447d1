"""Tune every method with the same feature weightings, number of trials and validation rows."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from tailwise.experiments.contract import Experiment, Search, Setup, Trial
from tailwise.experiments.splits import on_each_split, over_splits, splits_table
from tailwise.report import grid, protocols
from tailwise.report.chapter import BEST, Chapter
from tailwise.report.chapters.costs import fits
from tailwise.report.chapters.metrics import recall_by_frequency
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant, Role
from tailwise.report.results import Results, Scope, is_true
from tailwise.report.table import Cell, Table
from tailwise.report.targets import of, on_equal_terms, own, ranks_on_equal_terms, table
from tailwise.report.terms import short_ranking_notes
from tailwise.report.text import listed

NAME = "equal-terms"


def trials(setup: Setup) -> list[Trial]:
    terms, from_files = setup.config["equal_terms"], setup.config["predictions"]
    setup.among(terms["ranges"])
    unsearched = [labels for labels in ("tail", "all") if labels not in terms["labels"]]
    found = [
        Trial(
            method,
            NAME,
            Role.EQUAL_TERMS,
            search=Search(terms["trials"], terms["features"], terms["ranges"].get(method, {})),
            label_sets=(labels, *unsearched),
            parameter="tuned_for",
            parameter_value=labels,
        )
        for method in setup.among(terms["methods"] or setup.methods)
        if method not in from_files
        for labels in terms["labels"]
    ]
    # Each split has its own search: another's validation rows would be among its test rows.
    on_tail = [replace(x, label_sets=("tail",)) for x in found if x.label_sets[0] == "tail"]
    repeated = on_tail if "splits" in setup.experiments else []
    return [*found, *on_each_split(setup, repeated, terms["split_methods"])]


def show(results: Results) -> Iterator[Table]:
    if not results.cases(NAME):
        return
    entrants, references = protocols.equal_entrants(results), protocols.equal_references(results)
    contest = over_splits(results, f"{NAME}-splits", NAME, entrants, references[:1])
    title = "On equal terms, over repeated splits"
    yield splits_table(contest, title, " The settings are chosen separately on each split.")
    yield _on_the_tail(results)
    yield from _on_all_labels(results)
    yield _choices(results)


def _caption(contest: Contest) -> str:
    return f"{protocols.EQUAL_TERMS} {protocols.tuning(contest)}"


def _on_the_tail(results: Results) -> Table:
    metrics = [*results.at_each_k("P"), "RP@1"] if 1 in results.ks else results.at_each_k("P")
    contest = protocols.on_equal_terms(results, f"{NAME}-tail", "tail", metrics)
    caption = f"{_caption(contest)} {grid.PROTOCOL}"
    if "RP@1" in metrics:
        caption += " RP@1 is P@1 on only those rows that have a tail label."
    shown = grid.contest_table(contest, "On equal terms, for the tail", caption)
    return replace(shown, notes=[*shown.notes, *short_ranking_notes(contest)])


def _on_all_labels(results: Results) -> Iterator[Table]:
    contest, k = protocols.all_labels_on_equal_terms(results), results.ks[-1]
    caption = _caption(contest)
    remark = "PSP@k is normalised. A method that scores tail labels only has blank cells."
    yield grid.contest_table(contest, "On equal terms, for all labels", f"{caption} {remark}")
    if bins := recall_by_frequency(results, k):
        caption += (
            " All labels are ranked together. Each column takes the true labels that have that "
            f"many training rows, and gives the share of them that are among their row's first {k} "
            "suggestions."
        )
        title = f"On equal terms: micro recall@{k} by label frequency"
        contest = replace(contest, name=f"{NAME}-frequency", metrics=bins)
        yield grid.contest_table(contest, title, caption)


def _choices(results: Results) -> Table:
    tried = results.table("trials").query("split == 'default'")
    rows, all_tied, unsearched = [], [], []
    tuned = [entrant for entrant in protocols.equal_entrants(results) if entrant.variant == NAME]
    for dataset, entrant in product(results.ran, tuned):
        own_trials = tried[(tried["dataset"] == dataset) & (tried["method"] == entrant.method)]
        if own_trials.empty and fits(results, dataset, entrant, "default"):
            unsearched.append(f"{results.title(entrant)} on {results.dataset_title(dataset)}")
        for labels, search in own_trials.groupby("labels"):
            rows.append(_row(results, Scope(dataset, labels), entrant, search.to_dict("records")))
            if len(search) > 1 and search["percent"].nunique() == 1:
                all_tied.append(f"{rows[-1][1]} on {rows[-1][0]}")
    caption = (
        "A trial's score is the mean of P@1, P@3 and P@5 on the validation rows, which are a fifth "
        "of the training rows. The first trial has the method's usual settings. The CPU time "
        "covers the search and the final fit. trials.csv lists every trial."
    )
    header = ["Data set", "Method", "Tuned for", "Trials", "First trial", "Best trial"]
    header += ["CPU s", "Chosen", "At the edge"]
    notes = [f"Nothing to choose from, so no search: {listed(unsearched)}."] if unsearched else []
    if any(row[-1] for row in rows):
        notes += [
            "Warning: a setting at the edge of its range may be better beyond it. Widen the range "
            "under equal_terms.ranges in the config."
        ]
    if all_tied:
        notes += [f"Warning: all trials scored the same for {listed(all_tied)}."]
    return Table(
        f"{NAME}-choices", "The settings chosen on equal terms", caption, header, rows, notes
    )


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
    *(
        table(f"{NAME}-{name}", ranks_on_equal_terms(labels), on_equal_terms, own)
        for name, labels in (("tail", "tail"), ("all", "all"), ("frequency", "all"))
    ),
    table(f"{NAME}-choices", on_equal_terms),
]

EXPERIMENT = Experiment(NAME, trials)
CHAPTER = Chapter(BEST, show, place=1, targets=TARGETS)
