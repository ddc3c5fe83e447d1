"""The paper's Tables 1 to 5 as printed, and what arithmetic says about them.

They were read from a text conversion of the paper, which may have errors of its own. Results are in
percent. Nothing is fitted or tuned on them.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tailwise.report.entrants import Entrant, Role
from tailwise.report.publication import Printed, Publication
from tailwise.report.results import Results, read_table
from tailwise.report.targets import Needs

SOURCE, SECTION = "The TAIL paper", "TAIL in detail"
TAIL, BR, TUNED_BR = Entrant("tail"), Entrant("br"), Entrant("br", "tuned")
INSTANCE_ONLY = Entrant("tail", "instance-only", Role.ABLATION)
LABEL_ONLY = Entrant("tail", "label-only", Role.ABLATION)
#: The baselines of Table 3, in its order.
RIVALS = {
    Entrant(title.lower().replace("-", "")): title
    for title in ("FastXML", "LEML", "SLEEC", "CoH", "DiSMEC", "PD-Sparse", "REML")
}

#: Data sets that stand in for one of the paper's, each with the one that it stands in for.
STAND_INS = {"eurlex57k-5000": "EUR-Lex"}

_ROUNDING = 0.005


class PrintedRow(NamedTuple):
    """One method's published results on one data set, in one of Tables 2 to 5."""

    table: int
    dataset: str
    entrant: Entrant
    values: dict[str, float]

    @property
    def ndcg_fault(self) -> str:
        """The values of P@1 and nDCG@1 if they differ, which is impossible; otherwise ""."""
        precision, ndcg = self.values["P@1"], self.values.get("nDCG@1")
        return "" if ndcg in (None, precision) else f"P@1 {precision:.2f}, nDCG@1 {ndcg:.2f}"

    @property
    def falling_hits_fault(self) -> str:
        """The values of k·P@k if that number of hits falls as k grows; otherwise ""."""
        for small, large in itertools.combinations((1, 3, 5), 2):
            first, second = self.values[f"P@{small}"], self.values[f"P@{large}"]
            if large * (second + _ROUNDING) < small * (first - _ROUNDING):
                return f"{small * first:.2f} at k = {small}, {large * second:.2f} at k = {large}"
        return ""

    @property
    def hits_only_first(self) -> bool:
        """Whether P@k equals P@1 / k, which means that there is no hit after the first rank."""
        first = self.values["P@1"]
        return all(abs(k * self.values[f"P@{k}"] - first) <= (k + 1) * _ROUNDING for k in (3, 5))

    @property
    def impossible(self) -> bool:
        return bool(self.ndcg_fault or self.falling_hits_fault)


DATA = read_table(Path(__file__).with_name("published-data.csv")).set_index("dataset")
ROWS = [
    PrintedRow(
        line["table"],
        line["dataset"],
        Entrant(line["method"], line["variant"], Role(line["role"])),
        {key: value for key, value in line.items() if "@" in key and value >= 0},
    )
    for line in read_table(Path(__file__).with_name("published-results.csv")).to_dict("records")
]
PUBLICATION = Publication(
    "Learning for Tail Label Data",
    "Wei, Tu and Li, IJCAI 2019",
    datasets=dict(DATA["title"]),
    printed={(row.dataset, row.entrant): row.values for row in ROWS if row.table in (2, 3)},
    titles=RIVALS
    | {TAIL: "TAIL", BR: "BR"}
    | {INSTANCE_ONLY: "TAIL (distances only)", LABEL_ONLY: "TAIL (head scores only)"},
    extras=("table2", "table3", "table3-psp"),
)


def paper_datasets(results: Results) -> list[str]:
    """Return the paper's data sets, run or not. A run that shows no papers has none."""
    return [name for name in DATA.index if results.with_papers and not results.synthetic(name)]


def stand_in_notes(results: Results, datasets: Iterable[str]) -> list[str]:
    return [
        f"{results.dataset_title(name)} stands in for the paper's {STAND_INS[name]}. "
        "It has other rows, labels and words, so no published figure applies to it."
        for name in datasets
        if name in STAND_INS
    ]


def on_papers_data(*needs: Needs) -> Needs:
    """Restrict what a table `needs` to the results on the paper's data sets."""
    return lambda result: result.dataset in DATA.index and any(x(result) for x in needs)


def printed(results: Results, *tables: int) -> Printed:
    """The paper's figures in these tables, for the data sets that the run is compared on."""
    rows = (row for row in ROWS if row.table in tables and row.dataset in paper_datasets(results))
    return {(row.dataset, row.entrant): row.values for row in rows}


def numbered(results: Results, number: str, title: str) -> str:
    """A title, with its number in the paper if the run is compared with the paper."""
    return f"{number}: {title}" if results.with_papers else title
