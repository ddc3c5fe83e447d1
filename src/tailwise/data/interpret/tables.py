"""Turn a table into features and labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import companions, source
from tailwise.data.formats.content import Columns, Content, from_dicts
from tailwise.data.formats.options import Options
from tailwise.data.formats.table import Table, plain, text_of
from tailwise.data.interpret import fields, review, roles
from tailwise.data.interpret.cells import flag_columns, name_of
from tailwise.data.interpret.dates import read_dates
from tailwise.data.interpret.label_cells import read_cells
from tailwise.data.strings import Strings
from tailwise.data.words import RULE, words


def interpret(table: Table, options: Options) -> Content:
    """Read a table's features and labels. Every file of a table and every data frame ends here."""
    table, found = review.selected(table, options.where)
    table, opened = fields.with_paths(table, options)
    at, of_rows = roles.decide(table, options, opened), roles.row_columns(table, options)
    used = {*at.text, *at.numbers, *at.labels, *of_rows.values()}
    found |= {"delimiter": table.delimiter, **of_rows, "text_column": ",".join(at.text)}
    about_rows, features, labels = _about_rows(table, of_rows, options), None, None
    if options.skip != "features" and (at.text or at.numbers):
        read = _text if at.text else _numbers
        features = replace(read(table, at.text or at.numbers, options), **about_rows)
    if at.labels and not (features and options.skip == "labels"):
        labels, decided = _labels(table, at.labels, options)
        labels = replace(labels, **about_rows)
        found |= {"label_column": ",".join(at.labels)} | decided
        review.refuse_rejected(table, used, options)
    if not (features or labels):
        raise fields.ask(table, "no labels were found", "label_column")
    lines, needed = sorted([*table.lines, *table.skipped]), used | opened
    return Content(
        features,
        labels,
        format=table.format,
        found={name: value for name, value in found.items() if value},
        left_out=[title for title in table.titles if title and plain(title) not in needed],
        skipped_rows=np.flatnonzero(np.isin(lines, table.skipped)).tolist(),
        advice=f"{fields.advice(table, 'label_column')} Or name a file in `train_labels`.",
    )


def text_in(cells: Sequence[Any]) -> str | None:
    """The text of a row's cells, or None if all are missing or one is not text."""
    if len(cells) == 1 and isinstance(cells[0], str):
        return cells[0].strip()
    parts = [part for cell in cells for part in (cell if isinstance(cell, list) else [cell])]
    if all(x is ... for x in cells) or any(isinstance(x, dict | list | bytes) for x in parts):
        return None
    return " ".join(map(text_of, parts))


def _about_rows(table: Table, columns: dict[str, str], options: Options) -> dict[str, Any]:
    """Read the rows' ids, and in a training file their groups and dates."""
    about: dict[str, Any] = {}
    if name := columns.get("id_column"):
        about["ids"] = Strings.of(map(text_of, table.column(name)))
    if (name := columns.get("group_column")) and not options.like:
        about["groups"] = Strings.of(map(name_of, table.column(name)))
    if (name := columns.get("date_column")) and not options.like:
        about["dates"] = read_dates(table, name)
    return about


def _text(table: Table, names: list[str], options: Options) -> Columns:
    texts: list[Any] = list(map(text_in, zip(*map(table.column, names), strict=True)))
    if None in texts:
        row = texts.index(None)
        name = next(x for x in names if text_in([table.column(x)[row]]) is None)
        raise fields.not_understood(table, row, name, "text_column")
    rule = options.like.word_rule if options.like else RULE
    counts = from_dicts(table.path, (Counter(words(text, rule)) for text in texts), table.lines)
    return replace(counts, texts=Strings.of(texts))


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
    if len(names) > 1 and options.lasting("label_form") in ("relevance", "probabilities"):
        weights = np.column_stack([table.numbers(table.column(x), f"in {x!r},") for x in names])
        return _stated(table, np.nan_to_num(weights), names, options.known_labels), {}
    labels, decided = read_cells(table, names, options)
    if table.format == "lines":
        labels = replace(labels, blank=np.diff(labels.matrix.indptr) == 0)
    if decided["label_form"] == "ids" and (listing := companions.label_list(table.path)):
        count = sum(len(block.strip().split("\n")) for block in source.whole_lines(listing))
        labels = replace(labels, stated_width=options.label_count or count)
    return labels, decided


def _stated(table: Table, values: np.ndarray, names: list[str], known: Collection[str]) -> Columns:
    """Name a dense matrix's columns by the header, if any, spelt as the `known` names are."""
    spelt = {plain(name): name for name in known}
    titles = [spelt.get(name, table.titles[table.place(name)]) for name in names]
    titled = titles and table.titles != [str(at + 1) for at in range(len(table.titles))]
    matrix, lines = sparse.csr_array(values, dtype=float), np.asarray(table.lines)
    return Columns(table.path, matrix, titles if titled else None, matrix.shape[1], lines=lines)
