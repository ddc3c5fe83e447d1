"""Predictions that are numbers alone: a score for each label, or each row's best label ids."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Dataset
from tailwise.data.formats import arrays, companions, xc
from tailwise.data.formats.arrays import as_columns
from tailwise.data.formats.content import Columns, csr
from tailwise.data.formats.options import Options
from tailwise.data.formats.table import Table
from tailwise.data.scores.labels import trained_width
from tailwise.errors import file_error


def from_text(path: Path, dataset: Dataset, options: Options) -> Columns:
    """Read lines of `label:score` pairs, or lines of whole numbers."""
    lines, header = xc.parse_file(path, options, np.float64)
    cause = "expected lines of label:score, but this looks like a data file."
    if header and len(header.widths) > 1:
        raise file_error(path, cause, header.line)
    lines.refuse((lines.bare_counts > 0) & (lines.ids.size > 0), cause)
    if lines.bare.size:
        counts = lines.bare_counts[: len(dataset.test)]
        if np.all(counts == counts[0]) and lines.bare.size == counts.sum():
            return _dense(path, [lines.bare.reshape(len(counts), -1)], dataset, options, text=True)
        order = -np.arange(lines.bare.size, dtype=float)
        lines = replace(lines, ids=lines.bare, values=order, pair_counts=lines.bare_counts)
    return xc.one_matrix(lines, header)


def from_arrays(path: Path, format: str, dataset: Dataset, options: Options) -> Columns:
    """Read one matrix, or top-k ids and their scores from one file or two with similar names."""
    found = list(arrays.read_arrays(path, format, options).values())
    checked = [as_columns(path, each) for each in found]
    if len(found) == 1 and sparse.issparse(found[0]):
        return checked[0]
    other = companions.top_k_half(path)
    if len(found) == 1 and other and checked[0].width < trained_width(dataset):
        found += arrays.read_arrays(other, "npz", options).values()
        as_columns(other, found[-1])
    alike = all(not sparse.issparse(each) and each.shape == found[0].shape for each in found)
    if len(found) not in (1, 2) or not alike:
        raise file_error(path, "expected one matrix of scores, or one of ids and one of scores.")
    return _dense(path, found, dataset, options)


def from_table(
    table: Table, names: list[str], are_labels: bool, dataset: Dataset, options: Options
) -> Columns | None:
    """Read a table with the header 0, 1, 2… as a matrix. Return None if those are label ids."""
    values = np.column_stack([table.numbers(table.column(name), "the score") for name in names])
    counting = names in ([str(at + first) for at in range(len(names))] for first in (0, 1))
    by_label = are_labels and not _are_ids(values) and len(names) >= trained_width(dataset)
    if by_label or not counting:
        return None
    return _dense(table.path, [values], dataset, options)


def _dense(
    path: Path, found: list[np.ndarray], dataset: Dataset, options: Options, *, text: bool = False
) -> Columns:
    """Read one or two dense arrays as scores for every label, or as each row's top-k ids.

    The ids' scores may be in the second array, follow each id or follow all of them. `ways` lists
    those of these layouts, as [ids, scores], in which the ids are valid.
    """
    values, form = found[0].astype(float), options.prediction_form
    (rows, width), half = values.shape, values.shape[1] // 2
    order = np.broadcast_to(-np.arange(width), values.shape)
    ways = [found, found[::-1]] if len(found) == 2 else [[values, order]]
    if len(found) == 1 and width == 2 * half and np.any(values > np.floor(values)):
        ways = [[values[:, ::2], values[:, 1::2]], [values[:, :half], values[:, half:]]]
    ways = [way for way in ways if _are_ids(way[0]) and form != "scores"]
    narrow = len(found) == 2 or (width < trained_width(dataset) and form != "scores")
    if ways and (narrow or form or (text and width > 2)):
        ids, scores = ways[0]
        if not form and rows >= 10 and np.array_equal(ids[:, 0] - ids[0, 0], np.arange(rows)):
            cause = "its first column seems to count the rows. Remove it, or set `prediction_form`."
            raise file_error(path, cause)
        kept = ids >= 0
        matrix = csr(scores[kept].astype(float), ids[kept], kept.sum(1), int(ids[kept].max()) + 1)
        return Columns(path, matrix, base=0)
    if ways and (text or np.nanmax(ways[0][0]) > 1):
        raise file_error(path, "it may hold ids or scores. Set `prediction_form` to one of them.")
    if narrow or form == "ids":
        raise file_error(
            path,
            f"its {width} columns are neither label ids nor all {trained_width(dataset)} labels' "
            "scores. Top-k scores need their ids, as in run-scores.npy and run-labels.npy. If "
            f"these are the scores of the first {width} labels, set `prediction_form` to scores.",
        )
    matrix = csr(values.ravel(), np.tile(np.arange(width), rows), np.full(rows, width), width)
    return Columns(path, matrix, stated_width=width)


def _are_ids(values: np.ndarray) -> bool:
    """Whether the values are whole and differ within each row, apart from -1 or NaN as padding."""
    ids = np.nan_to_num(values.astype(float), nan=-1)
    if not (ids.size and np.all((ids >= -1) & (ids < 2**31 - 1) & (ids == np.floor(ids)))):
        return False
    ids.sort()
    repeats = np.any((np.diff(ids) == 0) & (ids[:, 1:] >= 0))
    return not repeats and bool(ids.max() > 1 or ids.min() >= 0)
