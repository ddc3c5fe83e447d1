"""What a file holds, before its columns are lined up with those of other files."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import limits
from tailwise.data.strings import take
from tailwise.errors import TailwiseError, file_error

_NOT_FINITE = "is NaN, infinite or too large for float32."


@dataclass(frozen=True)
class Columns:
    """A file's features, labels or scores."""

    path: Path
    matrix: sparse.csr_array
    names: list[str] | None = None
    #: The width that the file states. Without one, the columns are the ids or names that occur.
    stated_width: int | None = None
    #: For text with ids, the id of column 0.
    base: int | None = None
    #: Each row's line in the file.
    lines: np.ndarray | None = None
    #: Which rows are blank lines that may not be rows at all.
    blank: np.ndarray | None = None

    @property
    def rows(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def stated(self) -> bool:
        return self.stated_width is not None

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def take(self, rows: np.ndarray) -> Columns:
        lines = None if self.lines is None else self.lines[rows]
        return replace(self, matrix=self.matrix[rows], lines=lines, blank=None)

    def error(self, entry: int, noun: str, cause: str) -> TailwiseError:
        """An error about one stored entry of the matrix, such as `line 2: feature 1 <cause>`."""
        row = int(np.searchsorted(self.matrix.indptr, entry, side="right")) - 1
        column = int(self.matrix.indices[entry])
        name = repr(self.names[column]) if self.names else column + (self.base or 0)
        if self.lines is None:
            return file_error(self.path, f"row {row} (counted from 0): {noun} {name} {cause}")
        return file_error(self.path, f"{noun} {name} {cause}", int(self.lines[row]))

    def refuse(self, bad: np.ndarray, noun: str, cause: str) -> None:
        """Raise an error about the first entry that is `bad`, if any is."""
        if bad.any():
            raise self.error(int(bad.argmax()), noun, cause)

    def refuse_repeats(self, noun: str) -> None:
        """Sort each row by id, and raise an error if one has an id twice."""
        matrix = self.matrix
        matrix.sort_indices()
        if not matrix.has_canonical_format:
            again = np.r_[False, np.diff(matrix.indices) == 0, False]
            again[matrix.indptr] = False
            self.refuse(again, noun, "is given twice.")

    def as_features(self) -> Columns:
        limits.check_count(self.path, "features", self.width)
        with np.errstate(over="ignore"):
            self.matrix.data = self.matrix.data.astype(np.float32, copy=False)
        self.refuse(~np.isfinite(self.matrix.data), "feature", _NOT_FINITE)
        self.refuse_repeats("feature")
        self.matrix.eliminate_zeros()
        return self

    def as_labels(self) -> Columns:
        """Labels from values of 0 and 1, or of -1 and 1 throughout. A repeat counts once."""
        limits.check_count(self.path, "labels", self.width)
        values = self.matrix.data
        if self.base is None and values.size == self.rows * self.width:
            values[values == -1] = 0
        self.refuse((values != 0) & (values != 1), "label", "has a value other than 0 or 1.")
        self.matrix.data = values.astype(np.float32, copy=False)
        self.matrix.sum_duplicates()
        self.matrix.eliminate_zeros()
        self.matrix.data[:] = 1
        return self


@dataclass(frozen=True)
class Content:
    """The features and labels of some rows; a file may lack either."""

    features: Columns | None = None
    labels: Columns | None = None
    #: A lone matrix, which may be features or labels.
    matrix: Columns | None = None
    #: The test rows of a file that holds its own split.
    test: Content | None = None
    format: str = ""
    ids: Sequence[str] | None = None
    texts: Sequence[str] | None = None
    #: Options that were detected, to read later files by.
    found: dict[str, Any] = field(default_factory=dict)
    #: How to tell us where the labels are, if none were found.
    advice: str = (
        "Name its label file with `train_labels` or `test_labels`, "
        "or set `holds` to labels if this is one."
    )

    @property
    def any_columns(self) -> Columns:
        columns = self.features or self.labels or self.matrix
        assert columns is not None
        return columns

    def take(self, rows: np.ndarray) -> Content:
        features, labels = (part and part.take(rows) for part in (self.features, self.labels))
        ids, texts = take(self.ids, rows), take(self.texts, rows)
        return replace(self, features=features, labels=labels, ids=ids, texts=texts)


def csr(values: Any, ids: Any, counts: Any, width: int) -> sparse.csr_array:
    """A matrix from its entries in row order and each row's number of them."""
    starts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    return sparse.csr_array((values, np.asarray(ids, np.int32), starts), (len(counts), width))


def count_names(path: Path, rows: Iterable[Collection[str]], lines: np.ndarray) -> Columns:
    """How often each row has each name."""
    column: defaultdict[str, int] = defaultdict()
    column.default_factory = column.__len__
    ids, counts = array("i"), array("i")
    for names in rows:
        ids.extend(map(column.__getitem__, names))
        counts.append(len(names))
    limits.check_count(path, "entries", len(ids))
    matrix = csr(np.ones(len(ids), np.float32), ids, counts, len(column))
    matrix.sum_duplicates()
    return Columns(path, matrix, list(column), lines=lines)
