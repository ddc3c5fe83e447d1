"""Plant label errors of several kinds in real rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from tailwise.data.dataset import Rows, as_labels

#: Each kind changes this share of the labels.
SHARE = 0.01
#: A label is confused with one of so many labels that are most like it.
SIMILAR = 5
KINDS = {
    "missing": ("At random", "More often if rare", "Replaced", "Displaced"),
    "wrong": ("Uniform", "By frequency", "Confusable", "Another row's"),
}


def plant(rows: Rows, seed: int) -> tuple[Rows, dict[str, np.ndarray]]:
    """The changed rows, and for each kind its errors, as `row * n_labels + label`."""
    rng, counts, width = np.random.default_rng(seed), rows.label_counts, rows.Y.shape[1]
    row, label = (each.astype(np.int64) for each in rows.Y.nonzero())
    true, size = row * width + label, round(SHARE * rows.Y.nnz)
    planted: dict[str, np.ndarray] = {}

    def take_away(kind: str, weights: np.ndarray) -> None:
        weights = weights * untouched * ~np.isin(true, np.concatenate(list(planted.values())))
        planted[kind] = rng.choice(true, size, replace=False, p=weights / weights.sum())

    def add(kind: str, cells: np.ndarray) -> None:
        planted[kind] = np.setdiff1d(cells, np.concatenate([true, *planted.values()]))

    # Some rows get all the labels of another, which then fit each other but not the text.
    takers, givers = rng.choice(len(rows), (2, round(SHARE * len(rows))), replace=False)
    at, given = rows.Y[givers].nonzero()
    add("Another row's", moved := takers[at] * width + given)
    untouched = ~np.isin(row, takers)
    planted["Displaced"] = np.setdiff1d(true[~untouched], moved)
    take_away("At random", np.ones(len(true)))
    take_away("More often if rare", counts[label] ** -0.5)
    take_away("Replaced", np.ones(len(true)))
    kept = np.setdiff1d(true, np.concatenate(list(planted.values())))
    add("Confusable", _confused(rows, planted["Replaced"], rng))
    for kind, labels in (("Uniform", np.flatnonzero(counts)), ("By frequency", label)):
        add(kind, rng.integers(len(rows), size=size) * width + rng.choice(labels, size))
    cells = np.concatenate([kept, *(planted[kind] for kind in KINDS["wrong"])])
    Y = sparse.csr_array((np.ones(len(cells)), np.divmod(cells, width)), rows.Y.shape)
    return replace(rows, Y=as_labels(Y)), planted


def _confused(rows: Rows, cells: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each cell, a label that its row lacks and whose centroid is near that of its label."""
    centroids = normalize(rows.Y.T.tocsr() @ TfidfTransformer().fit_transform(rows.X))
    by_feature, width, found = centroids.T.tocsr(), rows.Y.shape[1], []
    for row, label in zip(*np.divmod(cells, width), strict=True):
        cosines = (centroids[[label]] @ by_feature).toarray()[0]
        cosines[rows.Y[[row]].indices] = -1
        found.append(row * width + rng.choice(np.argpartition(-cosines, SIMILAR)[:SIMILAR]))
    return np.array(found)
