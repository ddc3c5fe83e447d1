"""What most tables share: a line for each data set and method, a column for each metric."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tailwise.metrics.uncertainty import ALPHA
from tailwise.report.contest import Contest
from tailwise.report.entrants import PERFECT, Entrant
from tailwise.report.publication import Printed
from tailwise.report.results import Results, Scope, Summary
from tailwise.report.table import Cell, Table, as_cell
from tailwise.report.terms import contest_notes
from tailwise.report.text import listed

PROTOCOL = (
    "Only tail labels are ranked and judged. A test row without one scores 0, so even a perfect "
    "ranker is far below 100."
)


def spread_note(rows: Sequence[Sequence[object]]) -> str:
    """How to read the cells. With one seed, none has a ±."""
    seeded = any(as_cell(value).spread is not None for row in rows for value in row)
    spread = ", and ± is the standard deviation over random seeds" if seeded else ""
    return f"Values are in percent. The range under each is its 95% confidence interval{spread}."


def summary_cell(summary: Summary | None, published: float | None = None) -> Cell:
    if summary is None:
        return Cell("not run", published=published)
    if summary.mean is None:
        return Cell("undefined", published=published, note=summary.note)
    return Cell(*summary[:4], published=published, note=summary.note)


def contest_cell(
    contest: Contest,
    scope: Scope,
    entrant: Entrant,
    metric: str,
    published: float | None = None,
    asked: bool = False,
) -> Cell:
    """A missing result is blank if nobody wanted it. `asked` says that the user named it."""
    summary = contest.value(scope, entrant, metric)
    if summary is None and _scores_tail_only(contest.results, scope, entrant):
        return Cell()
    if summary is None and not asked and contest.results.unasked(scope.dataset):
        return Cell()
    cell = summary_cell(summary, published)
    if summary is None or summary.mean is None or entrant == PERFECT:
        return cell
    versus = [contest.compare(scope, metric, entrant, x) for x in contest.references[:1]]
    mark = "".join("↑" * each.above + "↓" * each.below for each in versus if each)
    return replace(cell, bold=contest.wins(scope, metric, entrant), mark=mark)


def contest_table(
    contest: Contest,
    title: str,
    caption: str,
    published: Printed | None = None,
    best_first: bool = False,
) -> Table:
    """The methods come in the contest's order, or with `best_first` by its first metric."""
    results, published = contest.results, published or {}
    rows: list[list[object]] = []
    for scope in contest.scopes:
        name, first = results.dataset_title(scope.dataset), contest.metrics[0]
        standing = contest.standing(scope, first)
        entrants = [*standing, *contest.entrants] if best_first else [*contest.entrants]
        if standing and contest.value(scope, PERFECT, first):
            entrants.append(PERFECT)
        for entrant in dict.fromkeys(entrants):
            theirs = published.get((scope.dataset, entrant), {})
            cells = [
                contest_cell(contest, scope, entrant, x, theirs.get(x)) for x in contest.metrics
            ]
            measured = any(contest.value(scope, entrant, metric) for metric in contest.metrics)
            if measured or _scores_tail_only(results, scope, entrant):
                rows.append([name, results.title(entrant, scope.dataset), *cells])
    notes = [spread_note(rows), *significance_notes(contest), *contest_notes(contest)]
    notes += not_run_notes(results, (scope.dataset for scope in contest.scopes))
    header = ["Data set", "Method", *map(_heading, contest.metrics)]
    return Table(contest.name, title, caption, header, rows, notes, contest)


def _heading(metric: str) -> str:
    """A metric within a bin of label frequency goes by the bin's name."""
    return metric.split("[")[-1].rstrip("]")


def _scores_tail_only(results: Results, scope: Scope, entrant: Entrant) -> bool:
    """Whether an entrant that lacks results on all labels has them on the tail."""
    return scope.labels == "all" and entrant in results.entrants(Scope(scope.dataset))


def significance_notes(contest: Contest, reference: str = "") -> list[str]:
    """What bold and the arrows mean. `reference` replaces the title of the arrows' method."""
    if not contest.comparisons:
        return []
    note = "A bold value is significantly higher than every other method's on that data set."
    for entrant in contest.references[:1]:
        if entrant in contest.results.entrants():
            name = reference or contest.results.title(entrant)
            note += f" ↑ and ↓ mark values that are significantly higher and lower than {name}'s."
    return [
        f"{note} The tests are paired, at the {ALPHA:.0%} level, with Bonferroni's correction for "
        "all pairs of these methods, in all of these metrics, on a data set."
    ]


def not_run_notes(results: Results, datasets: Iterable[str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    lacks = []
    for name in dict.fromkeys(datasets):
        if reason := results.not_run(name).rstrip(". "):
            by_reason.setdefault(reason, []).append(results.dataset_title(name))
        elif results.lacking(name):
            lacks.append(f"{results.dataset_title(name)}: {results.lacking(name)}")
    return lacks + [
        f"{listed(titles)} {'were' if titles[1:] else 'was'} not run: {reason}."
        for reason, titles in by_reason.items()
    ]


def plain_table(
    results: Results,
    name: str,
    title: str,
    caption: str,
    labels: str,
    entrants: Sequence[Entrant],
    metrics: Sequence[str],
) -> Table:
    """A table without tests. A metric that does not apply to a method is blank."""
    rows: list[list[object]] = []
    for dataset in results.ran:
        for entrant in entrants:
            values = [results.value(Scope(dataset, labels), entrant, name) for name in metrics]
            if any(values):
                names = results.dataset_title(dataset), results.title(entrant, dataset)
                rows.append([*names, *(summary_cell(x) if x else Cell() for x in values)])
    header = ["Data set", "Method", *map(_heading, metrics)]
    return Table(name, title, caption, header, rows, [spread_note(rows)])
