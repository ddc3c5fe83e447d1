"""A corpus: rows of text with their labels' ids, and the names of those labels."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.data.formats.source import parsing
from tailwise.data.label_text import LabelText, with_vocabulary
from tailwise.data.read import read_dataset
from tailwise.data.verify import BadFile
from tailwise.errors import file_error

#: The reader options that turn a corpus's rows into a data set.
READING: dict[str, Any] = {
    "id_column": "id",
    "text_column": "text",
    "label_column": "labels",
    "label_form": "names",
    "label_separator": "|",
    "min_word_rows": 2,
    "unseen_labels": "keep",
}


class Record(NamedTuple):
    id: str
    text: str
    labels: Sequence[str]


class Corpus:
    """The `parts`, such as `train` and `test`, and the text of the labels that they use.

    Rows are put in the order of their ids, and runs of white space become one space.
    """

    def __init__(
        self, parts: Mapping[str, Iterable[Record]], texts: Mapping[str, LabelText]
    ) -> None:
        self.parts = {
            part: sorted(Record(x.id, spaced(x.text), sorted({*x.labels})) for x in parts[part])
            for part in sorted(parts)
        }
        used = {label for rows in self.parts.values() for row in rows for label in row.labels}
        self.texts = _tidy({label: texts.get(label, LabelText()) for label in sorted(used)})

    def checksums(self) -> dict[str, str]:
        """Return one SHA-256 of the rows' ids and `labels`, and one of all `texts`."""
        parts = self.parts.items()
        contents = {
            "labels": {part: [(x.id, x.labels) for x in rows] for part, rows in parts},
            "texts": [{part: [x.text for x in rows] for part, rows in parts}, self.texts],
        }
        return {
            what: hashlib.sha256(json.dumps(content).encode()).hexdigest()
            for what, content in contents.items()
        }

    def check(self, expected: Mapping[str, str]) -> None:
        for what, found in self.checksums().items():
            if expected.get(what, found) != found:
                sizes = ", ".join(f"{len(rows):,} in {part}" for part, rows in self.parts.items())
                raise BadFile(
                    f"the {what} of its rows ({sizes}) are not the pinned ones "
                    f"(SHA-256 {found}, expected {expected[what]})"
                )

    def dataset(self, train: Sequence[str], test: str, unused: Mapping[str, LabelText]) -> Dataset:
        """Make a data set of these parts. It has the labels of all parts, and the `unused` ones."""
        frames = (self._frame(train), self._frame([test]))
        return with_vocabulary(read_dataset(*frames, **READING), _tidy(unused) | self.texts)

    def _frame(self, parts: Sequence[str]) -> pd.DataFrame:
        if empty := [part for part in parts if not self.parts.get(part)]:
            raise BadFile(f"it has no rows in {empty[0]}")
        rows = [(x.id, x.text, "|".join(x.labels)) for part in parts for x in self.parts[part]]
        return pd.DataFrame(rows, columns=Record._fields, dtype=object)


def read_tables(files: Sequence[Path]) -> Corpus:
    """Read the derived tables: a CSV file named after each part, and then one of the labels."""
    *parts, labels = files
    rows = {
        path.name.partition(".")[0]: [
            Record(key, text, cell.split("|") if cell else [])
            for key, text, cell in read_columns(path, *Record._fields).to_numpy()
        ]
        for path in parts
    }
    table = read_columns(labels, "id", "name", optional="description")
    return Corpus(rows, {key: LabelText(*texts) for key, *texts in table.to_numpy()})


def read_columns(path: Path, *columns: str, optional: str = "") -> pd.DataFrame:
    """Read these columns of a CSV file as text, and the `optional` one if it is there."""
    with parsing(path, "CSV file"):
        table = pd.read_csv(path, dtype=object, keep_default_na=False)
    return _required(path, table, *columns, *([optional] if optional in table else []))


def read_r_table(path: Path, *columns: str) -> pd.DataFrame:
    """Read these columns of a table that R has saved, as text with "" for a missing value."""
    import rdata  # Slow to import, and not needed where a mirror holds the derived tables.

    with parsing(path, "R data file"):
        (table,) = rdata.read_rda(path).values()
    return _required(path, table, *columns).astype("string").fillna("")


def _required(path: Path, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    if lacking := [name for name in columns if name not in table]:
        raise file_error(path, f"it lacks the column {lacking[0]}.")
    return table[list(columns)]


def _tidy(texts: Mapping[str, LabelText]) -> dict[str, LabelText]:
    return {label: LabelText(*map(spaced, text)) for label, text in texts.items()}


def spaced(text: str) -> str:
    """Replace each run of white space by one space, and strip the ends."""
    # Of all white space, only the space is printable. Checking is quicker than splitting.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())
