"""Write a model's suggestions in the format that the output file's suffix asks for."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import json
import lzma
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from tailwise.base.columns import Columns
from tailwise.base.explanations import Explanation
from tailwise.base.suggestions import Suggestion
from tailwise.data.formats.companions import suffix
from tailwise.data.formats.formulas import guarded
from tailwise.data.formats.score_lines import BY_ID
from tailwise.data.interpret.align import names_as_ids
from tailwise.errors import file_error
from tailwise.utils.files import atomic

_FORMS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv"}
_FORMS |= {".tsv": "tsv", ".tab": "tsv"}
_NOT_WRITTEN = re.compile(
    r"\.(xlsx?|ods|parquet|feather|arrow|np[yz]|mat|mtx|h5|hdf5|arff|pkl|pickle"
    r"|xml|html|ya?ml|zip|tar|tgz|zst|lz4|7z)"
)
_COMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class Answer(NamedTuple):
    """A row's id, or None, and its suggestions."""

    id: Any
    labels: Sequence[Suggestion | Explanation]


def form_of(path: str) -> str:
    """Return `jsonl`, `json`, `csv`, `tsv`, or `xc` for XC score text."""
    ending = suffix(Path(path))
    if _NOT_WRITTEN.fullmatch(ending):
        cure = "End it in .csv, .tsv, .jsonl, .json or .txt, and add .gz, .bz2 or .xz to compress."
        raise file_error(path, f"predictions are not written as {ending}. {cure}")
    return _FORMS.get(ending, "xc")


def write(path: str, answers: Iterable[Answer], columns: Columns) -> None:
    form = form_of(path)
    if form == "jsonl":
        pieces: Iterable[str] = (f"{as_json(answer)}\n" for answer in answers)
    elif form == "json":
        pieces = "[\n", ",\n".join(map(as_json, answers)), "\n]\n"
    elif form == "xc":
        pieces = _score_text(answers, columns)
    else:
        pieces = [_table(list(answers), columns, "\t" if form == "tsv" else ",")]
    write_text(path, pieces)


def write_text(path: str, pieces: Iterable[str]) -> None:
    """Write a text file atomically, compressed if its suffix says so."""
    opener = _COMPRESSORS.get(Path(path).suffix.lower(), open)
    as_text = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
    with atomic(path) as partial, opener(partial, "wt", **as_text) as out:
        out.writelines(pieces)


def as_json(answer: Answer) -> str:
    labels = {"labels": list(map(_json_label, answer.labels))}
    line = json.dumps(
        labels if answer.id is None else {"id": answer.id} | labels, ensure_ascii=False
    )
    return line.encode(errors="backslashreplace").decode()  # An id may hold half a surrogate pair.


def _json_label(found: Suggestion | Explanation) -> dict[str, Any]:
    label: dict[str, Any] = {"label": found.label, "score": float(_short(found.score))}
    if found.name:
        label["name"] = found.name
    if isinstance(found, Explanation):
        reasons = [each._asdict() | {"value": float(_short(each.value))} for each in found.reasons]
        if found.total is None:
            return label | {"evidence": reasons}
        return label | {"total": float(_short(found.total)), "parts": reasons}
    return label


def _score_text(answers: Iterable[Answer], columns: Columns) -> Iterator[str]:
    """Yield a `rows labels` header, and then each row's `label:score` pairs, best first."""
    lines = [
        " ".join(f"{_escaped(each.label)}:{_short(each.score)}" for each in answer.labels) + "\n"
        for answer in answers
    ]
    yield f"{len(lines)} {_label_header(columns)}\n"
    yield from lines


def _label_header(columns: Columns) -> str:
    """The header's number of labels, with a remark if numbers among the ids could be misread."""
    names, stated = columns.schema.label_names or [], columns.schema.options.get("label_count")
    if (ids := names_as_ids(names)) is not None and len(ids) <= (stated or len(ids)):
        return str(ids.max() + 1)  # As other tools need, for a matrix with a column for each id.
    has_numbers = any(re.fullmatch(r"[\d:]+", name) for name in names)
    return f"{columns.n_labels} {BY_ID}" if has_numbers else str(columns.n_labels)


def _table(answers: list[Answer], columns: Columns, delimiter: str) -> str:
    """Return a table with a line for each suggestion, and for each row that has none."""
    titles = ["row", "rank", "label", "score"]
    titles += ["id"] * any(answer.id is not None for answer in answers)
    titles += ["name"] * any(columns.schema.label_texts or ())

    def lines() -> Iterator[dict[str, Any]]:
        for number, answer in enumerate(answers):
            row = {"row": number, "id": guarded("" if answer.id is None else str(answer.id))}
            for rank, each in enumerate(answer.labels, 1):
                label = {"label": guarded(each.label), "name": guarded(each.name or "")}
                yield row | label | {"rank": rank, "score": _short(each.score)}
            if not answer.labels:
                yield row

    return table_text(titles, lines(), delimiter)


def table_text(titles: Sequence[str], lines: Iterable[dict[str, Any]], delimiter: str) -> str:
    """A table for a spreadsheet. Cells from a user's files must be `guarded`."""
    stream = io.StringIO()
    writer = csv.DictWriter(
        stream, titles, extrasaction="ignore", delimiter=delimiter, lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(lines)
    text = stream.getvalue()
    return text if text.isascii() else f"\ufeff{text}"  # Excel needs the BOM to read UTF-8.


def _escaped(label: str) -> str:
    """Percent-encode the characters of an id that would be read as separators."""
    return re.sub(r"[\s,;%]", lambda found: quote(found[0]), label)


def _short(number: float) -> str:
    """Return the shortest digits that parse to the same float32."""
    return str(np.float32(number))
