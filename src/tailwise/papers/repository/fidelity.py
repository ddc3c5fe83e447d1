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
    """Return the Extreme Classification Repository's figures in percent. `br` is its 1-vs-All."""
    known = results.with_papers and not results.synthetic(dataset)
    return _PUBLISHED.to_dict("index").get((dataset, method), {}) if known else {}


def show(results: Results) -> Iterator[Table]:
    rows: list[list[object]] = []
    mismatches = []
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
                    mismatches.append(f"{names[1].rstrip('†‡')} on {names[0]}, by {listed(gaps)}")
    caption = (
        "Our implementations on all labels, beside the figures of the Extreme Classification "
        "Repository. BR is compared with its 1-vs-All, and so is DiSMEC where it lists no DiSMEC. "
        "Its splits and features may differ from ours, and the split alone can move P@1 by up to a "
        "point. A figure matches if its interval contains the published one."
    )
    header = ["Data set", "Method", *_PUBLISHED]
    notes = [spread_note(rows)]
    if mismatches:
        notes.append(f"These do not match the published figures: {'; '.join(mismatches)}.")
    yield Table(
        "fidelity", "Our baselines beside their published results", caption, header, rows, notes
    )


def _gaps(cells: Mapping[str, Cell]) -> list[str]:
    """Describe our value minus the published one, wherever our interval does not contain that."""
    return [
        f"{signed(x.value - x.published, 1)} in {metric}"
        for metric, x in cells.items()
        if isinstance(x.value, float) and x.published and x.low is not None and x.high is not None
        if not x.low <= x.published <= x.high
    ]


def _is_listed(result: Result) -> bool:
    names = ["dismec", "br"] if result.method == "dismec" else [result.method]
    is_there = any((result.dataset, name) in _PUBLISHED.index for name in names)
    return is_there and result.experiment == "methods"


def targets(outline: Outline) -> list[Target]:
    return [table("fidelity", _is_listed)] if outline.config["show"]["papers"] else []


CHAPTER = Chapter(METRICS, show, place=42, targets=targets)
