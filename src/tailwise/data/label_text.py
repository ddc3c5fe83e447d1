"""The labels' names and descriptions, from a table with `id`, `name` and perhaps `description`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from tailwise._files import PathLike
from tailwise.data.dataset import Dataset
from tailwise.data.formats.detect import detect
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.data.interpret.align import label_keys
from tailwise.data.interpret.cells import name_of
from tailwise.data.interpret.layout import open_table
from tailwise.errors import TailwiseError, file_error


def with_label_text(dataset: Dataset, source: PathLike | None) -> Dataset:
    schema = dataset.schema
    if source is None:
        return dataset
    if source == "names":
        if schema.label_names is None:
            raise TailwiseError(
                "The labels have no names, so `label_text` must be a table of them."
            )
        return replace(dataset, schema=replace(schema, label_texts=list(schema.label_names)))
    path, options = Path(source), Options(like=schema)
    table = open_table(path, detect(path, options), {"id", "name", "description"}, options)
    if not {"id", "name"} <= table.places.keys():
        raise file_error(path, "expected the columns id, name and perhaps description.")
    keys = label_keys(schema, dataset.train.Y.shape[1])
    known, rows = set(keys), dict[str, int]()
    for row, key in enumerate(map(name_of, table.column("id"))):
        if key not in known or rows.setdefault(key, row) != row:
            fault = "is given twice" if key in known else "is not one of the data's labels"
            raise table.error(row, f"the id {shown(key)} {fault}.")

    def texts(name: str) -> list[str]:
        cells = table.column(name)
        return [name_of(cells[rows[key]]) if key in rows else "" for key in keys]

    more = texts("description") if "description" in table.places else None
    return replace(
        dataset, schema=replace(schema, label_texts=texts("name"), label_descriptions=more)
    )
