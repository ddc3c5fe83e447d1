"""Read texts from a pipe as they arrive, either one on each line or as JSON Lines."""

from __future__ import annotations

import codecs
import fnmatch
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from tailwise.data.formats import source
from tailwise.data.formats.options import Options
from tailwise.data.formats.table import json_object, plain
from tailwise.data.interpret import fields, roles
from tailwise.data.interpret.tables import text_in
from tailwise.errors import TailwiseError, file_error
from tailwise.utils.blocks import slices

#: A batch has at most so many lines, and beyond its first line at most so many bytes.
BATCH_LINES, BATCH_BYTES = 1024, 1 << 20
_STARTS_OBJECT = re.compile(r'\{\s*("|\}|$)')
_STARTS_ARRAY = re.compile(rf"\[\s*({_STARTS_OBJECT.pattern}|$)")
_OR_LINES = "or, if each line is a text, set `format` to lines."


class Text(NamedTuple):
    text: str
    id: str | float | None = None


def read_texts(stream: BufferedIOBase, name: str, options: Options) -> Iterator[list[Text]]:
    """Yield the texts that have arrived, in batches.

    A bad line raises an error, but only after the texts before it have been yielded.
    """
    if options.format not in (None, "lines", "jsonl") or options.where:
        raise TailwiseError("A pipe takes no `where`, and its `format` must be lines or jsonl.")
    path, format, number = Path(name), options.format, 0
    for lines in _waiting_lines(stream):
        texts: list[Text] = []
        try:
            for raw in lines:
                number += 1
                line = source.decode(raw, path, options.lasting("encoding"), number).strip()
                format = format or _format_of(line, path, number, options)
                if format == "jsonl":
                    texts += [_from_json(line, path, number, options)] if line else []
                elif not options.format and _is_record(line, options):
                    cause = "this is JSON, but the first line is not. Remove what comes before"
                    raise file_error(path, f"{cause} the JSON Lines; {_OR_LINES}", number)
                else:
                    texts.append(Text(line))
        except TailwiseError:
            yield from filter(None, [texts])
            raise
        yield from filter(None, [texts])


def _waiting_lines(stream: BufferedIOBase) -> Iterator[list[bytes]]:
    """Yield complete lines as soon as they arrive. `read1` waits for one byte at most."""
    first = stream.read1(BATCH_BYTES)
    chunks: Iterator[bytes] = chain([first], iter(lambda: stream.read1(BATCH_BYTES), b""))
    if not (encoding := json.detect_encoding(first)).startswith("utf-8"):
        chunks = map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))
    begun: list[bytes] = []
    for chunk in chunks if first else ():
        *lines, rest = chunk.split(b"\n")
        if lines:
            lines[0], begun = b"".join([*begun, lines[0]]), []
        begun.append(rest)
        yield from (lines[some] for some in slices(len(lines), BATCH_LINES))
    if last := b"".join(begun):
        yield [last]


def _format_of(line: str, path: Path, number: int, options: Options) -> str | None:
    """Decide the format from the first line that is not blank, or return None for a blank one."""
    if "\r" in line:
        looks_like = "lines that end in a carriage return alone"
    elif _STARTS_ARRAY.match(line):
        looks_like = "a JSON array"
    elif _STARTS_OBJECT.match(line):
        return "jsonl"
    elif _is_header(line, options):
        looks_like = "the header of a table"
    else:
        return "lines" if line else None
    cause = f"this looks like {looks_like}, which a pipe cannot take. Name the file in --data;"
    raise file_error(path, f"{cause} {_OR_LINES}", number)


def _is_header(line: str, options: Options) -> bool:
    """Whether a line looks like a table's header. In prose, a space would follow each comma."""
    known = roles.expected_names(options) | {"id", plain(options.lasting("id_column") or "id")}
    titles = [plain(cell.strip(' "')) for cell in re.split(r"[,;|\t]", line)]
    count = sum(bool(fnmatch.filter(titles, name)) for name in known)
    return count > 1 or (count == 1 and not re.search("[,;|] ", line))


def _is_record(line: str, options: Options) -> bool:
    with suppress(TailwiseError):
        return bool(_STARTS_OBJECT.match(line) and _from_json(line, Path(), 0, options))
    return False


def _from_json(line: str, path: Path, number: int, options: Options) -> Text:
    row, end = json_object(path, line, 0, number)
    record = fields.Record(((plain(key), value) for key, value in row.items()), set())
    try:
        if end < len(line):
            raise TailwiseError("each line must be one JSON object, in { }.")
        if (text := text_in(_values(record, options, "text_column", "text"))) is None:
            wanted = options.lasting("text_column") or "text"
            raise TailwiseError(f"{wanted!r} is missing, or is not text. Set `text_column`.")
        ids = [] if options.id_column == "none" else _values(record, options, "id_column", "id")
        key = next(iter(ids), None)
        if isinstance(key, dict | list) or (isinstance(key, float) and not math.isfinite(key)):
            raise TailwiseError("the id must be a string or a number.")
    except TailwiseError as error:
        raise file_error(path, str(error), number) from None
    return Text(text, key)


def _values(record: fields.Record, options: Options, option: str, usual: str) -> list[Any]:
    """Return the values of the fields that `option` names, or the training file's, or `usual`."""
    given = getattr(options, option)
    for wanted in [given] if given else [options.earlier(option) or usual, usual]:
        names = [x for x in fields.names_in(wanted, record) if x in record or fields.is_path(x)]
        found = {x: record[x] if x in record else record.search(x) for x in names}
        if values := [value for x, value in found.items() if x in record or value is not None]:
            return values
    return []
