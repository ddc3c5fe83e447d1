"""Write rows in the two forms that other programs read."""

from __future__ import annotations

import csv
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from tailwise.data.dataset import Rows, Schema
from tailwise.data.interpret.align import label_keys
from tailwise.errors import TailwiseError


def write_xc(path: Path, X: sparse.csr_array, Y: sparse.csr_array) -> None:
    """Write XC text with its header. Features and labels are numbered by column, from 0."""
    matrices = (
        sparse.csr_matrix((x.data, x.indices, x.indptr), x.shape, np.float32) for x in (X, Y)
    )
    with path.open("wb") as stream:
        stream.write(b"%d %d %d\n" % (*X.shape, Y.shape[1]))
        dump_svmlight_file(*matrices, stream, multilabel=True)


def write_texts(path: Path, rows: Rows, schema: Schema) -> None:
    """Write a CSV file with each row's `text`, and the ids of its `labels` separated by `|`."""
    ids = label_keys(schema, rows.Y.shape[1])
    if label := next((label for label in ids if "|" in label), None):
        raise TailwiseError(f"The label {label!r} has a |, which separates labels in {path.name}.")
    labels = np.split(rows.Y.indices, rows.Y.indptr[1:-1])
    with path.open("w", encoding="utf-8", newline="") as stream:
        lines = zip(rows.texts or (), ("|".join(ids[at] for at in x) for x in labels), strict=True)
        csv.writer(stream).writerows([("text", "labels"), *lines])
