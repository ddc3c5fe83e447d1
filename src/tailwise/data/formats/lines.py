"""Parse lines of ids and id:value pairs, the stuff of most sparse text formats, with lines.c."""

from __future__ import annotations

import re
from collections.abc import Iterable
from ctypes import c_char_p, c_int, c_int64
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tailwise import native
from tailwise.data.formats import limits
from tailwise.data.formats.source import shown
from tailwise.errors import TailwiseError, file_error

BLANK, SPACED_IDS, ENDS_IN_SPACE, ONE_SPACE = 1, 2, 4, 8
_FAULTS = {
    1: "{} is neither an id (a whole number from 0) nor id:value.",
    2: "the id in {} is out of range.",
    3: "the value in {} is not a number.",
    4: "{} has no value. Write id:value, with a decimal point rather than a comma.",
    5: "the pairs up to {} are parted by both commas and spaces. Labels take no value here.",
}


@dataclass(frozen=True)
class Lines:
    """A row for each line that is not just a comment, and all rows' entries in order."""

    path: Path
    numbers: np.ndarray
    flags: np.ndarray
    bare_counts: np.ndarray
    pair_counts: np.ndarray
    bare: np.ndarray
    ids: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, flag: int) -> np.ndarray:
        return np.asarray(self.flags & flag != 0)

    def without_blanks(self, blank: np.ndarray) -> Lines:
        """Drop the marked rows, which must have no entries."""
        return self._rows(~blank)

    def after(self, row: int) -> Lines:
        """The rows after one that has no pairs and follows only blank ones."""
        rest = self._rows(slice(row + 1, None))
        return replace(rest, bare=self.bare[self.bare_counts[row] :])

    def _rows(self, kept: np.ndarray | slice) -> Lines:
        per_row = ("numbers", "flags", "bare_counts", "pair_counts")
        return replace(self, **{name: getattr(self, name)[kept] for name in per_row})


def parse_lines(
    path: Path, blocks: Iterable[bytes], first_line: int = 1, dtype: type = np.float32
) -> Lines:
    """Parse blocks of whole lines, the first of which is line `first_line` of the file."""
    ints, doubles, longs = map(native.array, (np.int32, np.float64, np.int64))
    arguments = (c_char_p, c_int64, ints, ints, ints, doubles, longs)
    parse = native.function("tailwise.data.formats._lines", "parse", c_int, *arguments)
    # A bytearray grows in place, so the result is never held twice.
    all_rows, all_bare, all_ids, all_values = (bytearray() for _ in range(4))
    done, room = np.zeros(4, np.int64), -1
    for block in blocks:
        if block and not block.endswith(b"\n"):
            raise ValueError("A block must end in a line feed.")
        if len(block) > room:
            room = len(block) + 2**12
            rows, values = np.empty((room, 4), np.int32), np.empty(room // 2 + 1)
            bare, ids = np.empty((2, room // 2 + 1), np.int32)
        if fault := parse(block, len(block), rows, bare, ids, values, done):
            raise _fault(path, fault, block[done[1] : done[1] + 80], first_line + int(done[0]))
        n_lines, n_rows, n_bare, n_pairs = done.tolist()
        limits.check_count(path, "rows", first_line + n_lines - 1)
        rows[:n_rows, 0] += first_line
        first_line += n_lines
        all_rows += rows[:n_rows].tobytes()
        all_bare += bare[:n_bare].data
        all_ids += ids[:n_pairs].data
        with np.errstate(over="ignore"):
            all_values += values[:n_pairs].astype(dtype).data
        limits.check_count(path, "entries", max(len(all_ids), len(all_bare)) // 4)
    numbers, flags, bare_counts, pair_counts = np.frombuffer(all_rows, np.int32).reshape(-1, 4).T
    bare, ids = np.frombuffer(all_bare, np.int32), np.frombuffer(all_ids, np.int32)
    values = np.frombuffer(all_values, dtype)
    return Lines(path, numbers, flags, bare_counts, pair_counts, bare, ids, values)


def _fault(path: Path, fault: int, text: bytes, line: int) -> TailwiseError:
    token = re.split(rb"[ \t\n,;]", text)[0].decode(errors="replace")
    return file_error(path, _FAULTS[fault].format(shown(token)), line)
