"""The pairs of a test row and a label that some XC benchmarks leave out of every evaluation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Dataset, as_labels
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import read_text, shown
from tailwise.data.interpret.align import label_keys, names_as_ids
from tailwise.data.interpret.cells import label_key, name_of
from tailwise.errors import file_error
from tailwise.ranking.ranking import Ranking
from tailwise.utils.files import PathLike


def with_filter(dataset: Dataset, path: PathLike | None, text: str | None = None) -> Dataset:
    """Read a file of `row label` lines, record its pairs, and remove them from the test labels.

    `text` is the file's content, if the caller has already read it.
    """
    if path is None:
        return dataset
    truth, path = dataset.test.Y, Path(path)
    text = read_text(path, Options(like=dataset.schema)) if text is None else text
    pairs = np.array(list(_pairs(path, text, dataset)), int).reshape(-1, 2)
    cells = tuple(pairs[pairs[:, 1] >= 0].T)
    filtered = as_labels(sparse.csr_array((np.ones(len(cells[0]), bool), cells), truth.shape))
    return replace(
        dataset, test=replace(dataset.test, Y=as_labels(truth > filtered)), filtered=filtered
    )


def _pairs(path: Path, text: str, dataset: Dataset) -> Iterator[tuple[int, int]]:
    """Yield each line's row and label column. The column is -1 for a valid id that no row has."""
    schema, (n_rows, n_labels) = dataset.schema, dataset.test.Y.shape
    stated = schema.options.get("label_count", 0)
    # A label may be given by its column only if the training file fixes the columns, as ARFF does.
    # Otherwise they follow the sorted names, and every new label would shift them.
    has_words = schema.label_names and names_as_ids(schema.label_names) is None
    places = {str(at + schema.label_base): at for at in range(stated if has_words else 0)}
    places |= {label_key(key): at for at, key in enumerate(label_keys(schema, n_labels))}
    for number, line in enumerate(text.split("\n"), 1):
        if not (line := re.sub(r"(^|\s)#(\s.*|$)|^#.*", "", line).strip(" \t,;")):
            continue
        if not (pair := re.fullmatch(r"([0-9]{1,9})[\s,;]+(.+)", line)):
            raise file_error(path, "expected 2 ids: a test row's number and a label.", number)
        row, label = int(pair[1]), places.get(label_key(name_of(pair[2])), -1)
        if row >= n_rows:
            raise file_error(path, f"the test rows run from 0 to {n_rows - 1}.", number)
        if label < 0 and (stated or has_words or not pair[2].isdecimal()):
            raise file_error(path, f"{shown(pair[2])} is not one of the data's labels.", number)
        yield row, label


def without_pairs(ranking: Ranking, filtered: sparse.csr_array | None) -> Ranking:
    """Move each filtered label to the end of its row's ranking, and take away its score."""
    if filtered is None or not filtered.nnz:
        return ranking
    rows = np.repeat(np.arange(len(ranking.labels)), ranking.labels.shape[1])
    out = filtered[rows, ranking.labels.ravel()].reshape(ranking.labels.shape) != 0
    return ranking.without(out & (ranking.scores > ranking.floor))
