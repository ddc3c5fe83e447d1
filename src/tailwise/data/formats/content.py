"""What one file holds, before its columns are aligned with those of the training file."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import limits
from tailwise.data.strings import take
from tailwise.errors import file_error


@dataclass(frozen=True)
class Columns:
    """One matrix from a file (its features, labels or scores), and what is known of its rows."""

    path: Path
    matrix: sparse.csr_array
    names: list[str] | None = None
    #: The width that the file states. Without one, the columns are the ids or names that occur.
    stated_width: int | None = None
    #: If the file writes ids, as in `3:0.5`, the id of column 0. None for a dense matrix or names.
    base: int | None = None
    #: Each row's line in the file, and whether that line is blank and so may be mere padding.
    lines: np.ndarray | None = None
    blank: np.ndarray | None = None
    ids: Sequence[str] | None = None
    texts: Sequence[str] | None = None
    groups: Sequence[str] | None = None
    dates: np.ndarray | None = None

    @property
    def rows(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    @property
    def stated(self) -> bool:
        return self.stated_width is not None

    def take(self, rows: np.ndarray) -> Columns:
        lines, dates = (None if each is None else each[rows] for each in (self.lines, self.dates))
        strings: dict[str, Any] = {
            x: take(getattr(self, x), rows) for x in ("ids", "texts", "groups")
        }
        return replace(
            self, matrix=self.matrix[rows], lines=lines, dates=dates, blank=None, **strings
        )

    def without_trailing_blanks(self, rows: int) -> Columns:
        """Drop the lines after the first `rows` if all are blank. Other blank lines are rows."""
        if self.blank is not None and self.rows > rows and self.blank[rows:].all():
            return self.take(np.arange(rows))
        return self

    def refuse(self, bad: np.ndarray, noun: str, cause: str) -> None:
        """Raise `line 2: feature 1 <cause>` for the first stored entry that is `bad`, if any is."""
        if not bad.any():
            return
        row = int(np.searchsorted(self.matrix.indptr, bad.argmax(), side="right")) - 1
        column = int(self.matrix.indices[bad.argmax()])
        name = repr(self.names[column]) if self.names else column + (self.base or 0)
        if self.lines is None:
            raise file_error(self.path, f"row {row} (counted from 0): {noun} {name} {cause}")
        raise file_error(self.path, f"{noun} {name} {cause}", int(self.lines[row]))

    def refuse_repeats(self, noun: str) -> None:
        """Sort each row by id, and raise an error if one has an id twice."""
        self.matrix.sort_indices()
        if not self.matrix.has_canonical_format:
            again = np.r_[False, np.diff(self.matrix.indices) == 0, False]
            again[self.matrix.indptr] = False
            self.refuse(again, noun, "is given twice.")


@dataclass(frozen=True)
class Content:
    """The features and labels of some rows; a file may lack either."""

    features: Columns | None = None
    labels: Columns | None = None
    #: The file's only matrix, while it is undecided whether that holds features or labels.
    matrix: Columns | None = None
    #: The test rows of a file that holds its own split.
    test: Content | None = None
    format: str = ""
    #: The options that were detected, which later files inherit, and the unused columns.
    found: dict[str, Any] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    #: The places, among all rows of a table, of those that were skipped, such as empty ones.
    skipped_rows: list[int] = field(default_factory=list)
    #: The advice to give if labels are needed and none were found.
    advice: str = (
        "Name its label file with `train_labels` or `test_labels`, "
        "or set `holds` to labels if this is one."
    )

    @property
    def any_columns(self) -> Columns:
        return next(filter(None, (self.features, self.labels, self.matrix)))

    def take(self, rows: np.ndarray) -> Content:
        features, labels = (part and part.take(rows) for part in (self.features, self.labels))
        return replace(self, features=features, labels=labels, skipped_rows=[])


def csr(values: Any, ids: Any, counts: Any, width: int) -> sparse.csr_array:
    """Build a CSR matrix from its values and column ids in row order, and each row's count."""
    starts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    return sparse.csr_array((values, np.asarray(ids, np.int32), starts), (len(counts), width))


def from_dicts(path: Path, rows: Iterable[Mapping[str, float]], lines: Any = None) -> Columns:
    """Build a matrix from a dict for each row, with a column for each key that occurs."""
    column: defaultdict[str, int] = defaultdict()
    column.default_factory = column.__len__
    ids, values, counts = array("i"), array("f"), array("i")
    for row in rows:
        ids.extend(map(column.__getitem__, row))
        values.extend(row.values())
        counts.append(len(row))
    limits.check_count(path, "entries", len(ids))
    matrix = csr(np.asarray(values), ids, counts, len(column))
    return Columns(path, matrix, list(column), lines=None if lines is None else np.asarray(lines))
