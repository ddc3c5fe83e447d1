"""From a row to the described shortlists. Training and scoring both go this one way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.methods._columns import Row
from tailwise.methods.pooled.evidence import Sheet, plain_source
from tailwise.methods.pooled.index import Index
from tailwise.methods.pooled.query import Query
from tailwise.methods.pooled.reading import Reading, TextIndex
from tailwise.methods.pooled.shortlist import Pairs
from tailwise.methods.pooled.vectors import Encoded
from tailwise.utils.blocks import BLOCK_CELLS, slices

ROWS_PER_BLOCK = 128
#: A shortlist by text alone is so many times as long as a band's, since its priority is rougher.
_DEEPER = 4


@dataclass(frozen=True)
class Examination:
    """What all rows are examined with, and how closely."""

    index: Index
    text: TextIndex | None
    neighbours: int
    depth: int
    reach: int | None


class Examiner:
    """One thread's room to examine rows in, one after another."""

    def __init__(self, examination: Examination) -> None:
        self._index, self._depth = examination.index, examination.depth
        self.query = Query(examination.index, examination.neighbours, examination.reach)
        self.reading = Reading(examination.text, self.query)

    def take_up(self, row: Row, encoded: Encoded | None = None, own: int = -1) -> None:
        """Begin with a row, which is new unless it is the training row `own`."""
        self.query.compare(row.features, row.values, own)
        self.reading.read(row.text, encoded)

    def describe(self, sheet: Sheet) -> None:
        sheet.fill(self.query, self.reading.priorities)

    def sheet(self, wanted: Sequence[str] | None = None) -> Sheet:
        """For the labels that have a positive."""
        plain = [plain_source(self.query, subject) for subject in ("counts", "row", "pairs")]
        sources = *plain, *self.reading.of_text, *self.reading.of_positives
        return Sheet(Pairs(self._index, self._depth), sources, ("band", "row"), wanted)

    def sheet_by_text(self, labels: np.ndarray, wanted: Sequence[str] | None = None) -> Sheet:
        """For these labels, with only the features that need no positive of theirs."""
        sources = plain_source(self.query, "row"), *self.reading.of_text
        return Sheet(Pairs(self._index, _DEEPER * self._depth, labels), sources, ("row",), wanted)


def row_blocks(n_rows: int, index: Index) -> list[slice]:
    width = max(len(index.train), index.n_labels)
    return slices(n_rows, min(ROWS_PER_BLOCK, max(16, BLOCK_CELLS // width)))


def each_row(rows: Rows, block: slice) -> Iterator[Row]:
    X, texts = rows.X, rows.texts
    for at in range(block.start, block.stop):
        own = slice(X.indptr[at], X.indptr[at + 1])
        yield Row(X.indices[own], X.data[own], texts[at] if texts else None)
