"""What each fit cost."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Iterator
from typing import Any

from tailwise.report.chapter import COSTS, Chapter
from tailwise.report.entrants import Entrant
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table
from tailwise.report.targets import competing, table

_COLUMNS = {
    "fit_seconds": ("Fit (CPU s)", 2),
    "predict_seconds": ("Predict (CPU s)", 2),
    "peak_mb": ("Peak memory (MB)", 0),
    "model_mb": ("Model (MB)", 2),
}


def fits(results: Results, dataset: str, entrant: Entrant, split: str) -> list[dict[str, Any]]:
    columns, key = ("dataset", "split", *Entrant._fields), (dataset, split, *entrant)
    return [fit for fit in results.costs if tuple(fit[column] for column in columns) == key]


def cost(
    results: Results, dataset: str, entrant: Entrant, column: str, split: str = "default"
) -> float | None:
    """The median over seeds, or None if it was not measured."""
    values = [fit[column] for fit in fits(results, dataset, entrant, split)]
    values = [value for value in values if not math.isnan(value)]
    return float(statistics.median(values)) if values else None


def show(results: Results) -> Iterator[Table]:
    rows = [
        _cost_row(results, dataset, entrant)
        for dataset in results.ran
        for entrant in results.competing
        if fits(results, dataset, entrant, "default")
    ]
    caption = (
        "The values are medians over the random seeds. A time is the sum over a fit's jobs, and "
        "the memory is that of its largest job. A method that scores only tail labels has less to "
        "do. Predictions from a file have no costs."
    )
    costs = [name for name, _ in _COLUMNS.values()]
    header = ["Data set", "Method", *costs, "Features", "Chosen on validation rows"]
    yield Table("costs", "Time, memory and model size", caption, header, rows)


def _cost_row(results: Results, dataset: str, entrant: Entrant) -> list[object]:
    first = fits(results, dataset, entrant, "default")[0]
    cells = [Cell(cost(results, dataset, entrant, x), digits=d) for x, (_, d) in _COLUMNS.items()]
    chosen = json.loads(first["chosen"] or "{}") or {}
    names = results.dataset_title(dataset), results.title(entrant, dataset)
    return [*names, *cells, first["features"], ", ".join(f"{x} = {chosen[x]}" for x in chosen)]


CHAPTER = Chapter(COSTS, show, place=80, targets=[table("costs", competing)])
