"""A table's features and labels, from the columns that have those roles."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import companions, source
from tailwise.data.formats.content import Columns, Content, count_names
from tailwise.data.formats.options import Options
from tailwise.data.formats.table import Table, plain, text_of
from tailwise.data.interpret import roles
from tailwise.data.interpret.cells import flag_columns
from tailwise.data.interpret.label_cells import read_cells
from tailwise.data.strings import Strings
from tailwise.data.words import RULE, words


def interpret(table: Table, options: Options) -> Content:
    at = roles.decide(table, options)
    found = {"delimiter": table.delimiter, "id_column": at.id, "text_column": ",".join(at.text)}
    ids = None if at.id is None else Strings.of(map(text_of, table.column(at.id)))
    features = labels = None
    if options.skip != "features" and (at.text or at.numbers):
        read = _text if at.text else _numbers
        features = replace(read(table, at.text or at.numbers, options), ids=ids)
    if at.labels and not (features and options.skip == "labels"):
        labels, decided = _labels(table, at.labels, options)
        labels = replace(labels, ids=ids)
        found |= {"label_column": ",".join(at.labels)} | decided
    if not (features or labels):
        raise roles.ask(table, "no labels were found", "label_column")
    used = {at.id, *at.text, *at.numbers, *at.labels}
    lines = sorted([*table.lines, *table.skipped])
    return Content(
        features,
        labels,
        format=table.format,
        found={name: value for name, value in found.items() if value},
        left_out=[title for title in table.titles if title and plain(title) not in used],
        skipped_rows=np.flatnonzero(np.isin(lines, table.skipped)).tolist(),
        advice=f"{roles.advice(table, 'label_column')} Or name a file in `train_labels`.",
    )


def _text(table: Table, names: list[str], options: Options) -> Columns:
    def text(row: int, cells: tuple[Any, ...]) -> str:
        parts = [part for cell in cells for part in (cell if isinstance(cell, list) else [cell])]
        if all(x is ... for x in cells) or any(isinstance(x, dict | list | bytes) for x in parts):
            raise table.error(row, f"{' or '.join(map(repr, names))} is missing, or is not text.")
        return " ".join(map(text_of, parts))

    texts = Strings.of(text(*row) for row in enumerate(zip(*map(table.column, names), strict=True)))
    rule = options.like.word_rule if options.like else RULE
    return replace(
        count_names(table.path, (words(x, rule) for x in texts), table.lines), texts=texts
    )


def _numbers(table: Table, names: list[str], options: Options) -> Columns:
    if len(names) == 1 and isinstance((vectors := table.column(names[0]))[0], list):
        with source.parsing(table.path, "column of vectors"):
            return _stated(table, np.array(vectors, float).reshape(len(vectors), -1), [], ())
    values = np.column_stack([table.numbers(table.column(x), f"in {x!r},") for x in names])
    return _stated(table, values, names, (options.like and options.like.feature_names) or ())


def _labels(table: Table, names: list[str], options: Options) -> tuple[Columns, dict[str, Any]]:
    several = len(names) > 1 and options.lasting("label_form") in (None, "flags")
    if several and (flags := flag_columns(table, names)) is not None:
        return _stated(table, flags, names, options.known_labels), {}
    labels, decided = read_cells(table, names, options)
    if table.format == "lines":
        labels = replace(labels, blank=np.diff(labels.matrix.indptr) == 0)
    if decided["label_form"] == "ids" and (listing := companions.label_list(table.path)):
        count = sum(len(block.strip().split("\n")) for block in source.whole_lines(listing))
        labels = replace(labels, stated_width=options.label_count or count)
    return labels, decided


def _stated(table: Table, values: np.ndarray, names: list[str], known: Collection[str]) -> Columns:
    """Columns under their titles, spelt as in the training file. Mere places are no titles."""
    spelt = {plain(name): name for name in known}
    titles = [spelt.get(name, table.titles[table.place(name)]) for name in names]
    titled = titles and table.titles != [str(at + 1) for at in range(len(table.titles))]
    matrix, lines = sparse.csr_array(values, dtype=float), np.asarray(table.lines)
    return Columns(table.path, matrix, titles if titled else None, matrix.shape[1], lines=lines)
