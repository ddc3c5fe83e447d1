"""The TAIL paper's Tables 2 to 5, in its own layout and beside its published figures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from tailwise.papers.tail import published
from tailwise.papers.tail.published import BR, INSTANCE_ONLY, LABEL_ONLY, RIVALS, ROWS, TAIL
from tailwise.report.chapter import Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant
from tailwise.report.grid import PROTOCOL, contest_cell, contest_table, not_run_notes
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table
from tailwise.report.targets import Needs, Outline, Target, of, own, table
from tailwise.report.text import listed

#: The methods of each table, in its order, and the metrics. Tables 2 and 3 also show the user's.
_TABLES = {
    "table2": ([BR, TAIL], ("P", "nDCG")),
    "table3": ([*RIVALS, TAIL], ("P", "nDCG")),
    "table3-psp": ([*RIVALS, Entrant("pfastrexml"), TAIL], ("PSP", "PSnDCG")),
    "table4": ([TAIL, INSTANCE_ONLY], ("P",)),
    "table5": ([TAIL, LABEL_ONLY], ("P",)),
}
_ABLATIONS = {
    4: (INSTANCE_ONLY, "distances", "the scores of head labels"),
    5: (LABEL_ONLY, "head scores", "the distances to cluster centres"),
}
_BOLD = "A bold value is significantly higher than every other method's, by paired tests."


@cache
def contest(results: Results, name: str) -> Contest:
    """Return the comparison of TAIL with the other methods of one of the paper's tables."""
    entrants, families = _TABLES[name]
    if entrants[0] != TAIL:  # The ablations have no place for the user's methods.
        entrants = [*entrants, *results.own]
    scopes = [Scope(dataset) for dataset in results.shown if dataset in results.ran]
    if name == "table2":  # On other data than the paper's, BR alone is not worth a row.
        theirs = published.paper_datasets(results)
        scopes = [x for x in scopes if x.dataset in theirs or TAIL in results.entrants(x)]
    return Contest(results, name, scopes, entrants, results.at_each_k(*families), [TAIL])


def show(results: Results) -> Iterator[Table]:
    found = set(results.entrants())
    if found & {BR, TAIL} and (results.with_papers or {BR, TAIL} <= found):
        title = published.numbered(results, "Table 2", "TAIL against Binary Relevance")
        yield _methods_down(contest(results, "table2"), title)
        yield _beside_printed(results, 2, PROTOCOL)
    if found & set(RIVALS):
        title = published.numbered(results, "Table 3", "TAIL against other methods")
        yield _methods_across(contest(results, "table3"), title, PROTOCOL)
        yield _beside_printed(results, 3, PROTOCOL)
        caption = "The same rankings, evaluated by normalised PSP@k and PSnDCG@k."
        if results.with_papers:
            caption += (
                " The caption of the paper's Table 3 names these metrics. But its rows say P and "
                "nDCG and repeat TAIL's figures from Table 2, so we compare its figures with the "
                "plain metrics."
            )
        yield _methods_across(
            contest(results, "table3-psp"), f"{title}, propensity-scored", caption
        )
    for number, (entrant, kept, lost) in _ABLATIONS.items():
        if entrant in found:
            alone = replace(contest(results, f"table{number}"), entrants=[entrant])
            title = published.numbered(results, f"Table {number}", f"TAIL with {kept} only")
            yield _methods_down(alone, title, f"TAIL without {lost}. {PROTOCOL}")
            yield _beside_printed(results, number, f"TAIL with and without {lost}.")
    if results.with_papers:
        yield _impossible_rows(results)


def _methods_down(contest: Contest, title: str, caption: str = PROTOCOL) -> Table:
    """Lay out a row for each data set and method. A single method gets no column of names."""
    results, named = contest.results, len(contest.entrants) > 1
    rows = [
        [results.dataset_title(scope.dataset), *[results.title(entrant, scope.dataset)] * named]
        + [contest_cell(contest, scope, entrant, metric) for metric in contest.metrics]
        for scope in contest.scopes
        for entrant in contest.entrants
        if entrant in results.entrants(scope)
    ]
    return _table(contest, title, caption, [*["Method"] * named, *contest.metrics], rows)


