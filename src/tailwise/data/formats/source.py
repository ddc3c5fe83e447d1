"""Get at a file's bytes or text, whatever its compression, encoding and line ends."""

from __future__ import annotations

import bz2
import codecs
import gzip
import itertools
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from tailwise.data.formats import limits
from tailwise.errors import file_error

BLOCK = 2**20
_PACKED: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # Before UTF-16, whose mark it begins with.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def plain_name(path: Path) -> str:
    """The file's name without a compression suffix."""
    return re.sub(r"(?i)\.(gz|bz2|xz)$", "", path.name)


def blocks(path: Path, size: int = BLOCK) -> Iterator[bytes]:
    """The file's bytes, decompressed if its first bytes say so."""
    try:
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "a pipe or device"
            raise file_error(path, f"this is {kind}, but a file is needed.")
        with path.open("rb") as raw:
            start = raw.peek(10)
            unpack = next((how for magic, how in _PACKED.items() if re.match(magic, start)), None)
            stream, total = unpack(raw) if unpack else raw, 0
            held: list[bytes] = []
            while block := stream.read(size):
                total += len(block)
                limits.check_expansion(path, raw.tell(), total)
                held.append(block)
                # What may yet prove a bomb is held back, since parsing would multiply it.
                if total <= limits.EXPANSION * raw.tell():
                    yield from held
                    held.clear()
            yield from held
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or f"its compressed data is damaged ({error})"
        raise file_error(path, f"{cause}.") from None


def read_bytes(path: Path) -> bytes:
    return b"".join(blocks(path))


def whole_lines(path: Path, encoding: str | None = None) -> Iterator[bytes]:
    """Blocks of whole lines that end in `\\n`: UTF-8, or an 8-bit encoding not yet known."""
    rest, line = b"", 1
    for block in _with_line_feeds(_recoded(path, encoding)):
        end = block.rfind(b"\n") + 1
        if len(rest) + (block.find(b"\n") if end else len(block)) > limits.LINE_BYTES:
            limit = limits.LINE_BYTES // 2**20
            raise file_error(path, f"the line is longer than the limit of {limit} MiB.", line)
        if (at := block.find(b"\0")) >= 0:
            cause = "a zero byte: the file is damaged, or is not text."
            raise file_error(path, cause, line + block.count(b"\n", 0, at))
        if end:
            yield rest + block[:end]
            rest, line = b"", line + block.count(b"\n")
        rest += block[end:]
    if rest := rest.rstrip(b"\x1a"):  # The end-of-file mark of old Windows tools.
        yield rest + b"\n"


def read_text(path: Path, encoding: str | None = None) -> str:
    """The whole text. What is not UTF-8, and has no mark or `encoding`, is Windows-1252."""
    data = b"".join(whole_lines(path, encoding))
    if data.startswith(b"```") and data.rstrip().endswith(b"\n```"):  # Copied from Markdown.
        data = data[data.index(b"\n") : data.rindex(b"```")]
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    valid = len(data.decode(errors="ignore").encode())
    in_ascii = len(data.decode("ascii", errors="ignore"))
    # Mostly valid UTF-8 is damaged UTF-8, and long runs of high bytes are another script.
    if valid - in_ascii < len(data) - valid and not re.search(rb"[\xc0-\xff]{5}", data):
        try:
            return data.decode("cp1252")
        except UnicodeDecodeError:
            pass
    cause = "the text is neither UTF-8 nor Windows-1252. Name its encoding with `encoding`."
    raise file_error(path, cause, line)


def first_lines(path: Path, encoding: str | None = None) -> list[str]:
    """The start of the text, roughly decoded, to tell its format by."""
    block = next(whole_lines(path, encoding), b"")
    return [line[:2000].decode(errors="replace") for line in block.split(b"\n", 2000)[:-1]]


def shown(text: str) -> str:
    """A piece of a file, short and quoted, for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def _recoded(path: Path, encoding: str | None) -> Iterator[bytes]:
    stream = blocks(path)
    first = next(stream, b"")
    marked = next((name for mark, name in _MARKS.items() if first.startswith(mark)), None)
    encoding = marked or encoding or _unmarked_utf16(first[:200])
    if encoding is None:
        yield first
        yield from stream
        return
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for block in itertools.chain([first], stream):
            yield decoder.decode(block).encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError:
        cause = f"the text is not valid {encoding}. If it is not damaged, set `encoding`."
        raise file_error(path, cause) from None


def _unmarked_utf16(start: bytes) -> str | None:
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _with_line_feeds(stream: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for block in stream:
        block, held = held + block, b""
        if b"\r" in block:
            # The next block may finish this line end. Python's csv writes \r\r\n on Windows.
            keep = min(2, len(block) - len(block.rstrip(b"\r")))
            block, held = block[: len(block) - keep], b"\r" * keep
            block = block.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield block
    yield b"\n" * len(held)
