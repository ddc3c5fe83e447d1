"""Tables of named columns, from JSON, Parquet, data frames, fastText files and lines of text."""

from __future__ import annotations

import contextlib
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.data.formats import limits, source
from tailwise.errors import TailwiseError, file_error

_WORDS = {"": np.nan, "false": 0.0, "true": 1.0}
_FASTTEXT_LABEL = re.compile(r"(?<![^\s,])__label__(\S*?)(?=,__label__|\s|$)")
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\ufeff\x1e]++|(?:#|//).*)*+")
_TITLE = re.compile(r'(?:[^"{}\[\]\n]*+\n)*+')


@dataclass(frozen=True)
class Table:
    path: Path
    format: str
    titles: list[str]
    #: Each column's cells: strings, numbers, lists, dicts, None, or `...` for a key left out.
    columns: Sequence[Sequence[Any]]
    lines: Sequence[int]
    delimiter: str | None = None

    def __post_init__(self) -> None:
        if not (self.lines and self.titles):
            raise file_error(self.path, "it holds no rows.")

    @cached_property
    def places(self) -> dict[str, int | None]:
        """Each column's place by its `plain` name; None where two share the name."""
        places: dict[str, int | None] = {}
        for at, name in enumerate(map(plain, self.titles)):
            places[name] = None if name in places else at
        return places

    def place(self, name: str) -> int:
        if (at := self.places[name]) is None:
            raise file_error(self.path, f"two columns are named {name!r}.")
        return at

    def column(self, name: str) -> Sequence[Any]:
        return self.columns[self.place(name)]

    def error(self, row: int, cause: str) -> TailwiseError:
        return file_error(self.path, cause, self.lines[row])

    def numbers(self, cells: Sequence[Any], what: str) -> np.ndarray:
        """A column's cells as numbers, with NaN for an empty one."""
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            if np.isfinite(found := np.array(cells, float).reshape(len(cells))).all():
                return found
        texts = list(map(text_of, cells))
        # A spreadsheet may write decimal commas, but then no points, and not only as in 1,234.
        commas = [text for text in texts if "," in text]
        if "." not in "".join(texts) and not all(re.search(r"[1-9]\d*,\d{3}$", x) for x in commas):
            texts = [text.replace(",", ".") for text in texts]
        values = [
            _WORDS[text.lower()] if text.lower() in _WORDS else number(text) for text in texts
        ]
        if None in values:
            row = values.index(None)
            raise self.error(row, f"{what} {source.shown(text_of(cells[row]))} is not a number.")
        return np.array(values)


def plain(name: str) -> str:
    """A column's name without the differences of case and spacing that do not matter."""
    return "_".join(re.split(r"[\s,_-]+", unicodedata.normalize("NFC", name).lower().strip()))


def text_of(cell: Any) -> str:
    return "" if cell is None or cell is ... or cell != cell else str(cell).strip()


def number(text: str) -> float | None:
    try:
        return None if (value := float(text)) != value or "_" in text else value
    except ValueError:
        return None


def from_json(path: Path, text: str) -> Table:
    """Objects one after another, or in one array."""
    at = _skip(text, _skip(text, 0, _TITLE))
    in_array = text.startswith("[", at)
    at = _skip(text, at + in_array)
    decoder, rows, lines, line, counted = json.JSONDecoder(strict=False), [], [], 1, 0
    names: dict[str, str] = {}
    while at < len(text) and not (in_array and text[at] == "]"):
        line, counted = line + text.count("\n", counted, at), at
        try:
            row, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "a number is too long or the nesting too deep")
            raise file_error(path, f"this is not valid JSON: {cause}.", line) from None
        if not isinstance(row, dict):
            raise file_error(path, "each row must be a JSON object, in { }.", line)
        names |= {key: plain(key) for key in row if key not in names}
        rows.append({names[key]: value for key, value in row.items()})
        lines.append(line)
        at = _skip(text, at)
    if in_array and text[at:].strip() != "]":
        raise file_error(path, "the JSON array is cut short, or something follows it.", line)
    titles = {name: key for key, name in names.items()}
    limits.check_expansion(path, len(text), 8 * len(rows) * len(titles))
    columns = [[row.get(name, ...) for row in rows] for name in titles]
    return Table(path, "jsonl", list(titles.values()), columns, lines)


def from_parquet(path: Path) -> Table:
    with source.parsing(path, "Parquet file"):
        from pyarrow import parquet

        file = parquet.ParquetFile(source.read_bytes(path))
        titles, n_rows = file.schema_arrow.names, file.metadata.num_rows
        size, columns = 8 * n_rows * len(titles), [list[Any]() for _ in titles]
        for batch in file.iter_batches(1024, use_threads=False):
            limits.check_expansion(path, path.stat().st_size, size := size + batch.nbytes)
            for cells, column in zip(columns, batch.columns, strict=True):
                cells += column.to_pylist()
    return Table(path, "parquet", titles, columns, range(1, min(map(len, columns), default=0) + 1))


def from_frame(frame: Any) -> Table:
    """A pandas data frame. An index that has a name counts as a column."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().T.tolist()
    lists = np.ndarray | set | frozenset | tuple
    columns = [[list(x) if isinstance(x, lists) else x for x in column] for column in cells]
    titles = list(map(str, frame.columns))
    return Table(Path("the data frame"), "frame", titles, columns, range(1, len(frame) + 1))


def from_fasttext(path: Path, text: str) -> Table:
    filled = {at: line for at, line in enumerate(text.split("\n"), 1) if line.strip()}
    texts = [_FASTTEXT_LABEL.sub("", line).strip() for line in filled.values()]
    labels = list(map(_FASTTEXT_LABEL.findall, filled.values()))
    return Table(path, "fasttext", ["text", "labels"], [texts, labels], list(filled))


def from_lines(path: Path, text: str, title: str) -> Table:
    """One cell a line. A blank line is a row, except at the end of a file of texts."""
    lines = (text.rstrip() + "\n" if title == "text" else text).split("\n")[:-1]
    return Table(path, "lines", [title], [lines], range(1, len(lines) + 1))


def _skip(text: str, at: int, what: re.Pattern[str] = _BETWEEN_OBJECTS) -> int:
    return match.end() if (match := what.match(text, at)) else at
