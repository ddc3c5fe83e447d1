"""The labels' names and descriptions, from a table with `id`, `name` and perhaps `description`.

The table may name some of the data's labels, or be a vocabulary that has them all and more. One
that both lacks labels and has others is most likely of other data, or spells its ids otherwise.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, as_labels
from tailwise.data.formats.detect import detect
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.data.formats.table import Table, from_frame
from tailwise.data.interpret.align import label_keys
from tailwise.data.interpret.cells import name_of
from tailwise.data.interpret.layout import open_table
from tailwise.errors import TailwiseError, file_error


class LabelText(NamedTuple):
    name: str = ""
    description: str = ""


#: "names", a table's path, a data frame, or a dict from each id to a name or a `LabelText`.
LabelSource = Any


def with_label_text(dataset: Dataset, source: LabelSource) -> Dataset:
    schema = dataset.schema
    if source is None:
        return dataset
    if isinstance(source, str) and source == "names":
        if schema.label_names is None:
            raise TailwiseError(
                "The labels have no names, so `label_text` must be a table of them."
            )
        return with_vocabulary(dataset, {name: LabelText(name) for name in schema.label_names})
    table = _table(source, Options(like=schema))
    if not {"id", "name"} <= table.places.keys():
        raise file_error(table.path, "expected the columns id, name and perhaps description.")
    keys, rows = label_keys(schema, dataset.train.Y.shape[1]), dict[str, int]()
    for row, key in enumerate(_ids(table, keys)):
        if not key or rows.setdefault(key, row) != row:
            raise table.error(row, f"the id {shown(key)} is {'given twice' if key else 'empty'}.")
    if unknown := rows.keys() - keys:
        first = min(unknown, key=rows.__getitem__)
        if cause := _why_no_vocabulary(dataset, [key for key in keys if key not in rows]):
            fault = f"the id {shown(first)} is not one of the data's labels"
            raise table.error(rows[first], f"{fault}, {cause}")

    columns = [table.column(name) for name in LabelText._fields if name in table.places]
    texts = {key: LabelText(*(name_of(x[row]) for x in columns)) for key, row in rows.items()}
    return with_vocabulary(dataset, texts, described="description" in table.places)


def without_label_text(dataset: Dataset) -> Dataset:
    schema = replace(dataset.schema, label_texts=None, label_descriptions=None)
    return replace(dataset, schema=schema)


def _table(source: LabelSource, options: Options) -> Table:
    if isinstance(source, str | PathLike):
        path = Path(source)
        return open_table(path, detect(path, options), {"id", *LabelText._fields}, options)
    if hasattr(source, "columns"):
        return from_frame(source)
    if not isinstance(source, Mapping):
        raise TailwiseError(
            "`label_text` must be 'names', a file, a data frame or a dict from each id to its "
            f"name, not a {type(source).__name__}."
        )
    lines = [(key, *_pair(key, text)) for key, text in source.items()]
    columns = list(zip(*lines, strict=True))[: 3 if any(line[2] for line in lines) else 2]
    titles = ["id", *LabelText._fields][: len(columns)]
    titled = dict(zip(titles, columns, strict=True))
    return Table.of(Path("the dict of label text"), "frame", titled, range(1, len(lines) + 1))


def _ids(table: Table, keys: list[str]) -> list[str]:
    """A data frame that once had a gap in its ids writes 7 as 7.0."""
    ids = list(map(name_of, table.column("id")))
    as_floats = all(re.fullmatch(r"\d+\.0+", key) for key in ids) and set(ids).isdisjoint(keys)
    return [key.partition(".")[0] for key in ids] if as_floats else ids


def _pair(key: object, text: object) -> Sequence[str | None]:
    parts = text if isinstance(text, tuple | list) else (text, None)
    if len(parts) != 2 or not all(isinstance(part, str | None) for part in parts):
        raise TailwiseError(
            f"The label {key!r} needs a name, or a name and a description, not {text!r}."
        )
    return parts


def _why_no_vocabulary(dataset: Dataset, lacking: list[str]) -> str:
    if dataset.schema.label_names is None:
        # Any longer list of numbers would have them all, so that proves nothing.
        first, count = dataset.schema.label_base, dataset.train.Y.shape[1]
        return (
            f"which are numbered from {first} to {first + count - 1}. If there are more, set "
            "`label_count`; if the numbers are names, set `label_form` to names."
        )
    if lacking:
        return (
            f"and the table lacks {len(lacking):,} of those, such as {shown(lacking[0])}. To add "
            "labels that no row has, it must list all that the rows have; a name may be empty."
        )
    return ""


def with_vocabulary(
    dataset: Dataset, texts: Mapping[str, LabelText], *, described: bool | None = None
) -> Dataset:
    """The data set with these texts of its labels, and a label for each further id among them."""
    keys = label_keys(dataset.schema, dataset.train.Y.shape[1])
    if further := texts.keys() - keys:
        dataset = _with_labels(dataset, keys, further)
        keys = label_keys(dataset.schema, 0)
    found = [texts.get(key, LabelText()) for key in keys]
    names, descriptions = [x.name for x in found], [x.description for x in found]
    described = any(descriptions) if described is None else described
    more = descriptions if described else None
    return replace(
        dataset, schema=replace(dataset.schema, label_texts=names, label_descriptions=more)
    )


def _with_labels(dataset: Dataset, keys: list[str], further: set[str]) -> Dataset:
    # Ties go to the lower column. If the labels that only test rows have stayed ahead of the unused
    # ones, a ranker that knows nothing of either would put the right ones first.
    trained = int(dataset.train.Y.indices.max(initial=-1)) + 1
    fixed = max(trained, dataset.schema.options.get("label_count", 0))  # A file's own columns.
    names = [*keys[:fixed], *sorted([*keys[fixed:], *further])]
    place = {name: at for at, name in enumerate(names)}
    moved = np.array([place[key] for key in keys], np.int32)

    def widened(rows: Rows) -> Rows:
        parts = rows.Y.data, moved[rows.Y.indices], rows.Y.indptr
        return replace(rows, Y=as_labels(sparse.csr_array(parts, (len(rows), len(names)))))

    schema = replace(dataset.schema, label_names=names)
    return replace(dataset, train=widened(dataset.train), test=widened(dataset.test), schema=schema)
