"""Which method does best on the tail, and every paired test behind the marks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tailwise.report.contest import REPOSITORY_SPLITS, Contest, repository_splits
from tailwise.report.contests import Contests
from tailwise.report.entrants import PERFECT, POOLED
from tailwise.report.published import printed
from tailwise.report.results import Scope
from tailwise.report.table import Cell, Table
from tailwise.report.tables import grid
from tailwise.report.tables.paper import PROTOCOL


def tables(contests: Contests) -> Iterator[Table]:
    if contests.headline.entrants:
        yield _headline(contests.headline)
    if POOLED in contests.competing:
        caption = "The tail labels of the default split."
        yield grid.contest_table(contests.baselines, "Pooled against the baselines", caption)
    if contests.splits.scopes:
        yield _over_splits(contests.splits, "The tail over repeated splits")
    if contests.same_weighting.scopes:
        remark = " Pooled applies idf to its input. Here it does not, so all see the same features."
        yield _over_splits(contests.same_weighting, "Pooled without its own weighting", remark)
    if contests.ablation.scopes:
        caption = "Pooled in full, and with one part taken away at a time."
        yield grid.contest_table(contests.ablation, "What each part of Pooled adds", caption)


def _over_splits(contest: Contest, title: str, remark: str = "") -> Table:
    count = max(len(repository_splits(contest.results, x.dataset)) for x in contest.scopes)
    caption = f"Means over {count} splits from the Extreme Classification Repository.{remark}"
    table = grid.contest_table(contest, title, caption)
    note = (
        "Percent. ± is the standard deviation over splits. The splits overlap, so intervals "
        "and tests use Nadeau and Bengio's corrected t-test."
    )
    return replace(table, notes=[note, *table.notes[1:]])


def _headline(contest: Contest) -> Table:
    results, metric = contest.results, contest.metrics[0]
    theirs = printed(results, 2, 3)
    rows: list[list[object]] = []
    for entrant in [*contest.entrants, PERFECT]:
        rows.append([results.title(entrant)])
        for scope in contest.scopes:
            published = theirs.get((scope.dataset, entrant), {}).get(metric)
            rows[-1].append(grid.contest_cell(contest, scope, entrant, metric, published))
    header = ["Method", *(results.dataset_title(scope.dataset) for scope in contest.scopes)]
    notes = [grid.SPREAD_NOTE, *grid.significance_notes(contest)]
    notes += grid.not_run_notes(results, results.shown)
    return Table(contest.name, f"Tail {metric} of every method", PROTOCOL, header, rows, notes)


def tail_sizes(contest: Contest) -> Iterator[Table]:
    results = contest.results
    rows = [
        [
            results.dataset_title(scope.dataset),
            f"{100 * (scope.fraction or 0):g}%",
            *(
                grid.contest_cell(contest, scope, entrant, contest.metrics[0])
                for entrant in [*contest.entrants, PERFECT]
            ),
        ]
        for scope in contest.scopes
    ]
    if rows:
        titles = map(results.title, [*contest.entrants, PERFECT])
        header = ["Data set", "Tail size", *titles]
        title = f"Tail {contest.metrics[0]} by the size of the tail"
        notes = [grid.SPREAD_NOTE, *grid.significance_notes(contest)]
        yield Table(contest.name, title, "The size is a share of the labels.", header, rows, notes)


def paired_tests(contests: list[Contest]) -> Iterator[Table]:
    rows = []
    for contest in contests:
        results = contest.results
        for (scope, metric, *entrants), comparison in contest.comparisons.items():
            mean, low, high, p = comparison.difference
            significant = comparison.above or comparison.below
            names = [results.title(entrant, scope.dataset) for entrant in entrants]
            start = [contest.name, results.dataset_title(scope.dataset) + _detail(scope), metric]
            numbers = [Cell(x, digits=4) for x in (p, comparison.adjusted_p)]
            rows.append([*start, *names, Cell(mean, bold=significant), low, high, *numbers])
    if rows:
        caption = (
            "The first method minus the second, in points, with a 95% interval that is not "
            "corrected. The p-values are corrected within each table. Bold is significant."
        )
        header = ["Table", "Data set", "Metric", "First", "Second", "Difference", "Low", "High"]
        yield Table("paired-tests", "Every paired test", caption, [*header, "p", "Holm's p"], rows)


def _detail(scope: Scope) -> str:
    if scope.split == REPOSITORY_SPLITS:
        return ", over splits"
    return "" if scope.fraction is None else f", tail of {100 * scope.fraction:g}%"
