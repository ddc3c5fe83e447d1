"""Read a file of any format, with its companion, into checked features and labels."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from tailwise._files import PathLike
from tailwise.data.formats import arff, citeulike, companions, mat, npz, table, xc
from tailwise.data.formats.content import Columns, Content
from tailwise.data.formats.detect import detect
from tailwise.data.formats.options import Options
from tailwise.errors import file_error

_READERS = {
    "xc": xc.read_xc,
    "libsvm": xc.read_xc,
    "arff": arff.read_arff,
    "npz": npz.read_npz,
    "mat": mat.read_mat,
    "csv": table.read_table,
    "tsv": table.read_table,
    "jsonl": table.read_table,
    "citeulike": citeulike.read_folder,
}


def load(
    path: PathLike, labels: PathLike | None, options: Options, *, for_labels: bool = False
) -> Content:
    """What `path` holds. With `for_labels`, a lone matrix of ones is taken to be labels."""
    path = Path(path)
    content = _read(path, options)
    other = None if labels is None else Path(labels)
    if other and content.matrix:
        content = replace(content, features=content.matrix, matrix=None)
    elif content.matrix:
        content, other = _with_role(content, content.matrix, options, for_labels)
    if other:
        second = _read(other, replace(options, format=None))
        if content.features:
            content = replace(
                content, labels=_half(second.labels or second.matrix, other, "labels")
            )
        elif labels is None:
            features = _half(second.features or second.matrix, other, "features")
            content = replace(content, features=features)
        else:
            raise file_error(path, f"it holds no features to go with the labels in {other}.")
    return checked(content, options)


def checked(content: Content, options: Options) -> Content:
    features, labels = _same_rows(content.features, content.labels)
    if features:
        features = xc.from_base(features, "feature", options.feature_base).as_features()
    if labels:
        labels = xc.from_base(labels, "label", options.label_base).as_labels()
    test = content.test and checked(content.test, options)
    content = replace(content, features=features, labels=labels, test=test)
    if content.any_columns.rows == 0:
        raise file_error(content.any_columns.path, "it holds no rows.")
    return content


def without_trailing_blanks(columns: Columns, rows: int) -> Columns:
    """Drop the lines after the first `rows` if all are blank. Other blank lines are rows."""
    if columns.blank is not None and columns.rows > rows and columns.blank[rows:].all():
        return columns.take(np.arange(rows))
    return columns


def _read(path: Path, options: Options) -> Content:
    format = options.format or detect(path, options.encoding)
    return _READERS[format](path, replace(options, format=format))


def _half(columns: Columns | None, path: Path, what: str) -> Columns:
    if columns is None:
        raise file_error(path, f"it holds no {what}.")
    return columns


def _with_role(
    content: Content, matrix: Columns, options: Options, for_labels: bool
) -> tuple[Content, Path | None]:
    if matrix.blank is not None and matrix.blank.all():
        raise file_error(matrix.path, "it holds no rows.")
    named, other = companions.by_name(matrix.path)
    role = options.holds or (named if other else None)
    if role is None:
        ones = bool(np.isin(matrix.matrix.data, (0, 1)).all())
        said = named == "labels" or (named is None and (for_labels or content.format == "dense"))
        role = "labels" if content.format == "ids" or (ones and said) else "features"
    if role != named or (for_labels and role == "labels"):
        other = None
    features, labels = (matrix, None) if role == "features" else (None, matrix)
    return replace(content, features=features, labels=labels, matrix=None), other


def _same_rows(
    features: Columns | None, labels: Columns | None
) -> tuple[Columns | None, Columns | None]:
    if features is None:
        return None, labels
    choices = [features]
    if features.blank is not None and features.blank.any():
        filled = features.take(np.flatnonzero(~features.blank))
        choices = [without_trailing_blanks(features, labels.rows), filled] if labels else [filled]
    if labels is None:
        return choices[0], None
    for choice in choices:
        fitted = without_trailing_blanks(labels, choice.rows)
        if fitted.rows == choice.rows:
            return choice, fitted
    cause = f"it has {choices[-1].rows} rows of features, but {labels.path} has {labels.rows}"
    raise file_error(features.path, f"{cause} rows of labels.")
