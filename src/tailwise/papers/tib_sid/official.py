"""Our methods on the official test rows, beside the three systems of the data set's workbook."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from tailwise.experiments.label_text import NAME, WITH_DEV
from tailwise.experiments.label_text.unseen import on_split
from tailwise.report.benchmark import SECTION, beside_published
from tailwise.report.chapter import Chapter
from tailwise.report.results import Results, read_table
from tailwise.report.table import Table
from tailwise.report.targets import of, table

_DATASET = "tib-sid"
_PUBLISHED = read_table(Path(__file__).with_name("published.csv"))
_METRICS = ["nDCG@5", "P@5"]
_CAPTION = (
    "Our methods are fitted on the training and development rows. They rank only the labels that "
    "those rows have, but every true label counts. The published figures are from the results "
    "workbook of D'Souza et al. (LREC 2026), for the same test rows, without intervals. Their "
    "protocol differs: those systems could rank any subject of the GND thesaurus, and could use "
    "outside models. Our figures are means over records. The shared task's script averages over "
    "groups of record type and language instead, and we have not checked which of the two the "
    "workbook does."
)


def show(results: Results) -> Iterator[Table]:
    if 5 not in results.ks:
        return
    contest = on_split(results, "official-test", WITH_DEV, "all", _METRICS)
    yield beside_published(contest, _DATASET, _CAPTION, _PUBLISHED)


TARGETS = [table("official-test", of(NAME, dataset=_DATASET, split=WITH_DEV))]

CHAPTER = Chapter(SECTION, show, place=22, targets=TARGETS)
