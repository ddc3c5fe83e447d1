"""Parse lines of ids and id:value pairs, of which most sparse text formats consist."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tailwise.data.formats import limits, source
from tailwise.data.formats.line_flags import BLANK
from tailwise.errors import file_error


@dataclass(frozen=True)
class Lines:
    """Parsed lines such as `3,17 0:1.5 4:2`, with a row for each that is not just a comment.

    `numbers` (the line numbers), `flags` and the two counts have an item for each row. `bare` holds
    all rows' ids without a value (3 and 17), and `ids` and `values` hold all their pairs.
    """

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

    def refuse(self, bad: np.ndarray, cause: str) -> None:
        """Raise an error that names the line of the first `bad` row, if there is one."""
        if bad.any():
            raise file_error(self.path, cause, int(self.numbers[bad.argmax()]))

    def table(self, width: int | None = None) -> np.ndarray:
        """The bare ids as a matrix of this width, or of the first row's."""
        width = width or int(self.bare_counts[:1].sum()) or 1
        self.refuse((self.bare_counts != width) | (self.pair_counts > 0), f"expected {width} ids.")
        return self.bare.reshape(-1, width)

    def after(self, row: int) -> Lines:
        """Return the rows after a header, which has no pairs and follows only blank rows."""
        rest = self.rows(slice(row + 1, None))
        return replace(rest, bare=self.bare[self.bare_counts[row] :])

    def rows(self, kept: np.ndarray | slice) -> Lines:
        """Only these rows. The others must have no entries."""
        per_row = ("numbers", "flags", "bare_counts", "pair_counts")
        return replace(self, **{name: getattr(self, name)[kept] for name in per_row})


def parse_lines(
    path: Path, blocks: Iterable[str], first_line: int = 1, dtype: type = np.float32
) -> Lines:
    """Parse blocks of whole lines, the first of which is line `first_line` of the file."""
    from tailwise.data.formats._line_scanner import FAULTS, Buffers, scan  # This imports Numba.

    # A bytearray grows in place, so the result is never held twice.
    all_rows, all_bare, all_ids, all_values = (bytearray() for _ in range(4))
    out = Buffers.for_text(0)
    for block in map(str.encode, blocks):
        if block and not block.endswith(b"\n"):
            raise ValueError("A block must end in a line feed.")
        if len(block) > len(out.rows):
            out = Buffers.for_text(len(block) + 2**12)
        fault, offset, n_lines, counts = scan(np.frombuffer(block, np.uint8), out)
        if fault:
            token = re.split(rb"[ \t\n,;]", block[offset : offset + 80])[0]
            cause = FAULTS[fault].format(source.shown(token.decode(errors="replace")))
            raise file_error(path, cause, first_line + n_lines)
        n_rows, n_bare, n_pairs, n_deferred = counts
        for pair, start, end in out.deferred[:n_deferred].tolist():
            out.values[pair] = float(block[start:end])
        limits.check_count(path, "rows", first_line + n_lines - 1)
        out.rows[:n_rows, 0] += first_line
        first_line += n_lines
        all_rows += out.rows[:n_rows].tobytes()
        all_bare += out.bare[:n_bare].data
        all_ids += out.ids[:n_pairs].data
        with np.errstate(over="ignore"):
            all_values += out.values[:n_pairs].astype(dtype).data
        limits.check_count(path, "entries", max(len(all_ids), len(all_bare)) // 4)
    numbers, flags, bare_counts, pair_counts = np.frombuffer(all_rows, np.int32).reshape(-1, 4).T
    bare, ids = np.frombuffer(all_bare, np.int32), np.frombuffer(all_ids, np.int32)
    values: np.ndarray = np.frombuffer(all_values, dtype)
    return Lines(path, numbers, flags, bare_counts, pair_counts, bare, ids, values)


def filled_lines(path: Path) -> Lines:
    """Parse a whole file, and drop its blank lines."""
    lines = parse_lines(path, source.whole_lines(path))
    return lines.rows(~lines.where(BLANK))
