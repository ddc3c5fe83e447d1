"""The tables on labels without a training row."""

from __future__ import annotations

from collections.abc import Iterator

from tailwise.experiments.label_text import NAME, THESAURUS, TITLE, changes
from tailwise.report import grid
from tailwise.report.chapter import Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import Role
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table
from tailwise.report.targets import of, table
from tailwise.text.label_sets import UNSEEN, VOCABULARY

_AMONG_UNSEEN = (
    "Only the labels that have text and no training row are ranked and evaluated. So only methods "
    "that read text take part, and none of them is tuned for these labels. A test row without such "
    "a label scores 0 in P@k, and does not count towards recall."
)


def on_split(results: Results, name: str, split: str, labels: str, metrics: list[str]) -> Contest:
    """Return the comparison on the data sets that have results in this split and label set."""
    scopes = [Scope(dataset, labels, split) for dataset in results.ran]
    scopes = [x for x in scopes if results.settled(x) in {y.scope for y in results.cases(NAME)}]
    ran = {entrant for scope in scopes for entrant in results.entrants(scope)}
    left_out = Role.CEILING, Role.EQUAL_TERMS
    entrants = [x for x in results.entrants() if x in ran and x.role not in left_out]
    references = [entrant for entrant in results.references if entrant in ran]
    return Contest(results, name, scopes, entrants, metrics, references[:1])


def show(results: Results) -> Iterator[Table]:
    metrics = [f"recall@{results.ks[-1]}-micro", f"P@{results.ks[0]}"]
    caption = (
        f"{_AMONG_UNSEEN} These figures flatter every method if the data set lists only labels "
        "that some row uses, as the catalogue's data sets do. Every ranked label is then right for "
        "some held-out row, whereas a real vocabulary has many labels that are never right."
    )
    contest = on_split(results, "unseen-labels", "default", UNSEEN, metrics)
    yield grid.contest_table(contest, "Labels with no training row", caption)

    caption = f"{_AMONG_UNSEEN} The thesaurus's labels that no row uses are ranked too."
    contest = on_split(results, "unseen-thesaurus", THESAURUS, UNSEEN, metrics)
    yield grid.contest_table(contest, "Labels with no training row, in a whole thesaurus", caption)

    metrics = [f"P@{results.ks[0]}", f"P@{results.ks[-1]}", f"PSP@{results.ks[-1]}"]
    yield _whole_vocabulary(on_split(results, "vocabulary", THESAURUS, VOCABULARY, metrics))


def _whole_vocabulary(contest: Contest) -> Table:
    results, rows = contest.results, []
    for scope in contest.scopes:
        last, title = scope._replace(labels="all"), results.dataset_title(scope.dataset)
        tests = {
            (x, metric): changes.change(results, metric, (last, x), (scope, x))
            for x in contest.entrants
            if x in results.entrants(scope)
            for metric in contest.metrics
        }
        for (entrant, metric), cell in changes.cells(tests).items():
            values = (grid.summary_cell(results.value(x, entrant, metric)) for x in (last, scope))
            rows.append([title, results.title(entrant, scope.dataset), metric, *values, cell])
    caption = (
        "All labels of the thesaurus are ranked and evaluated. Those with no training row are "
        "either put last, or scored by their text like the rest, although most of them are never "
        "right."
    )
    header = ["Data set", "Method", "Metric", "Put last", "Scored", "Change"]
    title = "What it costs to rank a whole thesaurus"
    return Table(contest.name, title, caption, header, rows, [grid.spread_note(rows), changes.NOTE])


TARGETS = [
    table("unseen-labels", of(NAME, split="default")),
    *(table(name, of(NAME, split=THESAURUS)) for name in ("unseen-thesaurus", "vocabulary")),
]

CHAPTER = Chapter(TITLE, show, place=21, targets=TARGETS)
