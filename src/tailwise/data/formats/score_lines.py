"""Predictions as lines of text with label names: fastText's, omikuji's, TREC's and name:score."""

from __future__ import annotations

import re
from pathlib import Path

from tailwise.data.formats import source, xc
from tailwise.data.formats.options import Options
from tailwise.data.formats.table import Table
from tailwise.errors import file_error

_SCORE = r"[-+]?(?:[\d.]++(?:[eE][-+]?\d+)?|inf|nan)"
_TREC = re.compile(rf"(\S+)\s+(?:Q0|0(?=.*[a-df-z]))\s+(\S+)\s+\d+\s+({_SCORE})\s+\S+$")
_FASTTEXT = re.compile(rf"\s*__label__(\S+)(?: +({_SCORE})(?!\S))?")
_OMIKUJI = re.compile(r"(\d+) (-?\d+\.\d+)(?:\t(?=\d+ )|$)")
_NAMED = re.compile(rf"\s*+(.+?):({_SCORE})(?:[\s,]+|$)")


def pattern(top: list[str], format: str) -> re.Pattern[str] | None:
    """What an entry looks like in a file that starts with these lines, if it is of this kind."""
    first = next(filter(None, map(str.strip, top)), "")
    rows = [text for line in top[xc.data_start(top) :] if (text := line.partition("#")[0].strip())]
    if format == "fasttext" or _TREC.match(first):
        return _FASTTEXT if format == "fasttext" else _TREC
    if rows and all(map(_OMIKUJI.match, rows[:50])):
        return _OMIKUJI
    if format == "xc" or (format == "csv" and re.fullmatch(r".*:[-+.\deE]+|\d+ \d+", first)):
        named = any(re.search(r"[^\d\s,;:][^\s,;:]*:[-+.\d]", row[:300]) for row in rows[:50])
        return _NAMED if named else None
    return None


def read_lines(path: Path, entry: re.Pattern[str], n_rows: int, options: Options) -> Table:
    """A line of entries for each row, perhaps after `rows labels`; in TREC, an entry a line."""
    lines = dict(enumerate(map(str.strip, source.read_text(path, options).split("\n")), 1))
    if re.fullmatch(rf"{n_rows}\s+\d+", lines[1]):
        del lines[1]
    lines.popitem()
    kept = [x for row, x in enumerate(lines) if lines[x] or (row < n_rows and entry is not _TREC)]
    rows: list[list[tuple[str, ...]]] = [[] for _ in kept]
    for row, number in zip(rows, kept, strict=True):
        at, line = 0, lines[number]
        while at < len(line):
            if not (match := entry.match(line, at)):
                cause = f"expected a label and its score at {source.shown(line[at:])}."
                raise file_error(path, cause, number)
            row.append(match.groups())
            at = match.end()
    if entry is _TREC:
        columns = zip(*(row[0] for row in rows), strict=True)
        return Table.of(
            path, "lines", dict(zip(("query", "label", "score"), columns, strict=False)), kept
        )
    return Table.of(path, "lines", {"labels": rows}, kept)
