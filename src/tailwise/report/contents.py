"""Everything that a run reports, in the order of its page."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from tailwise.report.chapter import Chapter
from tailwise.report.claim import Claim
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant
from tailwise.report.figure import Figure
from tailwise.report.grid import not_run_notes
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table
from tailwise.report.targets import Target, table

#: The table of every other table's tests.
PAIRED_TESTS = table("paired-tests", lambda result: bool(result.method))
_MARKS = {
    "†": "A reconstruction: our sources specify this method only in part.",
    "‡": "Uses a feature weighting of its own, in place of the data set's.",
}


class Contents:
    """The tables, figures and claims that the chapters make of a run's results."""

    def __init__(self, results: Results, chapters: Iterable[Chapter]) -> None:
        self.results, self._chapters = results, sorted(chapters, key=lambda each: each.place)

    @cached_property
    def sections(self) -> dict[str, list[Table | Figure]]:
        shown = [(x.title, item) for x in self._chapters for item in x.show(self.results)]
        contests = [item.contest for _, item in shown if isinstance(item, Table) and item.contest]
        sections: dict[str, list[Table | Figure]] = {}
        for title, item in [*shown, ("Statistical tests", _paired_tests(contests))]:
            if isinstance(item, Figure) or item.rows:
                sections.setdefault(title, []).append(_with_mark_notes(item))
        return sections

    @cached_property
    def items(self) -> dict[str, Table | Figure]:
        """The tables and figures by name."""
        found = [item for section in self.sections.values() for item in section]
        named = {item.name: item for item in found}
        assert len(named) == len(found), "One table or figure would overwrite another."
        return named

    def item(self, target: Target) -> Table | Figure:
        """A table or figure that was asked for. If the data gave it no results, it says so."""
        if target.name in self.items:
            return self.items[target.name]
        words, notes = (
            "This run has no results for it.",
            not_run_notes(self.results, self.results.shown),
        )
        if target.is_figure:
            return Figure(target.name, "", "", lambda canvas: canvas.suptitle(words))
        return Table(target.name, target.name, words, ["Data set"], [], notes)

    @cached_property
    def claims(self) -> list[Claim]:
        """The claims, each pointing only to evidence that the run shows."""
        return [
            replace(claim, evidence=[name for name in claim.evidence if name in self.items])
            for chapter in self._chapters
            for claim in chapter.claims(self.results)
        ]


def _with_mark_notes(item: Table | Figure) -> Table | Figure:
    if isinstance(item, Figure):
        return item
    text = " ".join([*item.header, *item.texts])
    notes = [f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in text]
    return replace(item, notes=[*item.notes, *notes])


def _title(contest: Contest, entrant: Entrant, dataset: str) -> str:
    """With the variant, if another entrant of the table has the same title."""
    title = contest.results.title(entrant, dataset)
    others = (x for x in contest.entrants if x.method == entrant.method and x != entrant)
    shared = any(contest.results.title(x, dataset) == title for x in others)
    return f"{title} ({entrant.variant})" if shared else title


def _paired_tests(contests: Iterable[Contest]) -> Table:
    rows = []
    for contest in contests:
        results = contest.results
        for (scope, metric, *entrants), comparison in contest.comparisons.items():
            mean, low, high, p = comparison.difference
            place = results.dataset_title(scope.dataset)
            place += f", {scope.labels} labels" * (len({x.labels for x in contest.scopes}) > 1)
            place += ", over splits" if scope in contest.repeats else ""
            place += "" if scope.fraction is None else f", tail of {100 * scope.fraction:g}%"
            names = [_title(contest, entrant, scope.dataset) for entrant in entrants]
            digits, significant = comparison.digits, comparison.above or comparison.below
            cells = [Cell(mean, digits=digits, bold=significant)]
            cells += [Cell(end, digits=digits) for end in (low, high)]
            cells += [Cell(x, digits=4, never_zero=True) for x in (p, comparison.adjusted_p)]
            family = contest.family(scope.dataset)
            rows.append([contest.name, place, metric, *names, *cells, family])
    caption = (
        "Each difference is the first method's score minus the second's, in percentage points. Low "
        "and High are the ends of its 95% confidence interval, and a difference is bold if that "
        "excludes zero. The interval and the corrected p-value allow for the number of tests in "
        "the family, which is all of one table's pairs of methods on one data set."
    )
    header = ["Table", "Data set", "Metric", "First", "Second", "Difference", "Low", "High"]
    header += ["p", "Corrected p", "Family"]
    return Table(PAIRED_TESTS.name, "Every paired test", caption, header, rows)
