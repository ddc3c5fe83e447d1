"""The `Table` type, and the readers of JSON, Parquet, data frames, fastText and plain lines."""

from __future__ import annotations

import contextlib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tailwise.data.formats import limits, source
from tailwise.errors import TailwiseError, file_error

if TYPE_CHECKING:
    import pandas as pd

_WORDS = {"": np.nan, "false": 0.0, "true": 1.0}
_FASTTEXT_LABEL = re.compile(r"(?<![^\s,])__label__(\S*?)(?=,__label__|\s|$)")
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\x1e]++|(?:#|//).*)*+")
_JSON_START = re.compile(rf'(?:[^"{{}}\[\]\n]*+\n)*+{_BETWEEN_OBJECTS.pattern}(\[?)')
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Table:
    """A data frame that knows its file and each row's line, so that errors can name them."""

    path: Path
    format: str
    #: Its index is each row's line in the file. Its cells are strings, numbers, lists, dicts,
    #: None, or `...` for a key left out.
    frame: pd.DataFrame
    delimiter: str | None = None
    #: The lines of the file's rows that are not in `frame`, such as empty ones.
    skipped: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.frame.empty:
            raise file_error(self.path, "it holds no rows.")

    @classmethod
    def of(cls, path: Path, format: str, columns: dict[str, Any], lines: Iterable[int]) -> Table:
        import pandas as pd

        return cls(path, format, pd.DataFrame(columns, list(lines), dtype=object))

    @cached_property
    def titles(self) -> list[str]:
        return list(self.frame.columns)

    @cached_property
    def lines(self) -> list[int]:
        return list(self.frame.index)

    @cached_property
    def columns(self) -> list[list[Any]]:
        return list(self.frame.to_numpy().T.tolist())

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

    def without(self, rows: Any) -> Table:
        """Return the table without the rows that a boolean mask marks."""
        skipped = (*self.skipped, *self.frame.index[rows])
        return replace(self, frame=self.frame[~rows], skipped=skipped)

    def error(self, row: int, cause: str) -> TailwiseError:
        return file_error(self.path, cause, self.lines[row])

    def numbers(self, cells: Sequence[Any], what: str) -> np.ndarray:
        """A column's cells as numbers, with NaN for an empty one."""
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            if np.isfinite(found := np.array(cells, float).reshape(len(cells))).all():
                return found
        texts = list(map(text_of, cells))
        # Commas are decimal if no cell has a point and some comma cannot be that of 1,234.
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
    """Return a cell as stripped text, or "" if it is missing."""
    return "" if cell is None or cell is ... or cell != cell else str(cell).strip()


def number(text: str) -> float | None:
    try:
        return None if (value := float(text)) != value or "_" in text else value
    except ValueError:
        return None


def json_object(path: Path, text: str, at: int, line: int) -> tuple[dict[str, Any], int]:
    """The object that starts at this place in the text, and where it ends."""
    try:
        row, end = _DECODER.raw_decode(text, at)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "a number is too long or the nesting too deep")
        raise file_error(path, f"this is not valid JSON: {cause}.", line) from None
    if not isinstance(row, dict):
        raise file_error(path, "each row must be one JSON object, in { }.", line)
    return row, end


def from_json(path: Path, text: str) -> Table:
    """Objects one after another, or in one array. `pandas.read_json` would name no line."""
    start: Any = _JSON_START.match(text)
    at, in_array = _skip(text, start.end()), bool(start[1])
    rows, lines, line, counted = [], [], 1, 0
    names: dict[str, str] = {}
    while at < len(text) and not (in_array and text[at] == "]"):
        line, counted = line + text.count("\n", counted, at), at
        row, end = json_object(path, text, at, line)
        names |= {key: plain(key) for key in row if key not in names}
        rows.append({names[key]: value for key, value in row.items()})
        lines.append(line)
        at = _skip(text, end)
    if in_array and text[at:].strip() != "]":
        raise file_error(path, "the JSON array is cut short, or something follows it.", line)
    titles = {name: key for key, name in names.items()}
    limits.check_expansion(path, len(text), 8 * len(rows) * len(titles))
    columns = {title: [row.get(name, ...) for row in rows] for name, title in titles.items()}
    return Table.of(path, "jsonl", columns, lines)


def from_parquet(path: Path) -> Table:
    import pandas as pd

    with source.parsing(path, "Parquet file"):
        from pyarrow import parquet

        file = parquet.ParquetFile(data := source.read_bytes(path))
        size = 8 * file.metadata.num_rows * len(file.schema_arrow)
        for batch in file.iter_batches(1024, use_threads=False):
            limits.check_expansion(path, path.stat().st_size, size := size + batch.nbytes)
        # With NumPy's types, whole numbers beside a gap would become floats.
        frame = pd.read_parquet(data, dtype_backend="numpy_nullable", use_threads=False)
        return from_frame(frame, path, "parquet")


def from_frame(frame: Any, path: Path = Path("the data frame"), format: str = "frame") -> Table:
    """A pandas data frame. An index that has a name counts as a column."""
    named = [name for name in frame.index.names if name and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).astype(object)
    cells = np.frompyfunc(_as_in_json, 1, 1)(frame.where(frame.notna(), None).to_numpy())
    titles, lines = list(map(str, frame.columns)), range(1, len(frame) + 1)
    return Table(path, format, type(frame)(cells, lines, titles, dtype=object))


def from_fasttext(path: Path, text: str) -> Table:
    filled = {at: line for at, line in enumerate(text.split("\n"), 1) if line.strip()}
    texts = [_FASTTEXT_LABEL.sub("", line).strip() for line in filled.values()]
    labels = list(map(_FASTTEXT_LABEL.findall, filled.values()))
    return Table.of(path, "fasttext", {"text": texts, "labels": labels}, filled)


def from_lines(path: Path, text: str, title: str) -> Table:
    """Make each line a cell of one column. A file of texts loses its final blank lines."""
    lines = (text.rstrip() + "\n" if title == "text" else text).split("\n")[:-1]
    return Table.of(path, "lines", {title: lines}, range(1, len(lines) + 1))


def _as_in_json(cell: Any) -> Any:
    if isinstance(cell, np.ndarray) and cell.dtype != object:
        return cell.tolist()
    if isinstance(cell, np.ndarray | list | set | frozenset | tuple):
        return list(map(_as_in_json, cell))
    return {key: _as_in_json(x) for key, x in cell.items()} if isinstance(cell, dict) else cell


def _skip(text: str, at: int) -> int:
    return match.end() if (match := _BETWEEN_OBJECTS.match(text, at)) else at
