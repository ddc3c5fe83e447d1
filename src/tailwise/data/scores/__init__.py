"""Read any tool's predictions for a data set's test rows. docs/formats.md lists the forms.

`matrices` reads files of numbers alone, `tables` reads files with columns or names, and `labels`
matches the file's labels with the data's.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Dataset
from tailwise.data.formats import arrays, score_lines, source
from tailwise.data.formats.content import Columns
from tailwise.data.formats.detect import detect
from tailwise.data.formats.options import Options
from tailwise.data.interpret import layout
from tailwise.data.scores.labels import joined
from tailwise.data.scores.matrices import from_arrays, from_text
from tailwise.data.scores.tables import read_table
from tailwise.errors import TailwiseError, file_error
from tailwise.utils.files import PathLike


def read_predictions(path: PathLike, dataset: Dataset, **options: Any) -> sparse.csr_array:
    """Read a file's scores as a sparse (n_test_rows, n_labels) matrix, for `rank_lists`.

    Each row's entries keep the file's order, and zero and negative scores are stored too. Labels
    that the data lacks get further columns.
    """
    if skipped := dataset.skipped_test_rows:
        # The predictions may answer the test file's empty rows too, as `tailwise predict` does.
        whole = replace(dataset, test=dataset.test.with_empty_rows(skipped), skipped_test_rows=[])
        with suppress(TailwiseError):
            kept = np.delete(np.arange(len(whole.test)), skipped)
            return read_predictions(path, whole, **options)[kept]
    n_rows, chosen = len(dataset.test), Options.of(options, like=dataset.schema)
    columns = _read(Path(path), dataset, chosen).without_trailing_blanks(n_rows)
    if columns.rows != n_rows:
        raise file_error(path, f"it has scores for {columns.rows} rows, but the data has {n_rows}.")
    columns = joined(columns, dataset, chosen.prediction_form)
    columns.refuse(np.isnan(columns.matrix.data), "label", "has the score NaN.")
    replace(columns, matrix=columns.matrix.copy()).refuse_repeats("label")
    return columns.matrix


def _read(path: Path, dataset: Dataset, options: Options) -> Columns:
    """The scores in the order of the test rows, with the labels as the file calls them."""
    format, (n_rows, n_labels) = detect(path, options), dataset.test.Y.shape
    if format not in ("npz", "mat", "parquet", "xlsx"):
        if table := score_lines.read(path, n_rows, n_labels, options):
            return read_table(table, dataset, options)
        first = source.first_lines(path)[0]
        if first and layout.NUMBERS.fullmatch(first) and format in ("csv", "dense", "xc"):
            format = _format_of_numbers(path, first, format, n_rows, options)
    if format in ("xc", "libsvm"):
        return from_text(path, dataset, options)
    if format in arrays.FORMATS:
        return from_arrays(path, format, dataset, options)
    table = layout.open_table(path, format, ("row", "id", "label", "labels", "score"), options)
    return read_table(table, dataset, options)


def _format_of_numbers(path: Path, first: str, format: str, n_rows: int, options: Options) -> str:
    """Tell by the number of lines whether a first line of numbers is a header or a row."""
    if format == "xc" and not first.startswith((",", "0,1,2")):
        return format
    lines = source.read_text(path, options).strip().count("\n") + 1
    return "csv" if lines == n_rows + 1 and "." not in first else format.replace("csv", "dense")
