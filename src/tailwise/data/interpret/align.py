"""Fix the columns from the training file, and put later files into those same columns."""

from __future__ import annotations

import re

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Schema
from tailwise.data.formats import limits
from tailwise.data.formats.content import Columns
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.errors import file_error

_ID = re.compile(r"0|[1-9][0-9]{0,8}")


def names_as_ids(names: list[str] | None) -> np.ndarray | None:
    """The names as numbers, if they are all written like ids."""
    return np.array(names).astype(np.int64) if names and all(map(_ID.fullmatch, names)) else None


def label_keys(schema: Schema, n_labels: int) -> list[str]:
    """Return each label's id as the files write it: its name, or else its number."""
    return schema.label_names or [str(each + schema.label_base) for each in range(n_labels)]


def label_places(written: np.ndarray, schema: Schema, n_labels: int) -> np.ndarray:
    """The column of each written label id, or -1 if the data has no such label."""
    if (ids := names_as_ids(schema.label_names)) is None:
        return np.where(written - schema.label_base < n_labels, written - schema.label_base, -1)
    order = np.argsort(ids)
    places = order[np.searchsorted(ids, written, sorter=order) % len(ids)]
    return np.where(ids[places] == written, places, -1)


def feature_space(
    train: Columns, test: Columns | None, options: Options
) -> tuple[list[str] | None, int, int]:
    """Decide the features' names, index base and number.

    Ids are taken to count from 1 if neither file has a header or a feature 0.
    """
    if train.names is not None:
        names = train.names if train.stated else _occurring(train, options.min_word_rows or 1)
        if not names:
            what = "features" if train.stated else "words"
            raise file_error(train.path, f"its training rows have no {what}.")
        return names, options.feature_base or 0, len(names)
    files = [train] if test is None or test.names is not None else [train, test]
    guessed = options.feature_base is None and not any(
        each.stated or not each.matrix.nnz or each.matrix.indices.min() == 0 for each in files
    )
    widest = train if train.stated else max(files, key=lambda each: each.width)
    width = _width(widest, widest.width - guessed, "feature", options.feature_count)
    return None, options.feature_base or int(guessed), width


def label_space(train: Columns, options: Options) -> tuple[list[str] | None, int]:
    """The names and number of the labels. They depend on the training rows alone."""
    if train.names is None:
        return None, _width(train, train.width, "label", options.label_count)
    names = train.names if train.stated else _occurring(train, 1)
    return names, len(names)


def features_like(
    columns: Columns, schema: Schema, width: int, options: Options
) -> sparse.csr_array:
    """Move features to the training file's columns, and drop those that it does not have."""
    if schema.text != (columns.texts is not None):
        kinds = ("numeric features", "raw text")
        cause = (
            f"it holds {kinds[not schema.text]}, but the training file held {kinds[schema.text]}."
        )
        raise file_error(columns.path, cause)
    if columns.names is not None and schema.feature_names is not None:
        # A value of a nominal attribute, `name=value`, need not be in every file.
        missing = set(schema.feature_names) - set(columns.names) if columns.stated else ()
        if lacking := sorted(name for name in missing if "=" not in name):
            raise file_error(columns.path, f"it lacks the feature {shown(lacking[0])}.")
        return _by_name(columns, schema.feature_names)
    # Ids are shifted if they were taken to start at 1 because training had no feature 0.
    shift = int(bool(schema.feature_base) and options.feature_base is None)
    if shift and columns.stated and columns.width == width:
        if columns.base is not None and columns.matrix.indices.all():
            cause = (
                "ids in the training file start at 1, but a header implies 0. Set `feature_base`."
            )
            raise file_error(columns.path, cause)
        shift = 0
    exact = "feature_count" in schema.options or schema.feature_names is not None
    own = columns.width - shift
    if columns.stated and (own < width or (exact and own > width)):
        cause = f"it has {columns.width} features, but the training file has {width}."
        if own == width - 1 and not exact:
            cause += " If ids in the training file start at 1, set `feature_base` to 1."
        raise file_error(columns.path, cause)
    ids = columns.matrix.indices
    return _moved(columns.matrix, ids - shift if shift else ids, width)


