"""The TAIL paper's Tables 2 to 5 with our figures, and the checks on its printed rows."""

from __future__ import annotations

from collections.abc import Iterator

from tailwise.report.contests import Contests
from tailwise.report.entrants import BR, INSTANCE_ONLY, LABEL_ONLY, RIVALS, TAIL
from tailwise.report.published import printed, printed_rows
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.tables.grid import contest_table, numbered

PROTOCOL = (
    "Only tail labels are ranked and judged. A test row without one scores 0, so even a perfect "
    "ranker is far below 100."
)


def tables(contests: Contests) -> Iterator[Table]:
    results = contests.results
    found = set(results.entrants())
    if results.with_papers or {BR, TAIL} <= found:
        title = numbered(results, "Table 2", "TAIL against Binary Relevance")
        yield contest_table(contests.table2, title, PROTOCOL, printed(results, 2))
    if results.with_papers or found & set(RIVALS):
        title = numbered(results, "Table 3", "TAIL against other methods")
        yield contest_table(contests.table3, title, PROTOCOL, printed(results, 3))
        caption = "The same rankings by normalised PSP@k and PSnDCG@k."
        if results.with_papers:
            caption += (
                " The paper's caption names these, but its rows say P and nDCG and repeat TAIL's "
                "figures from Table 2, so they stand beside the plain metrics."
            )
        yield contest_table(contests.table3_psp, f"{title}, propensity-scored", caption)
    for number, contest, entrant, kept, lost in (
        (4, contests.table4, INSTANCE_ONLY, "distances", "the scores of head labels"),
        (5, contests.table5, LABEL_ONLY, "head scores", "the distances to cluster centres"),
    ):
        if results.with_papers or entrant in found:
            title = numbered(results, f"Table {number}", f"TAIL with {kept} only")
            caption = f"TAIL in full, and without {lost}."
            yield contest_table(contest, title, caption, printed(results, 2, number))
    if results.with_papers:
        yield _impossible_rows(results)


def _impossible_rows(results: Results) -> Table:
    everything = printed_rows(results)
    rows = [
        [
            f"Table {row.table}",
            results.dataset_title(row.dataset),
            results.title(row.entrant).rstrip("†‡"),
            row.ndcg_fault,
            row.falling_hits_fault,
        ]
        for row in everything
        if row.impossible
    ]
    caption = (
        f"{len(rows)} of the {len(everything)} printed rows cannot come from any ranking. nDCG@1 "
        "must equal P@1, and k·P@k, the hits per 100 rows, cannot fall as k grows by more than "
        "rounding allows. We read the rows from a text copy of the paper, which may be at fault."
    )
    header = ["Table", "Data set", "Method", "nDCG@1 differs from P@1", "k·P@k falls"]
    return Table("impossible-rows", "Printed rows that cannot be right", caption, header, rows)
