"""The small files that jobs pass to each other: JSON in gzip, whose checksum shows any damage."""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tailwise.errors import DamagedFile
from tailwise.utils.files import PathLike, atomic

if TYPE_CHECKING:
    from tailwise.report.lines import Line


def write_record(path: PathLike, content: Any) -> None:
    text = json.dumps(content, default=lambda numpy_value: numpy_value.tolist())
    with atomic(path) as partial:
        partial.write_bytes(gzip.compress(text.encode(), compresslevel=1, mtime=0))


def read_record(path: PathLike) -> Any:
    try:
        return json.loads(gzip.decompress(Path(path).read_bytes()))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise DamagedFile(path, f"this file is damaged ({error}).") from None


def tail_fraction_of(tail: PathLike, given: float | None = None) -> float:
    """The `given` share of tail labels, or else the data set's own, from its record `tail`."""
    return given or read_record(tail)["fraction"]


def write_lines(
    path: PathLike,
    lines: Iterable[Line],
    digits: int = 6,
    more: Mapping[str, list[dict[str, Any]]] | None = None,
    **shared: str,
) -> None:
    """Store lines of the tidy tables, by table, with the `shared` columns added to each.

    Numbers are rounded to `digits` significant digits. `more` holds the lines of further tables.
    """
    tables: dict[str, list[dict[str, Any]]] = {"metrics": [], "propensities": [], **(more or {})}
    for line in lines:
        measured = {x: getattr(line, x, None) for x in ("percent", "low", "high", "value")}
        rounded = {x: float(f"{y:.{digits}g}") for x, y in measured.items() if isinstance(y, float)}
        tables[line.table].append(vars(line) | rounded | shared)
    write_record(path, tables)
