"""Check what users hand to an estimator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.dataset import as_labels
from tailwise.data.split import LabelSplit
from tailwise.errors import TailwiseError, unknown_name

#: "all", "tail", "head", label ids, or None for the method's default.
Labels = str | Sequence[int] | np.ndarray | None


def label_matrix(y: Any) -> sparse.csr_array:
    """Training labels. As elsewhere in scikit-learn, a vector holds one label id per row."""
    if y is None:
        raise TailwiseError("Fitting requires y to be passed, but the target y is None.")
    if not sparse.issparse(y):
        y = np.asarray(y, dtype=np.float64)
        if y.ndim == 1:
            if not (y.size and np.all((y >= 0) & (y < 2**31 - 1) & (y == np.floor(y)))):
                raise TailwiseError("A vector of labels must hold whole label ids from 0.")
            y = sparse.csr_array((np.ones(len(y)), y.astype(np.int32), np.arange(len(y) + 1)))
    return as_labels(y)


def label_ids(labels: Labels, split: LabelSplit, n_labels: int) -> np.ndarray:
    if isinstance(labels, str):
        named = {"all": np.arange(n_labels), "tail": split.tail, "head": split.head}
        if labels not in named:
            raise unknown_name("label set", labels, named)
        return named[labels]
    ids = np.asarray(labels)
    if ids.ndim != 1 or ids.dtype.kind not in "iu" or np.any((ids < 0) | (ids >= n_labels)):
        raise TailwiseError(
            f"labels must be 'all', 'tail', 'head' or ids from 0 to {n_labels - 1}."
        )
    return ids
