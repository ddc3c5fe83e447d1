"""Everything that a run reports, in the order of its page."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tailwise.report import propensity
from tailwise.report.claim import Claim
from tailwise.report.claims import comparison as comparison_claims
from tailwise.report.claims import pooled as pooled_claims
from tailwise.report.claims import tail as tail_claims
from tailwise.report.contests import Contests
from tailwise.report.figure import Figure
from tailwise.report.figures import headline, sensitivity
from tailwise.report.figures import paper as paper_figures
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.tables import comparison, costs, data, metrics
from tailwise.report.tables import paper as paper_tables

_MARKS = {
    "†": "A reconstruction: our sources specify the method only in part.",
    "‡": "Uses the feature weighting of its own recipe, not the data set's.",
}


class Section(NamedTuple):
    name: str
    title: str
    items: list[Table | Figure]


class Contents:
    """The tables, figures and claims that a run's results support."""

    def __init__(self, results: Results) -> None:
        self.results, self._contests = results, Contests(results)

    def figures(self) -> list[Figure]:
        return [figure for group in self._figures().values() for figure in group]

    def tables(self) -> list[Table]:
        return [x for section in self.sections() for x in section.items if isinstance(x, Table)]

    def sections(self) -> list[Section]:
        results, contests, figures = self.results, self._contests, self._figures()
        tail = "The TAIL paper, rebuilt" if results.with_papers else "TAIL in detail"
        paper: list[Table | Figure] = [*paper_tables.tables(contests), *figures["tail"]]
        sections = [
            Section(
                "best",
                "Which method ranks the tail best",
                [*figures["headline"], *comparison.tables(contests)],
            ),
            Section(
                "tail",
                tail,
                [*paper, *comparison.tail_sizes(contests.tail_sizes), *figures["sensitivity"]],
            ),
            Section("metrics", "All labels and other metrics", [*metrics.tables(contests)]),
            Section(
                "propensities",
                "Propensities",
                [*figures["propensities"], *propensity.tables(results)],
            ),
            Section(
                "data", "The data", [*data.table1(results), *figures["data"], *data.audit(results)]
            ),
            Section("cost", "Costs", [*costs.tables(results)]),
            Section("tests", "Tests", [*comparison.paired_tests(contests.all)]),
        ]
        return [x._replace(items=list(_with_mark_notes(x.items))) for x in sections if x.items]

    def claims(self, sections: list[Section]) -> list[Claim]:
        """The claims, each pointing only to evidence that the `sections` hold."""
        contests, found = self._contests, []
        if self.results.with_papers:
            found += [*tail_claims.claims(contests), *propensity.claims(self.results)]
            found += pooled_claims.claims(contests)
        found += comparison_claims.claims(contests)
        names = {item.name for section in sections for item in section.items}
        return [replace(x, evidence=[name for name in x.evidence if name in names]) for x in found]

    def _figures(self) -> dict[str, list[Figure]]:
        results, contests = self.results, self._contests
        sizes = paper_figures.tail_sizes(contests.tail_sizes)
        return {
            "headline": [*headline.figures(contests.headline)],
            "data": [*paper_figures.label_frequencies(results)],
            "tail": [*paper_figures.feature_kinds(results), *sizes],
            "sensitivity": [*sensitivity.figures(results)],
            "propensities": [*propensity.figures(results)],
        }


def _with_mark_notes(items: Iterable[Table | Figure]) -> Iterator[Table | Figure]:
    for item in items:
        if isinstance(item, Table):
            text = str([item.header, [x for row in item.rows for x in row if isinstance(x, str)]])
            notes = [f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in text]
            item = replace(item, notes=[*item.notes, *notes])
        yield item
