"""Detect the format of a vocabulary, and read it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.formats import sheets, source
from tailwise.data.formats.companions import named_as_table
from tailwise.data.formats.detect import detect
from tailwise.data.formats.options import Options
from tailwise.data.formats.table import Table, from_frame, from_json
from tailwise.data.interpret.align import label_keys
from tailwise.data.interpret.cells import name_of
from tailwise.data.interpret.layout import open_table
from tailwise.data.vocabularies.concepts import Concepts
from tailwise.data.vocabularies.obo import read_obo
from tailwise.data.vocabularies.tables import KNOWN_TITLES, ask, by_title, read_table
from tailwise.errors import TailwiseError, file_error

#: How a file begins, after any comments. N-Triples is a part of Turtle.
_STARTS = {
    "xml": r"<\?xml|<!--|<!DOCTYPE (?!html)|<(\w+:)?RDF\s",
    "turtle": r"(?i:@?(prefix\s+\S*:|base)\s*<)|(<\S+>|_:\S+)\s+(<\S+>|a)\s+[<\"_]",
    "obo": r"(format-version|data-version|ontology):|\[Term\]",
    "json": r'[{\[]\s*["{]',
}
#: An id such as `A17` or a URI, which cannot be a column's title.
_CODE = re.compile(r"\d|://")


def read_vocabulary(given: Any, dataset: Dataset) -> Concepts:
    """Read a vocabulary from a file, a data frame, or a dict from each id to its text."""
    labels = label_keys(dataset.schema, dataset.train.Y.shape[1])
    table: Table | None
    if isinstance(given, str | PathLike):
        concepts = Concepts(Path(given), labels)
        table = _read_file(concepts, dataset)
    elif hasattr(given, "columns"):
        table = from_frame(given)
        concepts = Concepts(table.path, labels)
    elif isinstance(given, Mapping):
        concepts = Concepts(Path("the dict of label text"), labels)
        table = _from_mapping(concepts.path, given)
    else:
        raise TailwiseError(
            "`label_text` must be 'names', a file, a data frame or a dict from each id to its "
            f"name, not a {type(given).__name__}."
        )
    if table:
        read_table(table, concepts, dataset.schema.options.get("label_text_columns"))
    return concepts


def _read_file(concepts: Concepts, dataset: Dataset) -> Table | None:
    """Read SKOS or OBO into `concepts`. Any other form is returned as a table."""
    path, options = concepts.path, Options(like=dataset.schema)
    top = [x for x in map(str.strip, source.first_lines(path)) if x and x[0] not in "#!"][:20]
    forms = (form for form, start in _STARTS.items() if re.match(start, "\n".join(top)))
    if not top:
        raise file_error(path, "it holds no rows.")
    form = next(forms, None) or detect(path, options)
    if form in ("parquet", "xlsx"):
        return _open(concepts, form, dataset)
    if form == "xml":  # XML names its own encoding.
        _read_skos(source.read_bytes(path).getvalue(), form, concepts)
    elif form == "turtle":
        _read_skos(source.read_text(path, options), form, concepts)
    elif form == "obo":
        read_obo(source.read_text(path, options), concepts)
    else:
        read = _read_json if form in ("json", "jsonl") else _read_lines
        return read(source.read_text(path, options), concepts, dataset)
    return None


def _read_lines(text: str, concepts: Concepts, dataset: Dataset) -> Table:
    top = [line for line in text.split("\n", 20)[:20] if line.strip() and line[0] != "#"]
    has_header = sheets.find_header(text, KNOWN_TITLES, sheets.DELIMITERS)[0].known_names > 1
    has_cells = any(all(each in line for line in top) for each in sheets.DELIMITERS)
    if has_header or has_cells or named_as_table(concepts.path):
        return _open(concepts, "csv", dataset)
    return _from_list(text.rstrip().split("\n"), 1, concepts, dataset)


def _read_skos(content: str | bytes, syntax: str, concepts: Concepts) -> None:
    from tailwise.data.vocabularies.skos import read_skos  # rdflib is slow to import.

    read_skos(content, syntax, concepts)


def _read_json(text: str, concepts: Concepts, dataset: Dataset) -> Table | None:
    path, keys = concepts.path, set[str]()

    def checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                raise file_error(path, f"the key {source.shown(key)} is given twice.")
            contexts = value if isinstance(value, list) else [value]
            in_place = all(isinstance(each, dict | None) for each in contexts)
            if key == "@import" or (key == "@context" and not in_place):
                cause = "its JSON-LD context is in another file, and none is fetched."
                raise file_error(path, f"{cause} Give the vocabulary as Turtle or RDF/XML.")
        keys.update(found)
        return found

    try:
        whole = json.loads(text, object_pairs_hook=checked)
    except (json.JSONDecodeError, RecursionError):
        return from_json(path, text)  # It is JSON Lines, or this names the line of the fault.
    if keys & {"@context", "@id"}:
        _read_skos(text, "json-ld", concepts)
        return None
    if isinstance(whole, list) and all(isinstance(each, str) for each in whole):
        return _from_list(whole, 1, concepts, dataset)
    if isinstance(whole, dict) and not whole.keys() >= {"id", "name"}:
        return _from_mapping(path, whole)
    return from_json(path, text)


def _open(concepts: Concepts, form: str, dataset: Dataset) -> Table:
    """Read a table, and decide whether its first line is a header."""
    options = Options(like=dataset.schema)
    table = open_table(concepts.path, form, KNOWN_TITLES, options)
    known = sum(bool(by_title(title).field) for title in table.titles)
    if given := options.earlier("label_text_columns"):
        has_header = not re.fullmatch(r"([^=]+=\s*\d+)+\s*", given)
    elif known > 1 or "".join(table.titles).isdecimal():  # pandas numbers its columns.
        has_header = True
    elif len(table.titles) == 1:
        has_header = bool(known)
    elif concepts.count_labels(table.titles) or _CODE.search(table.titles[0]):
        has_header = False
    elif not (has_header := bool(known or _CODE.search(str(table.columns[0][0])))):
        raise ask(table, "its first line may or may not be a header (without one, say id=1,name=2)")
    if not has_header and form != "parquet":
        table = open_table(concepts.path, form, None, options)
    if len(table.titles) == 1:
        return _from_list(table.columns[0], table.lines[0], concepts, dataset)
    return table


def _from_list(cells: list[Any], first_line: int, concepts: Concepts, dataset: Dataset) -> Table:
    """Read a list with one label on each line.

    A line is the label itself, or its id and its name, or the name of the label with that number.
    """
    path, labels, schema = concepts.path, concepts.labels, dataset.schema
    lines = dict(enumerate(map(name_of, cells), first_line))
    filled = {line: text for line, text in lines.items() if text}
    ids = names = list(filled.values())
    parted = [text.split(maxsplit=1) for text in names]
    if all(x[1:] and _CODE.search(x[0]) for x in parted) and not concepts.count_labels(ids):
        ids, names = [x[0] for x in parted], [x[1] for x in parted]
    elif all(map(str.isdecimal, labels)):
        places = range(schema.label_base, schema.label_base + len(lines))
        numbers = np.array(labels, float)
        used = numbers[dataset.train.label_counts > 0]
        # A title line, or labels that count from 1, would shift every name.
        sure = "label_base" in schema.options or (places[0] in used and places[-1] in numbers)
        if not sure or numbers.max() > places[-1]:
            span = f"{min(used, default=0):.0f} to {numbers.max():.0f}"
            cause = f"it lists {len(lines):,} names, but the rows' labels run from {span}."
            raise file_error(path, f"{cause} Set `label_base` to the first's number, or give ids.")
        return Table.of(path, "lines", {"id": places, "name": list(lines.values())}, lines)
    return Table.of(path, "lines", {"id": ids, "name": names}, filled)


def _from_mapping(path: Path, texts: Mapping[Any, Any]) -> Table:
    """Each id has a name, a name and a description, or a dict like a row of a table."""
    rows = []
    for key, text in texts.items():
        pair = text if isinstance(text, tuple | list) else (text, None)
        if isinstance(text, Mapping):
            rows.append({**text, "id": key})
        elif len(pair) == 2 and all(isinstance(part, str | None) for part in pair):
            rows.append({"id": key, "name": pair[0], "description": pair[1]})
        else:
            cause = f"the label {key!r} needs a name, or a name and a description"
            raise file_error(path, f"{cause}, not {text!r:.60}.")
    titles = dict.fromkeys(title for row in rows for title in row)
    columns = {str(title): [row.get(title) for row in rows] for title in titles}
    return Table.of(path, "frame", columns, range(1, len(rows) + 1))
