"""Validate and convert the features and labels that users give to an estimator."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.base.columns import Batch
from tailwise.base.method import Method
from tailwise.data.dataset import Rows, as_features, as_labels
from tailwise.data.deprecated import without_deprecated
from tailwise.data.lists import from_lists
from tailwise.data.strings import Strings
from tailwise.data.word_counts import as_texts, holds_text
from tailwise.errors import TailwiseError
from tailwise.utils.csr import Csr
from tailwise.utils.sparse import checked


def feature_matrix(method: Method, X: Any, *, fitting: bool) -> sparse.csr_array:
    """Validate features by scikit-learn's conventions, and return them as float32 CSR.

    A plain CSR matrix skips scikit-learn's checks, which take a second to import and longer to run
    than scoring a row does.
    """
    is_plain = sparse.issparse(X) and X.format == "csr" and X.dtype.kind in "iuf" and X.ndim == 2
    fits = is_plain and all(X.shape) and (fitting or X.shape[1] == method.n_features_in_)
    if fits and not hasattr(method, "feature_names_in_"):
        return as_features(X)
    from sklearn.utils.validation import validate_data

    checks = {"accept_sparse": "csr", "dtype": "numeric", "ensure_all_finite": False}
    return as_features(validate_data(method, checked(X, "features"), reset=fitting, **checks))


def batch_of(method: Method, X: Any) -> Batch:
    """Convert strings, a data set's rows or a matrix to rows that a fitted model can score."""
    if isinstance(X, Strings) or holds_text(X):
        return method.columns_.batch_of(as_texts(X))
    X, texts = (X.X, X.texts) if isinstance(X, Rows) else (X, None)
    return Batch(Csr.of(feature_matrix(method, X, fitting=False)), texts)


def label_matrix(y: Any) -> sparse.csr_array:
    """Convert labels to a 0/1 matrix. As in scikit-learn, a vector holds one label per row."""
    if y is None:
        raise TailwiseError("Fitting requires y to be passed, but the target y is None.")
    if not sparse.issparse(y):
        y = np.asarray(y, dtype=np.float64)
        if y.ndim == 1:
            if not (y.size and np.all((y >= 0) & (y < 2**31 - 1) & (y == np.floor(y)))):
                raise TailwiseError("A vector of labels must hold whole label ids from 0.")
            y = sparse.csr_array((np.ones(len(y)), y.astype(np.int32), np.arange(len(y) + 1)))
    return as_labels(y)


def true_labels(method: Method, y: Any) -> sparse.csr_array:
    """Convert new rows' true labels to the model's columns. Unknown labels get further columns."""
    known, n_labels = method.schema_.label_names, method.columns_.n_labels
    matrix, names = from_lists(y, known)
    Y, is_frame = label_matrix(matrix), hasattr(y, "columns")
    misnamed = list(matrix.columns) != known if is_frame else not known
    is_matrix = is_frame or (matrix is y and np.ndim(y) == 2)
    if (names and misnamed) or (is_matrix and Y.shape[1] < n_labels):
        raise TailwiseError(f"y does not have the model's {n_labels:,} labels.")
    Y.resize(Y.shape[0], max(Y.shape[1], n_labels))
    schema = replace(method.schema_, label_names=names or known)
    return without_deprecated(Rows(Y[:, :0], Y), schema).Y
