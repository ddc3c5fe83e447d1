"""Check the values that were read, and then whether the result as a whole is plausible."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Dataset
from tailwise.data.formats import limits
from tailwise.data.formats.content import Columns, Content, csr
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.errors import file_error


def checked_features(columns: Columns, options: Options) -> Columns:
    """Convert the features to float32, and refuse any that is not finite or is given twice."""
    columns = from_base(columns, "feature", options.feature_base)
    matrix = columns.matrix
    with np.errstate(over="ignore"):
        matrix.data = matrix.data.astype(np.float32, copy=False)
    columns.refuse(~np.isfinite(matrix.data), "feature", "is NaN, infinite, too large or empty.")
    columns.refuse_repeats("feature")
    matrix.eliminate_zeros()
    return columns


def checked_labels(columns: Columns, options: Options, form: str | None = None) -> Columns:
    """Convert the labels to a 0/1 matrix. A label that a row gives twice counts once.

    A full matrix may use -1 for 0, and `form` may say that the values are weights.
    """
    columns = from_base(columns, "label", options.label_base)
    matrix, values = columns.matrix, columns.matrix.data
    width = max(columns.width, options.label_count or 0)
    limits.check_filled(columns.path, "labels", width, matrix.nnz)
    if columns.base is None and values.size == columns.rows * columns.width:
        values[values == -1] = 0
    if (form := form or options.lasting("label_form")) in ("relevance", "probabilities"):
        applies = values > 0 if form == "relevance" else values >= 0.5
        np.copyto(values, applies, where=~np.isnan(values))
    cause = "has a value other than 0 or 1. Set `label_form` to relevance to count any above 0, or"
    cause += " to probabilities to count those from 0.5."
    columns.refuse((values != 0) & (values != 1), "label", cause)
    matrix.data = values.astype(np.float32, copy=False)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.data[:] = 1
    return columns


def from_base(columns: Columns, noun: str, base: int | None) -> Columns:
    """Count written ids from `base`, and check them against the header and the limits."""
    if columns.base is None:
        return columns
    base, ids = base or 0, columns.matrix.indices
    low, high = (int(ids.min()), int(ids.max())) if ids.size else (base, base - 1)
    width = high + 1 - base if columns.stated_width is None else columns.stated_width
    if low < base:
        columns.refuse(ids < base, noun, f"is out of range: `{noun}_base` says ids start at 1.")
    if high - base >= (most := min(width, limits.MOST[f"{noun}s"])):
        cause = f"the limit is {most:,}." if most < width else f"there are {width} {noun}s."
        cause += f" If ids start at 1, set `{noun}_base` to 1." * (low > 0 and high == width)
        columns.refuse(ids - base >= most, noun, f"is out of range: {cause}")
    ids -= base
    matrix = csr(columns.matrix.data, ids, np.diff(columns.matrix.indptr), width)
    return replace(columns, matrix=matrix, base=base)


def check_training(content: Content, options: Options) -> None:
    """Refuse text that is mostly empty, and rows that have a line for each of their labels."""
    rows, labels = content.any_columns, content.labels
    if rows.texts and not options.text_column and _mostly_empty(rows.matrix):
        cause = "most rows have no words. If the column is the right one, name it in `text_column`."
        raise file_error(rows.path, cause)
    if rows.ids and labels and not options.id_column and np.diff(labels.matrix.indptr).max() == 1:
        keys = list(zip(rows.ids, rows.texts or rows.ids, strict=True))
        ((key, _),) = Counter(keys).most_common(1)
        if key[0] and len(set(labels.matrix[np.array([x == key for x in keys])].indices)) > 1:
            cause = f"the id {shown(key[0])} has a line for each label. Give them in one cell, or"
            raise file_error(rows.path, f"{cause} set `id_column` to none to keep the lines apart.")


def check_test(dataset: Dataset, path: Path, options: Options) -> None:
    """Refuse a test file that shares hardly any words or labels with the training file."""
    train, test, names = dataset.train, dataset.test, dataset.schema.label_names
    if test.texts and not options.text_column and _mostly_empty(test.X):
        cause = "most rows have no word of the training rows."
        raise file_error(path, f"{cause} To go on, name the column in `text_column`.")
    seen = np.unique(train.Y.indices)
    new = test.Y.indices[~np.isin(test.Y.indices, seen)]
    if options.unseen_labels or 2 * len(new) <= test.Y.nnz:
        return
    respelt = names and not {_bare(names[x]) for x in new}.isdisjoint(_bare(names[x]) for x in seen)
    if respelt or (len(new) >= 0.9 * test.Y.nnz and len(new) >= (3 if names else 10)):
        example = shown(names[new[0]]) if names else new[0] + dataset.schema.label_base
        cause = (
            f"{len(new):,} of its {test.Y.nnz:,} labels, such as {example}, are not in training."
        )
        raise file_error(path, f"{cause} If that is so, set `unseen_labels` to keep.")


def _mostly_empty(matrix: sparse.csr_array) -> bool:
    return matrix.shape[0] >= 20 and bool(np.mean(np.diff(matrix.indptr) == 0) > 0.75)


def _bare(name: str) -> str:
    return re.sub(r"__label__|[\W_]|^0+", "", name.casefold())
