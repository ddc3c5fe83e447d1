"""Our methods on all labels, beside the figures on the repository's page as of February 2020."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from tailwise.report.chapter import METRICS, Chapter
from tailwise.report.entrants import Entrant
from tailwise.report.grid import spread_note, summary_cell
from tailwise.report.results import Results, Scope, read_table
from tailwise.report.table import Cell, Table
from tailwise.report.targets import Outline, Result, Target, table
from tailwise.report.text import listed, signed

_PUBLISHED = read_table(Path(__file__).with_name("published.csv")).set_index(["dataset", "method"])


def listed_figures(results: Results, dataset: str, method: str) -> Mapping[str, float]:
    """The repository's figures in percent, if the run is compared with it. `br` is its 1-vs-All."""
    known = results.with_papers and not results.synthetic(dataset)
    return _PUBLISHED.to_dict("index").get((dataset, method), {}) if known else {}


def show(results: Results) -> Iterator[Table]:
    rows: list[list[object]] = []
    apart = []
    for dataset in results.ran:
        scope = Scope(dataset, "all")
        for entrant in results.entrants(scope):
            theirs = listed_figures(results, dataset, entrant.method)
            if entrant.method == "dismec":
                theirs = theirs or listed_figures(results, dataset, "br")
            if theirs and entrant == Entrant(entrant.method):
                cells = [summary_cell(results.value(scope, entrant, x), theirs[x]) for x in theirs]
                names = results.dataset_title(dataset), results.title(entrant, dataset)
                rows.append([*names, *cells])
                if gaps := _gaps(dict(zip(theirs, cells, strict=True))):
                    apart.append(f"{names[1].rstrip('†‡')} on {names[0]}, by {listed(gaps)}")
    caption = (
        "Our methods on all labels, beside the Extreme Classification Repository's figures. "
        "Its 1-vs-All stands beside BR, and beside DiSMEC where it lists none. Its splits and "
        "features may differ from ours; splits alone move P@1 by up to a point."
    )
    header = ["Data set", "Method", *_PUBLISHED]
    notes = [spread_note(rows)]
    if apart:
        notes.append(f"These do not match the published figures: {'; '.join(apart)}.")
    caption += " A figure matches if its interval holds the published one."
    yield Table("fidelity", "How faithful the methods are", caption, header, rows, notes)


def _gaps(cells: Mapping[str, Cell]) -> list[str]:
    """Ours less the published figure, for each metric whose interval lies to one side of that."""
    return [
        f"{signed(x.value - x.published, 1)} in {metric}"
        for metric, x in cells.items()
        if isinstance(x.value, float) and x.published and x.low is not None and x.high is not None
        if not x.low <= x.published <= x.high
    ]


def _is_listed(result: Result) -> bool:
    names = [result.method, *["br"] * (result.method == "dismec")]
    is_there = any((result.dataset, name) in _PUBLISHED.index for name in names)
    return is_there and result.experiment == "methods"


def targets(outline: Outline) -> list[Target]:
    return [table("fidelity", _is_listed)] if outline.config["show"]["papers"] else []


CHAPTER = Chapter(METRICS, show, place=42, targets=targets)
