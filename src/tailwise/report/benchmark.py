"""A benchmark's own table: our methods on one data set, above figures that others published."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from tailwise.report import grid, protocols
from tailwise.report.contest import Contest
from tailwise.report.results import Results, Scope
from tailwise.report.table import Cell, Table
from tailwise.report.targets import Needs, Target, on_all_labels, own, ranks_on_equal_terms, table

SECTION = "Published benchmarks"


def beside_published(
    contest: Contest, dataset: str, caption: str, published: pd.DataFrame
) -> Table:
    """A column for each of the contest's label sets and metrics on the data set.

    `published` has the column `entry`, and metrics on all labels. None of its figures stands beside
    synthetic data.
    """
    contest = replace(contest, scopes=[x for x in contest.scopes if x.dataset == dataset])
    results, rows = contest.results, list[list[object]]()
    columns = [(scope, metric) for scope in contest.scopes for metric in contest.metrics]
    name = results.dataset_title(dataset)
    for entrant in contest.entrants:
        cells = [
            grid.contest_cell(contest, x, entrant, y) if contest.value(x, entrant, y) else Cell()
            for x, y in columns
        ]
        if any(cell != Cell() for cell in cells):
            rows.append([name, results.title(entrant, dataset), *cells])
    for line in published.to_dict("records") if rows and not results.synthetic(dataset) else ():
        figures = (line.get(metric) if x.labels == "all" else None for x, metric in columns)
        cells = [Cell() if pd.isna(x) else Cell(published=x) for x in figures]
        rows.append([name, line["entry"], *cells])
    title = f"Beside the published results of {name}"
    header = ["Data set", "Method", *(metric for _, metric in columns)]
    notes = [grid.spread_note(rows), *grid.significance_notes(contest)]
    return Table(contest.name, title, caption, header, rows, notes, contest)


def on_both_terms(
    results: Results,
    scopes: Sequence[Scope],
    metrics: Sequence[str],
    caption: str,
    published: pd.DataFrame,
) -> Iterator[Table]:
    """The `targets` of the data set of these scopes, of which the first is all its labels."""
    dataset = scopes[0].dataset
    usual = protocols.as_published(results, f"{dataset}-results", metrics)
    yield beside_published(replace(usual, scopes=scopes), dataset, caption, published)
    tuned = protocols.on_equal_terms(results, f"{dataset}-equal-terms", "all", metrics)
    if scopes[0] in tuned.scopes:
        tuning = protocols.tuning(replace(tuned, scopes=scopes[:1]))
        caption = f"{protocols.EQUAL_TERMS} {tuning} {caption}"
        shown = beside_published(replace(tuned, scopes=scopes), dataset, caption, published)
        yield replace(shown, title=f"{shown.title}, on equal terms")


def targets(dataset: str) -> list[Target]:
    def on_it(needs: Needs) -> Needs:
        return lambda result: result.dataset == dataset and needs(result)

    return [
        table(f"{dataset}-results", on_it(on_all_labels)),
        table(f"{dataset}-equal-terms", on_it(ranks_on_equal_terms("all")), on_it(own)),
    ]
