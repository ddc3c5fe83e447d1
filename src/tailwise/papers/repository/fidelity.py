"""Our methods on all labels, beside the figures on the repository's page as of February 2020."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from tailwise.report.chapter import METRICS, Chapter
from tailwise.report.entrants import Entrant
from tailwise.report.grid import spread_note, summary_cell
from tailwise.report.results import Results, Scope, read_table
from tailwise.report.table import Table
from tailwise.report.targets import Outline, Result, Target, table

_PUBLISHED = read_table(Path(__file__).with_name("published.csv")).set_index(["dataset", "method"])


def listed_figures(results: Results, dataset: str, method: str) -> Mapping[str, float]:
    """The repository's figures in percent, if the run is compared with it. `br` is its 1-vs-All."""
    known = results.with_papers and not results.synthetic(dataset)
    return _PUBLISHED.to_dict("index").get((dataset, method), {}) if known else {}


def show(results: Results) -> Iterator[Table]:
    rows: list[list[object]] = []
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
    caption = (
        "Our methods on all labels, beside the Extreme Classification Repository's figures. "
        "Its 1-vs-All stands beside BR, and beside DiSMEC where it lists none. Its splits and "
        "features may differ from ours; splits alone move P@1 by up to a point."
    )
    header = ["Data set", "Method", *_PUBLISHED]
    yield Table(
        "fidelity", "How faithful the methods are", caption, header, rows, [spread_note(rows)]
    )


def _is_listed(result: Result) -> bool:
    names = [result.method, *["br"] * (result.method == "dismec")]
    listed = any((result.dataset, name) in _PUBLISHED.index for name in names)
    return listed and result.experiment == "methods"


def targets(outline: Outline) -> list[Target]:
    return [table("fidelity", _is_listed)] if outline.config["show"]["papers"] else []


CHAPTER = Chapter(METRICS, show, place=42, targets=targets)
