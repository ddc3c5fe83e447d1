"""Put the columns of training and later files in one order, with one index base and width."""

from __future__ import annotations

import re
from dataclasses import replace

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
    if names and all(map(_ID.fullmatch, names)):
        return np.array(names).astype(np.int64)
    return None


def feature_space(
    train: Columns, test: Columns | None, options: Options
) -> tuple[list[str] | None, int, int]:
    """The names, index base and number of the features."""
    if train.names is not None:
        names = train.names if train.stated else _occurring(train, options.min_word_rows or 1)
        if not names:
            what = "features" if train.stated else "words (of two or more letters or digits)"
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
    """Features in the training file's columns. Those it never had are dropped."""
    if schema.text != (columns.names is not None and not columns.stated):
        kinds = ("numeric features", "raw text")
        cause = (
            f"it holds {kinds[not schema.text]}, but the training file held {kinds[schema.text]}."
        )
        raise file_error(columns.path, cause)
    if columns.names is not None and schema.feature_names is not None:
        if columns.stated:
            # A value of a nominal attribute, `name=value`, need not be in every file.
            missing = set(schema.feature_names) - set(columns.names)
            if lacking := sorted(name for name in missing if "=" not in name):
                raise file_error(columns.path, f"it lacks the feature {shown(lacking[0])}.")
        return moved(columns.matrix, _positions(columns.names, schema.feature_names), width)
    shift = _shift(columns, schema, width, options)
    exact = "feature_count" in schema.options or schema.feature_names is not None
    own = columns.width - shift
    if columns.stated and (own < width or (exact and own > width)):
        cause = f"it has {columns.width} features, but the training file has {width}."
        if own == width - 1 and not exact:
            cause += " If ids in the training file start at 1, set `feature_base` to 1."
        raise file_error(columns.path, cause)
    return _window(columns.matrix, shift, width)


def labels_like(
    columns: Columns, schema: Schema, width: int
) -> tuple[sparse.csr_array, list[str] | None]:
    """Labels in the training file's columns, then any that it never had; and all their names."""
    known = schema.label_names
    numbered = names_as_ids(known) is not None
    if columns.names is None and columns.base is not None and numbered:
        ids, positions = np.unique(columns.matrix.indices, return_inverse=True)
        parts = (columns.matrix.data, positions, columns.matrix.indptr)
        matrix = sparse.csr_array(parts, (columns.rows, len(ids)))
        names = [str(each + columns.base) for each in ids]
        columns = replace(columns, matrix=matrix, names=names, stated_width=None)
    if columns.names is not None and known is not None:
        if columns.names == known:
            return columns.matrix, known
        seen = set(known)
        names = known + [name for name in _occurring(columns, 1) if name not in seen]
        if numbered and names_as_ids(names) is None:
            raise file_error(columns.path, "its labels are names, but the training file's are ids.")
        return moved(columns.matrix, _positions(columns.names, names), len(names)), names
    if columns.names and not (columns.stated and columns.width == width):
        return _ids_from_names(columns, schema.label_base, width), None
    width = max(width, columns.width)
    if known is not None:
        known = known + [f"label {each}" for each in range(len(known), width)]
    return _window(columns.matrix, 0, width), known


def moved(matrix: sparse.csr_array, target: np.ndarray, width: int) -> sparse.csr_array:
    """Column `j` moved to `target[j]`, or dropped if that is negative."""
    return _kept(matrix, target[matrix.indices], width).sorted_indices()


def _window(matrix: sparse.csr_array, first: int, width: int) -> sparse.csr_array:
    """`width` columns from `first` on, padded with empty ones."""
    return _kept(matrix, matrix.indices - first if first else matrix.indices, width)


def _kept(matrix: sparse.csr_array, ids: np.ndarray, width: int) -> sparse.csr_array:
    """The matrix with new column `ids` for its entries, less those outside `width`."""
    values, starts = matrix.data, matrix.indptr
    if ids.size and (ids.min() < 0 or ids.max() >= width):
        kept = (ids >= 0) & (ids < width)
        values, ids, starts = values[kept], ids[kept], np.r_[0, np.cumsum(kept)][starts]
    parts = (values, ids.astype(np.int32, copy=False), starts.astype(np.int32))
    return sparse.csr_array(parts, (matrix.shape[0], width))


def _positions(names: list[str], wanted: list[str]) -> np.ndarray:
    position = {name: at for at, name in enumerate(wanted)}
    return np.array([position.get(name, -1) for name in names], np.int32)


def _occurring(columns: Columns, least_rows: int) -> list[str]:
    """The names that enough rows have, sorted, so that the order of rows does not matter."""
    assert columns.names is not None
    rows = np.bincount(columns.matrix.indices, minlength=columns.width)
    names = [columns.names[each] for each in np.flatnonzero(rows >= least_rows)]
    return sorted(names) if names_as_ids(names) is None else sorted(names, key=int)


def _width(columns: Columns, width: int, noun: str, count: int | None) -> int:
    if count is None:
        return width
    limits.check_count(columns.path, f"{noun}s", count)
    if count < width or (columns.stated and count != width):
        raise file_error(columns.path, f"it has {width} {noun}s, but `{noun}_count` is {count}.")
    return count


def _shift(columns: Columns, schema: Schema, width: int, options: Options) -> int:
    """1 if ids were taken to start at 1 because the training file had no feature 0."""
    if not schema.feature_base or options.feature_base is not None:
        return 0
    if not (columns.stated and columns.width == width):
        return 1
    if columns.base is None or (columns.matrix.indices == 0).any():
        return 0
    cause = "ids in the training file start at 1, but a header implies 0. Set `feature_base`."
    raise file_error(columns.path, cause)


def _ids_from_names(columns: Columns, base: int, width: int) -> sparse.csr_array:
    ids = names_as_ids(columns.names)
    if ids is None or ids.min() < base:
        raise file_error(columns.path, "its labels are names, but the training file's are ids.")
    width = max(width, int(ids.max()) + 1 - base)
    limits.check_count(columns.path, "labels", width)
    return moved(columns.matrix, ids - base, width)
