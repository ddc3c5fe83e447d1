"""The XC repository's split files: a column of row numbers, counted from 1, for each split."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from tailwise.data.formats import source
from tailwise.data.formats.lines import BLANK, parse_lines
from tailwise.errors import file_error


def read_split(train: Path, test: Path, column: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The training and test rows of a split, counted from 0, in the order of the files."""
    parts = _column(train, column, n_rows), _column(test, column, n_rows)
    uses = np.bincount(np.concatenate(parts))
    if uses.max() > 1:
        cause = f"row {uses.argmax() + 1} is in split {column + 1} twice, here or in {train}."
        raise file_error(test, cause)
    return parts


def _column(path: Path, column: int, n_rows: int) -> np.ndarray:
    lines = parse_lines(path, source.whole_lines(path))
    lines = lines.without_blanks(lines.where(BLANK))
    if not len(lines):
        raise file_error(path, "it holds no rows.")
    width = int(lines.bare_counts[0])
    uneven = (lines.bare_counts != width) | (lines.pair_counts > 0)
    if uneven.any():
        raise file_error(
            path, f"expected {width} row numbers.", int(lines.numbers[uneven.argmax()])
        )
    if not 0 <= column < width:
        raise file_error(path, f"it has {width} splits, so there is no split {column + 1}.")
    rows = lines.bare[column::width]
    outside = (rows < 1) | (rows > n_rows)
    if outside.any():
        cause = f"row {rows[outside][0]} is out of range: rows run from 1 to {n_rows}."
        raise file_error(path, cause, int(lines.numbers[outside.argmax()]))
    return np.asarray(rows - 1)