def _methods_across(contest: Contest, title: str, caption: str) -> Table:
    """Lay out a row for each data set and metric, and a column for each method that ran."""
    results = contest.results
    ran = {scope: set(contest.entrants) & set(results.entrants(scope)) for scope in contest.scopes}
    entrants = [x for x in contest.entrants if any(x in each for each in ran.values())]
    rows = [
        [results.dataset_title(scope.dataset), metric]
        + [contest_cell(contest, scope, entrant, metric) for entrant in entrants]
        for scope in contest.scopes
        for metric in contest.metrics
        if ran[scope]
    ]
    return _table(contest, title, caption, ["Metric", *map(results.title, entrants)], rows)


def _table(contest: Contest, title: str, caption: str, header: list[str], rows: Any) -> Table:
    results, titles = contest.results, {row[0] for row in rows}
    notes = ["The values are percentages, averaged over seeds."]
    notes += [_BOLD] if contest.comparisons else []
    shown = (name for name in results.ran if results.dataset_title(name) in titles)
    notes += published.stand_in_notes(results, shown) + not_run_notes(results, results.shown)
    header = ["Data set", *header]
    return Table(contest.name, title, caption, header, rows, notes, contest, values_only=True)


def _beside_printed(results: Results, number: int, caption: str) -> Table:
    whole = contest(results, f"table{number}")
    scopes = [scope for scope in whole.scopes if scope.dataset in published.paper_datasets(results)]
    shared = replace(whole, name=f"{whole.name}-published", scopes=scopes)
    title = f"Table {number} beside the published figures"
    beside = contest_table(shared, title, caption, published.printed(results, 2, number))
    # Tables 2 and 3 have the same paired tests, which must not be listed twice.
    return beside if number in _ABLATIONS else replace(beside, contest=None)


def targets(outline: Outline) -> Iterator[Target]:
    def usual(entrants: Iterable[Entrant]) -> Needs:
        return of("methods", [entrant.method for entrant in entrants])

    with_papers, ran = outline.config["show"]["papers"], {x.method for x in outline.results}
    needs: dict[int, tuple[Needs, ...]] = {3: (usual(RIVALS), usual([TAIL]), own)}
    if with_papers or {BR.method, TAIL.method} <= ran:
        needs[2] = usual([BR, TAIL]), own
    for number, (entrant, *_) in _ABLATIONS.items():
        needs[number] = (of("ablations", [entrant.method], variant=entrant.variant),)
    for number, (first, *others) in sorted(needs.items()):
        yield table(f"table{number}", first, *others)
        if with_papers:
            beside = (
                published.on_papers_data(first),
                published.on_papers_data(usual([TAIL]), *others),
            )
            yield table(f"table{number}-published", *beside)
    yield table("table3-psp", *needs[3], usual(_TABLES["table3-psp"][0]))
    if with_papers:
        yield table("impossible-rows")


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
    title = "Published rows that cannot be right"
    return Table("impossible-rows", title, caption, header, rows, [_truncation_note(results)])


def _truncation_note(results: Results) -> str:
    entrants = dict.fromkeys(row.entrant for row in ROWS if row.hits_only_first)
    theirs = [row for row in ROWS if row.entrant in entrants]
    names = listed([results.title(entrant).rstrip("†‡") for entrant in entrants])
    return (
        f"In {sum(row.hits_only_first for row in theirs)} of the {len(theirs)} printed rows of "
        f"{names}, and in no other, P@3 is a third of P@1 and P@5 a fifth, to within rounding. "
        "So those runs had no hit after rank 1, which suggests that their rankings were cut short."
    )


CHAPTER = Chapter(published.SECTION, show, place=20, targets=targets)
