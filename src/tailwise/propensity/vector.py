"""Read a file of propensities."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tailwise.data.dataset import Schema
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import read_text
from tailwise.data.interpret.align import label_keys
from tailwise.data.interpret.cells import label_key, name_of
from tailwise.errors import file_error
from tailwise.utils.files import PathLike

_LINE = re.compile(r"(?:(.*[^\s,;])\s*[\s,;]\s*)?([^\s,;]+)")


def read_propensities(
    path: PathLike, n_labels: int, schema: Schema | None = None, *, inverse: bool = False
) -> np.ndarray:
    """Read a file with a line for each label, and return the propensities in label order.

    A line holds the value alone, or the label's name or id and then the value. A header line is
    skipped. With `inverse`, the file holds 1 / p.
    """
    ids = label_keys(schema or Schema(), n_labels)
    columns = {label_key(name): at for at, name in enumerate(ids)}
    lines = list(_entries(path, Options(like=schema)))
    if all(name is None for _, name, _ in lines) and len(lines) != n_labels:
        raise file_error(path, f"holds {len(lines)} values, but the data has {n_labels} labels.")
    vector = np.zeros(n_labels)
    for place, (number, name, value) in enumerate(lines):
        if (name is None) != (lines[0][1] is None):
            raise file_error(path, "name the label on every line, or on none.", number)
        if name is not None and name not in columns:
            raise file_error(path, f"the data has no label {name!r}.", number)
        column = place if name is None else columns[name]
        if vector[column]:
            raise file_error(path, f"label {name!r} is given a second time.", number)
        if inverse and not 1 <= value < np.inf:
            raise file_error(path, f"an inverse propensity is at least 1, not {value:g}.", number)
        if not inverse and not 0 < value <= 1:
            hint = " If the file holds 1 / p, set `inverse: true`." if value > 1 else ""
            cause = f"a propensity is above 0 and at most 1, not {value:g}.{hint}"
            raise file_error(path, cause, number)
        vector[column] = 1 / value if inverse else value
    if missing := [name for name, column in columns.items() if not vector[column]]:
        raise file_error(path, f"{len(missing)} labels have no value, such as {missing[0]!r}.")
    return vector


def _entries(path: PathLike, options: Options) -> Iterator[tuple[int, str | None, float]]:
    """Each line's number, label (if any) and value."""
    for number, line in enumerate(read_text(Path(path), options).split("\n"), 1):
        if not line.strip():
            continue
        match = _LINE.fullmatch(line.strip())
        name, field = match.groups() if match else (None, line)
        try:
            value = float(field)
        except ValueError:
            if number == 1:
                continue
            raise file_error(path, f"{field[:40]!r} is not a number.", number) from None
        if name and len(name) > 1 and name[0] == name[-1] == '"':
            name = name[1:-1].replace('""', '"')
        yield number, name and label_key(name_of(name)), value
