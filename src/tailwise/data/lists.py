"""Labels as Python programs hold them: a matrix, a list for each row, or a data frame."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from tailwise.data.formats.content import csr
from tailwise.errors import TailwiseError

_ROW = list | tuple | set | frozenset | np.ndarray


def from_lists(y: Any, known: list[str] | None = None) -> tuple[Any, list[str] | None]:
    """Convert lists of each row's label ids or names to a matrix. Return it with any names.

    Any other `y` is returned as it is, and lists of equal length that hold only 0 and 1 count as a
    matrix. If the `known` names are given, they keep their columns and new names follow.
    """
    if hasattr(y, "columns"):  # A data frame with a column for each label.
        names = list(y.columns) if all(isinstance(name, str) for name in y.columns) else None
        return (y[known] if known and set(known) == set(names or ()) else y), known or names
    rows = list(y) if isinstance(y, list | tuple) or getattr(y, "ndim", 0) == 1 else []
    if not any(isinstance(x, _ROW) or (isinstance(x, str) and not x.isdecimal()) for x in rows):
        return y, known
    if not all(isinstance(row, _ROW) for row in rows):
        raise TailwiseError("Each row's labels must be a list, such as ['a', 'b'], [3] or [].")
    items = [item for row in rows for item in row]
    if items and all(isinstance(item, str) for item in items):
        known = list(dict.fromkeys([*(known or ()), *sorted(map(str, set(items)))]))
        items = list(map({name: at for at, name in enumerate(known)}.__getitem__, items))
    elif len({*map(len, rows)}) == 1 and not isinstance(rows[0], set | frozenset):
        repeats = any(len(set(row)) < len(row) for row in rows)
        whole = all(isinstance(item, Integral) for item in items)
        if repeats or not whole or set(items) <= {-1, 0, 1}:
            return rows, known
    if not all(isinstance(item, Integral) and 0 <= int(item) < 2**31 - 1 for item in items):
        raise TailwiseError("Lists of labels must hold names, or else whole ids from 0.")
    width = max(len(known or ()), max(items, default=-1) + 1)
    matrix = csr(np.ones(len(items), bool), items, list(map(len, rows)), width)
    matrix.sum_duplicates()
    return matrix, known
