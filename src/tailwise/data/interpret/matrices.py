"""Find the features and labels among the named matrices of a .mat or .npz file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import limits
from tailwise.data.formats.content import Columns, Content
from tailwise.errors import file_error

_FEATURES, _LABELS = "x|data|features?|ftmat", "y|targets?|labels?|lblmat"
_TRAINING, _TEST = "|train|trn|tr", "t|test|tst|te|ts"


def from_matrices(path: Path, matrices: Mapping[str, Any], format: str) -> Content:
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
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        kind = f"{values.ndim}-dimensional array of {values.dtype}"
        raise file_error(path, f"expected a matrix of numbers, not a {kind}.")
    limits.check_filled(path, "rows", values.shape[0], values.size)
    limits.check_count(path, "features", values.shape[1])
    layout = getattr(values, "format", "dense")
    if layout in ("csr", "csc"):  # SciPy's own check passes some indices that then crash it.
        ids, starts, width = values.indices, values.indptr, values.shape[layout == "csr"]
        if np.any(starts[1:] < starts[:-1]) or np.any(ids < 0) or np.any(ids >= width):
            raise file_error(path, "its indices are out of range.")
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
