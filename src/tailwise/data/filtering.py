"""The pairs of a test row and a label that some XC benchmarks leave out of every evaluation."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from tailwise._files import PathLike
from tailwise.data.dataset import Dataset, as_labels
from tailwise.data.formats.lines import filled_lines
from tailwise.data.interpret.align import label_places
from tailwise.ranking.ranking import Ranking


def with_filter(dataset: Dataset, path: PathLike | None) -> Dataset:
    """The data set with the pairs of a file of `row label` lines, and without them in its truth."""
    if path is None:
        return dataset
    lines, truth = filled_lines(Path(path)), dataset.test.Y
    rows, ids = lines.table(2).T
    lines.refuse(rows >= truth.shape[0], f"the test rows run from 0 to {truth.shape[0] - 1}.")
    labels = label_places(ids, dataset.schema, truth.shape[1])
    if "label_count" in dataset.schema.options:  # Or else it may be a label that no row has.
        lines.refuse(labels < 0, "this is not one of the data's labels.")
    cells = rows[labels >= 0], labels[labels >= 0]
    filtered = as_labels(sparse.csr_array((np.ones(len(cells[0]), bool), cells), truth.shape))
    return replace(
        dataset, test=replace(dataset.test, Y=as_labels(truth > filtered)), filtered=filtered
    )


def without_pairs(ranking: Ranking, filtered: sparse.csr_array | None) -> Ranking:
    """The ranking with each filtered label moved to the end of its row, without a score."""
    if filtered is None or not filtered.nnz:
        return ranking
    rows = np.repeat(np.arange(len(ranking.labels)), ranking.labels.shape[1])
    out = filtered[rows, ranking.labels.ravel()].reshape(ranking.labels.shape) != 0
    order = np.argsort(out, axis=1, kind="stable")
    scores = np.where(out, np.float32(-np.inf), ranking.scores)
    labels, scores = (np.take_along_axis(each, order, 1) for each in (ranking.labels, scores))
    return replace(ranking, labels=labels, scores=scores)
