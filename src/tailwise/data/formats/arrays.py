"""Matrices in .npy, .npz, .mat and dense text files. Nothing is ever unpickled."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import limits, mat, source, xc
from tailwise.data.formats.content import Columns, Content
from tailwise.data.formats.options import Options
from tailwise.errors import file_error
from tailwise.utils.sparse import check_indices

FORMATS = ("npz", "mat", "dense")
#: The two halves of a matrix's name, in either order, as in `X`, `Yt`, `train_data` or `X_test`.
_FEATURES, _LABELS = "x|data|features?|ftmat", "y|targets?|labels?|lblmat"
_TRAINING, _TEST = "|train|trn|tr", "t|test|tst|te|ts"


def read_arrays(path: Path, format: str, options: Options) -> dict[str, Any]:
    """Return the file's arrays by name. An array without a name is called `matrix`."""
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
            line = line.replace(",", ".")  # These commas are decimal commas.
        if cells := line.replace(",", " ").replace(";", " ").split():
            try:
                rows.append(np.array(cells, float).reshape(len(rows[0] if rows else cells)))
            except ValueError:
                cause = f"expected a row of {len(rows[0] if rows else cells)} numbers."
                raise file_error(path, cause, number) from None
    return np.array(rows)


def read_matrices(path: Path, format: str, options: Options) -> Content:
    """Read the file, and tell by their names which matrices are features and which are labels."""
    matrices = read_arrays(path, format, options)
    if len(matrices) == 1:
        (name,) = matrices
        columns = as_columns(path, matrices[name])
        if _find(matrices, _LABELS, f"{_TRAINING}|{_TEST}"):
            return Content(labels=columns, format=format)
        return Content(matrix=columns, format=format)
    train, test = (_part(path, matrices, part, format) for part in (_TRAINING, _TEST))
    content = replace(train, test=test) if train else test
    if content is None:
        held = ", ".join(sorted(matrices)[:10]) or "no numeric matrix"
        raise file_error(path, f"expected X and Y, and perhaps Xt and Yt, but it holds {held}.")
    return content


def as_columns(path: Path, values: Any) -> Columns:
    """Check an array or sparse matrix from a file, and convert it to CSR."""
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        kind = f"{values.ndim}-dimensional array of {values.dtype}"
        raise file_error(path, f"expected a matrix of numbers, not a {kind}.")
    limits.check_filled(path, "rows", values.shape[0], values.size)
    limits.check_count(path, "features", values.shape[1])
    layout = getattr(values, "format", "dense")
    if layout in ("csr", "csc"):
        with source.parsing(path, "file"):
            check_indices(layout, values.shape, values.data, values.indices, values.indptr)
    elif layout not in ("coo", "dense"):
        raise file_error(path, f"the sparse layout {layout!r} is not read. Save it as CSR.")
    dtype = np.float32 if values.dtype.itemsize < 4 or values.dtype == np.float32 else np.float64
    matrix = sparse.csr_array(values.astype(dtype))
    return Columns(path, matrix, stated_width=matrix.shape[1])


def _find(matrices: Mapping[str, Any], kind: str, part: str) -> str | None:
    pattern = re.compile(f"({kind})({part})|({part})({kind})")
    return next((n for n in matrices if pattern.fullmatch(n.lower().replace("_", ""))), None)


def _part(path: Path, matrices: Mapping[str, Any], part: str, format: str) -> Content | None:
    X, Y = (matrices.get(_find(matrices, kind, part) or "") for kind in (_FEATURES, _LABELS))
    if X is None and Y is None:
        return None
    if X is not None and Y is not None and X.ndim == Y.ndim == 2 and X.shape[0] != Y.shape[0]:
        # MATLAB code often keeps a row of the data in each column.
        if X.shape[0] == Y.shape[1]:
            Y = Y.T
        elif X.shape[1] == Y.shape[1]:
            X, Y = X.T, Y.T
    features, labels = (None if each is None else as_columns(path, each) for each in (X, Y))
    return Content(features, labels, format=format)
