"""What each fit cost, and how TAIL's cost grows with the rows."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tailwise.report.entrants import TAIL, Entrant, competes
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table

_ROW_SHARES = {"rows25": 0.25, "rows50": 0.5, "default": 1.0}
_COLUMNS = {
    "fit_seconds": ("Fit (CPU s)", 2),
    "predict_seconds": ("Predict (CPU s)", 2),
    "peak_mb": ("Peak memory (MB)", 0),
    "model_mb": ("Model (MB)", 2),
}


class Growth(NamedTuple):
    """TAIL's fit seconds at each share of the rows, and the power of the rows that they follow."""

    seconds: list[float]
    exponent: float


def fits(results: Results, dataset: str, entrant: Entrant, split: str) -> list[dict[str, Any]]:
    key = dataset, split, *entrant
    return [
        x for x in results.costs if (x["dataset"], x["split"], x["method"], x["variant"]) == key
    ]


def cost(
    results: Results, dataset: str, entrant: Entrant, column: str, split: str = "default"
) -> float | None:
    """The median over seeds, or None if it was not measured."""
    values = [fit[column] for fit in fits(results, dataset, entrant, split)]
    values = [value for value in values if not math.isnan(value)]
    return float(statistics.median(values)) if values else None


def growth(results: Results) -> dict[str, Growth]:
    found = {}
    for dataset in results.ran:
        seconds = [cost(results, dataset, TAIL, "fit_seconds", x) or 0.0 for x in _ROW_SHARES]
        if all(seconds):
            slope = np.polyfit(np.log(list(_ROW_SHARES.values())), np.log(seconds), 1)[0]
            found[dataset] = Growth(seconds, float(slope))
    return found


def tables(results: Results) -> Iterator[Table]:
    rows = [
        _cost_row(results, dataset, entrant)
        for dataset in results.ran
        for entrant in results.entrants()
        if competes(entrant) and fits(results, dataset, entrant, "default")
    ]
    if rows:
        caption = (
            "Medians over seeds. Times are summed over jobs, and memory is that of the largest. "
            "TAIL fits and ranks the tail labels only. Predictions from a file have no costs."
        )
        costs = [name for name, _ in _COLUMNS.values()]
        header = ["Data set", "Method", *costs, "Features", "Chosen on validation rows"]
        yield Table("costs", "Time, memory and model size", caption, header, rows)
    rows = [[results.dataset_title(x), *y.seconds, y.exponent] for x, y in growth(results).items()]
    if rows:
        caption = "CPU seconds to fit TAIL on a share of the rows. An exponent of 1 is linear."
        header = ["Data set", *(f"{x:.0%} of the rows" for x in _ROW_SHARES.values()), "Exponent"]
        yield Table("cost-growth", "How TAIL's cost grows", caption, header, rows)


def _cost_row(results: Results, dataset: str, entrant: Entrant) -> list[object]:
    first = fits(results, dataset, entrant, "default")[0]
    cells = [Cell(cost(results, dataset, entrant, x), digits=d) for x, (_, d) in _COLUMNS.items()]
    chosen = json.loads(first["chosen"] or "{}") or {}
    names = results.dataset_title(dataset), results.title(entrant, dataset)
    return [*names, *cells, first["features"], ", ".join(f"{x} = {chosen[x]}" for x in chosen)]
