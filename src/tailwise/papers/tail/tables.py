"""The TAIL paper's Tables 2 to 5 with our figures, and the checks on its printed rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from tailwise.papers.tail.published import (
    BR,
    INSTANCE_ONLY,
    LABEL_ONLY,
    RIVALS,
    ROWS,
    TAIL,
    numbered,
    printed,
)
from tailwise.report.chapter import Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant
from tailwise.report.grid import PROTOCOL, contest_table
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table

SECTION = "TAIL in detail"


@cache
def contest(results: Results, table: str) -> Contest:
    """TAIL against the others of one of the paper's tables."""
    later = [entrant for entrant in results.competing if entrant == Entrant("pfastrexml")]
    rivals = [*RIVALS, *later, TAIL, *results.own]
    entrants, families = {
        "table2": ([BR, TAIL, *results.own], ("P", "nDCG")),
        "table3": (rivals, ("P", "nDCG")),
        "table3-psp": (rivals, ("PSP", "PSnDCG")),
        "table4": ([TAIL, INSTANCE_ONLY], ("P",)),
        "table5": ([TAIL, LABEL_ONLY], ("P",)),
    }[table]
    scopes = [Scope(name) for name in results.shown]
    return Contest(results, table, scopes, entrants, results.at_each_k(*families), [TAIL])


def show(results: Results) -> Iterator[Table]:
    found = set(results.entrants())
    if results.with_papers or {BR, TAIL} <= found:
        title = numbered(results, "Table 2", "TAIL against Binary Relevance")
        yield contest_table(contest(results, "table2"), title, PROTOCOL, printed(results, 2))
    if results.with_papers or found & set(RIVALS):
        title = numbered(results, "Table 3", "TAIL against other methods")
        yield contest_table(contest(results, "table3"), title, PROTOCOL, printed(results, 3))
        caption = "The same rankings by normalised PSP@k and PSnDCG@k."
        if results.with_papers:
            caption += (
                " The paper's caption names these, but its rows say P and nDCG and repeat TAIL's "
                "figures from Table 2, so they stand beside the plain metrics."
            )
        yield contest_table(contest(results, "table3-psp"), f"{title}, propensity-scored", caption)
    for number, entrant, kept, lost in (
        (4, INSTANCE_ONLY, "distances", "the scores of head labels"),
        (5, LABEL_ONLY, "head scores", "the distances to cluster centres"),
    ):
        if results.with_papers or entrant in found:
            title = numbered(results, f"Table {number}", f"TAIL with {kept} only")
            caption, theirs = f"TAIL in full, and without {lost}.", printed(results, 2, number)
            yield contest_table(contest(results, f"table{number}"), title, caption, theirs)
    if results.with_papers:
        yield _impossible_rows(results)


def _impossible_rows(results: Results) -> Table:
    rows = [
        [
            f"Table {row.table}",
            results.dataset_title(row.dataset),
            results.title(row.entrant).rstrip("†‡"),
            row.ndcg_fault,
            row.falling_hits_fault,
        ]
        for row in ROWS
        if row.impossible
    ]
    caption = (
        f"{len(rows)} of the {len(ROWS)} printed rows cannot come from any ranking. nDCG@1 "
        "must equal P@1, and k·P@k, the hits per 100 rows, cannot fall as k grows by more than "
        "rounding allows. We read the rows from a text copy of the paper, which may be at fault."
    )
    header = ["Table", "Data set", "Method", "nDCG@1 differs from P@1", "k·P@k falls"]
    return Table("impossible-rows", "Printed rows that cannot be right", caption, header, rows)


CHAPTER = Chapter(SECTION, show, place=20)
