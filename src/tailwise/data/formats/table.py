"""Tables of raw text and label names: find their columns, and count words and labels."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import source
from tailwise.data.formats.content import Columns, Content, count_names
from tailwise.data.formats.label_cells import indicator, split_cells
from tailwise.data.formats.options import Options
from tailwise.data.formats.records import Records, plain, read_delimited, read_json
from tailwise.errors import TailwiseError, file_error

#: The names by which a column is recognised. The first wins over the others.
_NAMES = {
    "text_column": "text texts document doc content body abstract description sentence "
    "comment_text comment review title summary question message input",
    "label_column": "labels label tags tag categories category classes class topics topic "
    "keywords genres subjects targets target target_ind label_names",
}
_ID = re.compile(r"|id|uid|index|idx|row|key|#|unnamed:_\d+|.*_id")
#: scikit-learn's default: runs of two or more letters, digits or underscores.
_WORD = re.compile(r"\w\w+")


def read_table(path: Path, options: Options) -> Content:
    records = _records(path, options)
    labels_at = _choose(records, "label_column", options)
    text_at = _choose(records, "text_column", options)
    others = [name for name in records.header if name not in (*labels_at, *text_at)]
    others = [name for name in others if not _ID.fullmatch(name)]
    if text_at and not labels_at and _are_indicators(records, others, options):
        labels_at = others
    if not text_at and labels_at and len(others) == 1 and _has_words(records, others[0]):
        text_at = others
    if not text_at and (others or not labels_at):
        raise _no_column(records, "no column of text was recognised", "text_column")
    if set(text_at) & set(labels_at):
        raise _no_column(records, "a column cannot be both text and labels", "label_column")
    lines = np.array(records.lines)
    found = {"text_column": ",".join(text_at), "label_column": ",".join(labels_at)}
    features = labels = texts = None
    if text_at:
        texts = list(map(" ".join, zip(*(_texts(records, name) for name in text_at), strict=True)))
        features = count_names(path, map(words, texts), lines)
    if labels_at:
        labels, found["label_separator"] = _labels(records, labels_at, options)
    return Content(
        features,
        labels,
        format=records.format,
        ids=list(map(str, records.column("id"))) if "id" in records.header else None,
        texts=texts,
        found={name: value for name, value in found.items() if value},
        advice=f"Set `label_column` to one of {_listed(records)}.",
    )


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def _records(path: Path, options: Options) -> Records:
    text = source.read_text(path, options.encoding or _earlier_encoding(path, options))
    if options.format == "jsonl":
        return read_json(path, text)
    given = [getattr(options, option) for option in _NAMES]
    earlier = [options.earlier(option) for option in _NAMES]
    named = {plain(name) for each in given + earlier if each for name in [each, *each.split(",")]}
    expected = named | {name for names in _NAMES.values() for name in names.split()}
    delimiter = options.delimiter or ("\t" if options.format == "tsv" else None)
    chosen = ",".join(filter(None, given if any(given) else earlier))
    if re.fullmatch(r"[\d, ]+", chosen):
        records = read_delimited(path, text, (), delimiter, has_header=False)
        if any(given) or expected.isdisjoint(map(plain, records.rows[0])):
            return records
    unusual = options.earlier("delimiter")
    if not delimiter and unusual and unusual not in ",\t;| " and unusual in text.partition("\n")[0]:
        delimiter = unusual
    return read_delimited(path, text, expected, delimiter)


def _earlier_encoding(path: Path, options: Options) -> str | None:
    """The encoding that was named for the training file, unless this file is UTF-8."""
    if encoding := options.earlier("encoding"):
        try:
            source.read_text(path, "utf-8")
        except TailwiseError:
            return str(encoding)
    return None


def _choose(records: Records, option: str, options: Options) -> list[str]:
    """The columns that the option names, that training used, or that have a telling name."""
    header = set(records.header)
    given, earlier = getattr(options, option), options.earlier(option)
    if wanted := given or earlier:
        names = [
            plain(name) for name in ([wanted] if plain(wanted) in header else wanted.split(","))
        ]
        lacking = [name for name in names if name not in header]
        if not lacking:
            return names
        if len(lacking) < len(names) or (given and given != earlier):
            raise _no_column(records, f"there is no column {lacking[0]!r}", option)
    other = next(name for name in _NAMES if name != option)
    taken = map(plain, (getattr(options, other) or options.earlier(other) or "").split(","))
    free = header.difference(taken)
    best, *rest = _NAMES[option].split()
    names = [best] if best in free else [name for name in rest if name in free]
    if len(names) > 1:
        raise _no_column(records, f"both {names[0]!r} and {names[1]!r} could be meant", option)
    return names


def _no_column(records: Records, cause: str, option: str) -> TailwiseError:
    advice = f"Set `{option}` to one or more of {_listed(records)}"
    if records.format != "jsonl":
        advice += ", or to a number from 1 if the file has no header"
    return file_error(records.path, f"{cause}. {advice}.")


def _listed(records: Records) -> str:
    names = ", ".join(map(source.shown, records.header[:12]))
    return names + (", ..." if len(records.header) > 12 else "")


def _are_indicators(records: Records, names: list[str], options: Options) -> bool:
    """Whether the table has a column of 0 and 1 for each label."""
    if options.like and set(map(plain, options.like.label_names or ())).isdisjoint(names):
        return False
    return len(names) > 1 and all(indicator(records, name) is not None for name in names)


def _has_words(records: Records, name: str) -> bool:
    cells = records.column(name)
    return any(isinstance(cell, str) and re.search(r"[^\W\d]{2}", cell) for cell in cells)


def _texts(records: Records, name: str) -> list[str]:
    def text(cell: Any, line: int) -> str:
        if isinstance(cell, list) and all(isinstance(each, str) for each in cell):
            return " ".join(cell)
        if cell is None or isinstance(cell, str | int | float):
            return "" if cell is None or cell != cell else str(cell)
        raise file_error(records.path, f"{name!r} is missing, or is not text.", line)

    return list(map(text, records.column(name), records.lines))


def _labels(records: Records, columns: list[str], options: Options) -> tuple[Columns, str]:
    lines = np.array(records.lines)
    flags = [indicator(records, name) for name in columns if len(columns) > 1]
    if flags and all(each is not None for each in flags):
        # A header's letter case may differ between files.
        known = {plain(name): name for name in (options.like and options.like.label_names) or ()}
        names = [known.get(name, records.written[records.header.index(name)]) for name in columns]
        matrix = sparse.csr_array(np.array(flags).T, dtype=np.float32)
        return Columns(records.path, matrix, names, len(names), lines=lines), ""
    rows, separator = split_cells(records, columns, options)
    return count_names(records.path, map(dict.fromkeys, rows), lines), separator
