"""Evidence for a label that a person can read. The combiner weighs it, so it is no sum of parts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tailwise.base.columns import Batch
from tailwise.base.reasons import Pairs
from tailwise.methods.pooled.index import Index, reweighted, shuffled_order
from tailwise.methods.pooled.text_index import TextIndex
from tailwise.text.hashing import WORD, Lines
from tailwise.text.matching import Names
from tailwise.text.terms import folded_lines


class Evidence(NamedTuple):
    #: The words of the label's name that the row has, and their shares of the name's idf.
    name: tuple[list[str], list[float]]
    #: The row's features, and what each adds to its cosine with the label's centroid.
    words: tuple[np.ndarray, np.ndarray]
    #: The numbers of the training rows that have the label, and their cosines with the row.
    rows: tuple[np.ndarray, np.ndarray]


def evidence_for(
    index: Index, text: TextIndex | None, test: Batch, pairs: Pairs
) -> Iterator[Evidence]:
    """The evidence on each pair of a row and a label."""
    texts = test.texts or ()
    X, rows, positives = (
        reweighted(test.X.to_scipy(), index.idf),
        index.rows.to_scipy(),
        index.positives,
    )
    numbers, none = shuffled_order(len(index.train)), np.zeros(0, np.int64)
    for row, label in pairs.each():
        name = _name_words(text.words.names, texts[row], label) if text and text.words else ([], [])
        if not index.counts[label]:
            yield Evidence(name, (none, none), (none, none))
            continue
        members = positives.indices[positives.indptr[label] : positives.indptr[label + 1]]
        entries, query = slice(*X.indptr[row : row + 2]), np.zeros(X.shape[1], np.float32)
        features, theirs = X.indices[entries], rows[members]
        query[features] = X.data[entries]
        sums = np.bincount(theirs.indices, theirs.data, X.shape[1])
        shares = query[features] * sums[features] * index.label_sums.inverse_lengths[label]
        words = features[shares != 0], shares[shares != 0]
        yield Evidence(name, words, (numbers[members], theirs @ query))


def _name_words(names: Names, text: str, label: int) -> tuple[list[str], list[float]]:
    entries, line = slice(*names.shares.indptr[label : label + 2]), folded_lines([text], names.rule)
    shares = dict(
        zip(names.shares.indices[entries], names.shares.data[entries].tolist(), strict=True)
    )
    (_, size), ids, _, places = names.words.count(Lines(line).hashes(WORD))
    found, words = [at for at in range(size) if ids[at] in shares], line.split()
    return [words[places[at] - 1] for at in found], [shares[ids[at]] for at in found]
