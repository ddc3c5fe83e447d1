"""The named arrays of .npy, .npz, .mat and dense text files. Nothing is ever unpickled."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import mat, source, xc
from tailwise.data.formats.options import Options
from tailwise.errors import file_error

FORMATS = ("npz", "mat", "dense")


def read_arrays(path: Path, format: str, options: Options) -> dict[str, Any]:
    """The file's arrays by name. A lone one may have the name `matrix`."""
    if format == "dense":
        return {"matrix": _dense_text(path, options)}
    with source.parsing(path, "MAT-file" if format == "mat" else "NumPy file"):
        data = source.read_bytes(path)
        if format == "mat":
            return mat.read_matrices(path, data)
        try:
            found = np.load(data, allow_pickle=False)
            if isinstance(found, np.ndarray):
                return {"matrix": found}
            if "format" in found:
                return {"matrix": sparse.load_npz(source.read_bytes(path))}
            return {name: np.asarray(found[name]) for name in found}
        except ValueError as error:
            if "pickle" not in str(error):
                raise
    cause = "it holds pickled objects, which are unsafe to load. Use scipy.sparse.save_npz."
    raise file_error(path, cause)


def _dense_text(path: Path, options: Options) -> np.ndarray:
    lines = source.read_text(path, options).split("\n")
    start = xc.data_start([line[:2000] for line in lines[:100]])
    rows: list[np.ndarray] = []
    for number, line in enumerate(lines[start:], start + 1):
        line = line.partition("#")[0]
        if re.search(r"[;\s]", line.strip().replace(", ", ",")) and "." not in line:
            line = line.replace(",", ".")  # Commas that do not part the numbers are decimal.
        if cells := line.replace(",", " ").replace(";", " ").split():
            try:
                rows.append(np.array(cells, float).reshape(len(rows[0] if rows else cells)))
            except ValueError:
                cause = f"expected a row of {len(rows[0] if rows else cells)} numbers."
                raise file_error(path, cause, number) from None
    return np.array(rows)
