"""The published figures, and what arithmetic says about them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from tailwise.report.entrants import Entrant
from tailwise.report.results import Results

#: Printed values by data set and method, then by metric.
Printed = dict[tuple[str, Entrant], dict[str, float]]

_ROUNDING = 0.005


class PrintedRow(NamedTuple):
    table: int
    dataset: str
    entrant: Entrant
    values: dict[str, float]

    @property
    def ndcg_fault(self) -> str:
        """At k = 1, nDCG and precision are the same number."""
        precision, ndcg = self.values["P@1"], self.values.get("nDCG@1")
        return "" if ndcg in (None, precision) else f"P@1 {precision:.2f}, nDCG@1 {ndcg:.2f}"

    @property
    def falling_hits_fault(self) -> str:
        """k·P@k counts the hits in the top k, which a larger k cannot lose."""
        for small, large in itertools.combinations((1, 3, 5), 2):
            first, second = self.values[f"P@{small}"], self.values[f"P@{large}"]
            if large * (second + _ROUNDING) < small * (first - _ROUNDING):
                return f"{small * first:.2f} at k = {small}, {large * second:.2f} at k = {large}"
        return ""

    @property
    def impossible(self) -> bool:
        return bool(self.ndcg_fault or self.falling_hits_fault)


def printed_rows(results: Results) -> list[PrintedRow]:
    """The rows of the TAIL paper's Tables 2 to 5."""
    return list(_rows(results, "tail-results"))


def printed(results: Results, *tables: int) -> Printed:
    """The paper's figures in these tables, for the data sets that the run is compared on."""
    return _by_method(results, (row for row in printed_rows(results) if row.table in tables))


def repository(results: Results) -> Printed:
    """The Extreme Classification Repository's all-label figures."""
    return _by_method(results, _rows(results, "repository-results"))


def _by_method(results: Results, rows: Iterator[PrintedRow]) -> Printed:
    return {(x.dataset, x.entrant): x.values for x in rows if x.dataset in results.paper_datasets}


def _rows(results: Results, name: str) -> Iterator[PrintedRow]:
    for line in results.published(name).to_dict("records"):
        values = {key: value for key, value in line.items() if "@" in key and value >= 0}
        entrant = Entrant(line["method"], line.get("variant", "default"))
        yield PrintedRow(line.get("table", 0), line["dataset"], entrant, values)
