"""Estimate a data set's size before it is read, since Snakemake must know every shard by then."""

from __future__ import annotations

from pathlib import Path

from tailwise.base.stages import Size
from tailwise.data.catalogue import CATALOGUE
from tailwise.data.synthetic import SHAPES
from tailwise.pipeline.study import DataSpec

#: Typical values for text data.
_BYTES_PER_NONZERO, _NONZEROS_PER_ROW, _ROWS_PER_LABEL, _LABELS_PER_ROW = 8, 60, 3, 4
#: The size of the catalogue's largest set of ratings, which stands in for each of them.
_RATINGS = {"users": 15_400, "items": 1000}


def listed_size(spec: DataSpec) -> Size | None:
    """The size that the catalogue or the config gives, if either does."""
    entry = None if spec.own else CATALOGUE.get(spec.name)
    if spec.kind == "ratings":
        users, items = map((_RATINGS if entry else spec.generated).get, ("users", "items"), (0, 0))
        return Size(users, items, items, 20 * users, 20 * users, users)
    if entry and entry.nonzeros:
        shape = (entry.shape[key] for key in ("training rows", "features", "labels", "test rows"))
        return _size(spec, *shape, entry.nonzeros, entry.positives)
    if spec.own or entry:
        return None
    made = SHAPES[spec.generated]
    totals = (made["rows"] * made[key] for key in ("features_per_row", "labels_per_row"))
    return _size(spec, *(made[key] for key in ("rows", "features", "labels", "test_rows")), *totals)


def guessed_size(spec: DataSpec) -> Size:
    """A guess from the length of the user's files alone."""
    nonzeros = max(10_000, file_bytes(spec.own_files()) / _BYTES_PER_NONZERO)
    rows = nonzeros / _NONZEROS_PER_ROW
    features, labels = min(3 * rows, 200_000), rows / _ROWS_PER_LABEL
    return _size(spec, rows, features, labels, rows / 4, nonzeros, rows * _LABELS_PER_ROW)


def file_bytes(paths: list[str]) -> int:
    return sum(path.stat().st_size for path in map(Path, paths) if path.is_file())


def _size(spec: DataSpec, *counts: float) -> Size:
    rows, features, labels, test_rows, nonzeros, positives = map(round, counts)
    text = labels * spec.setup.has_label_text, _BYTES_PER_NONZERO * nonzeros * spec.has_raw_text
    return Size(rows, features, labels, nonzeros, positives, test_rows, *text)