def labels_like(
    columns: Columns, schema: Schema, width: int
) -> tuple[sparse.csr_array, list[str] | None]:
    """Move labels to the training file's columns, and give new labels further columns.

    Return the matrix and the names of all its columns, or None if the labels are only numbered.
    """
    known, matrix = schema.label_names, columns.matrix
    numbered = names_as_ids(known) is not None
    if known is not None and columns.names is not None:  # Both files name their labels.
        seen = set(known)
        names = known + [name for name in _occurring(columns, 1) if name not in seen]
        if not numbered or names_as_ids(names) is not None:
            return _by_name(columns, names), names
    elif known and numbered and (columns.base is not None or columns.width != width):
        # The training file's names are numbers, and this file writes those numbers as ids.
        ids = matrix.indices + (columns.base or 0)
        names = known + list(map(str, np.unique(ids[label_places(ids, schema, width) < 0])))
        return _moved(matrix, label_places(ids, Schema(label_names=names), 0), len(names)), names
    elif not columns.names or (columns.stated and columns.width == width):
        # The labels are matched by their positions.
        if known is not None and columns.width > width + matrix.nnz:
            raise file_error(
                columns.path, f"it has {columns.width} labels, but training names {width}."
            )
        width = max(width, columns.width)
        more = None if known is None else known + [f"label {x}" for x in range(len(known), width)]
        return _moved(matrix, matrix.indices, width), more
    elif (own := names_as_ids(columns.names)) is not None and own.min() >= schema.label_base:
        # The training file's labels are numbered, and this file's names are such numbers.
        width = max(width, int(own.max()) + 1 - schema.label_base)
        limits.check_filled(columns.path, "labels", width, matrix.nnz)
        return _moved(matrix, own[matrix.indices] - schema.label_base, width).sorted_indices(), None
    raise file_error(columns.path, "its labels are names, but the training file's are ids.")


def _by_name(columns: Columns, wanted: list[str]) -> sparse.csr_array:
    if columns.names == wanted:
        return columns.matrix
    place = {name: at for at, name in enumerate(wanted)}
    places = np.array([place.get(name, -1) for name in columns.names or ()], np.int32)
    return _moved(columns.matrix, places[columns.matrix.indices], len(wanted)).sorted_indices()


def _moved(matrix: sparse.csr_array, ids: np.ndarray, width: int) -> sparse.csr_array:
    """Give the matrix's entries new column `ids`, and drop those that fall outside `width`."""
    values, starts = matrix.data, matrix.indptr
    if ids.size and (ids.min() < 0 or ids.max() >= width):
        kept = (ids >= 0) & (ids < width)
        values, ids, starts = values[kept], ids[kept], np.r_[0, np.cumsum(kept)][starts]
    parts = (values, ids.astype(np.int32, copy=False), starts.astype(np.int32))
    return sparse.csr_array(parts, (matrix.shape[0], width))


def _occurring(columns: Columns, least_rows: int) -> list[str]:
    """The names that enough rows have, sorted, so that the order of rows does not matter."""
    rows = np.bincount(columns.matrix.indices, minlength=columns.width)
    names = [name for name, n in zip(columns.names or (), rows, strict=True) if n >= least_rows]
    return sorted(names) if names_as_ids(names) is None else sorted(names, key=int)


def _width(columns: Columns, width: int, noun: str, count: int | None) -> int:
    limits.check_count(columns.path, f"{noun}s", count or width)
    if count and (count < width or (columns.stated and count != width)):
        raise file_error(columns.path, f"it has {width} {noun}s, but `{noun}_count` is {count}.")
    return count or width
