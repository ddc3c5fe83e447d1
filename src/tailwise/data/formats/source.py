"""Open a file as bytes or text, whatever its compression, encoding and line ends."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from tailwise.data.formats import limits
from tailwise.data.formats.options import Options
from tailwise.errors import TailwiseError, file_error
from tailwise.utils.files import PathLike

_PACKED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh[1-9](1AY|\x17rE)": bz2, rb"\xfd7zXZ": lzma}
_EXTRAS = {"pyarrow": "parquet", "openpyxl": "excel", "h5py": "hdf5"}


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Turn any exception of a parser into an error that names the file and its `kind`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except TailwiseError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"this {kind} is cut or damaged ({error})"
        if isinstance(error, MemoryError):
            cause = f"this {kind} asks for more memory than there is"
        elif isinstance(error, ImportError) and (name := str(error.name).split(".")[0]) in _EXTRAS:
            cause = f"to read this {kind}, run: pip install 'tailwise[{_EXTRAS[name]}]'"
        raise file_error(path, f"{cause}.") from None


def blocks(path: Path, size: int = 2**20) -> Iterator[bytes]:
    """The file's bytes, decompressed if its first bytes say so."""
    if path.is_dir():
        raise file_error(
            path,
            "this is a folder, but a file is needed. Gather a folder of documents into one table "
            "with the columns text and labels, as docs/formats.md shows.",
        )
    if path.exists() and not path.is_file():
        raise file_error(path, "this is a pipe or device, but a file is needed.")
    with parsing(path, "file"):
        raw = path.open("rb")
    with raw:
        packing = [how for magic, how in _PACKED.items() if re.match(magic, raw.peek(10))]
        stream, total, held = packing[0].open(raw) if packing else raw, 0, [b"."]
        while held[-1]:
            held = []
            # While the data expands like a decompression bomb, its blocks are held back, because
            # parsing them would take many times their size.
            while not held or (held[-1] and total > limits.EXPANSION * raw.tell()):
                with parsing(path, "compressed data"):
                    held.append(stream.read(size))
                limits.check_expansion(path, raw.tell(), total := total + len(held[-1]))
            yield from filter(None, held)


def read_bytes(path: Path) -> io.BytesIO:
    """The whole file. A zip archive is first checked for how far it expands."""
    data = b"".join(blocks(path))
    if data.startswith(b"PK"):
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
            raise file_error(path, "this zip archive is packed in a way that is not read.")
        limits.check_expansion(path, path.stat().st_size, sum(m.file_size for m in members))
    return io.BytesIO(data)


def decode(data: bytes, name: PathLike, encoding: str | None = None, first_line: int = 1) -> str:
    """Decode as Unicode if that is valid, and else by `encoding`, which thus fits mixed files."""
    for each in filter(None, (json.detect_encoding(data), encoding)):
        try:
            return data.decode(each)
        except UnicodeDecodeError as error:
            line = first_line + data[: error.start].decode(each, "replace").count("\n")
    cause = f"the text is not UTF-8{f' or {encoding}' if encoding else ''}. Set `encoding`, such as"
    cause += " to cp1252 for Western European text from Windows; or mend the line if it is damaged."
    raise file_error(name, cause, line)


def read_text(path: Path, options: Options | None = None) -> str:
    """The whole text, with a line feed after each line."""
    text = decode(b"".join(blocks(path)), path, (options or Options()).lasting("encoding"))
    text = _with_line_feeds(text.rstrip("\x1a")).replace("\n\ufeff", "\n")  # As in joined files.
    if (at := text.find("\0")) >= 0:
        cause = "a zero byte: the file is damaged, or is not text."
        raise file_error(path, cause, text.count("\n", 0, at) + 1)
    if text.startswith("```") and text.rstrip().endswith("\n```"):  # Copied from Markdown.
        text = text[text.index("\n") : text.rindex("```")]
    return text if text.endswith("\n") else text + "\n"


def whole_lines(path: Path) -> Iterator[str]:
    """Stream a file of numbers in blocks of whole lines. Undecodable bytes are replaced."""
    encoding, rest = json.detect_encoding(next(blocks(path, 4), b"")), ""
    for at, block in enumerate(codecs.iterdecode(blocks(path), encoding, "replace")):
        if len(rest := rest + block) > limits.LINE_BYTES:
            line = 1 + sum(each.count(b"\n") for each in islice(blocks(path), at))
            limit = limits.LINE_BYTES // 2**20
            raise file_error(path, f"the line is longer than the limit of {limit} MiB.", line)
        if end := rest.rfind("\n") + 1 or rest.rfind("\r", 0, -2) + 1:
            yield _with_line_feeds(rest[:end])
            rest = rest[end:]
    if rest := _with_line_feeds(rest.rstrip("\x1a")):  # Old Windows tools end a file so.
        yield rest.removesuffix("\n") + "\n"


def first_lines(path: Path) -> list[str]:
    """The start of the text, roughly decoded, with long lines cut."""
    start = next(blocks(path), b"")
    text = _with_line_feeds(start.decode(json.detect_encoding(start), "replace").rstrip("\x1a"))
    return [line[:2000] for line in text.split("\n", 2000)[:2000]]


def shown(text: str) -> str:
    """A piece of a file, short and quoted, for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def _with_line_feeds(text: str) -> str:
    r"""Python's csv module writes \r\r\n on Windows."""
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
