"""Evidence for a label that a person can read. The combiner weighs it, so it is no sum of parts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.data.weighting import unit_rows
from tailwise.methods.pooled.index import reweighted, shuffled
from tailwise.text.matching import Names
from tailwise.text.terms import folded_words

if TYPE_CHECKING:
    from tailwise.methods.pooled.method import Pooled


class Evidence(NamedTuple):
    #: The words of the label's name that the row has, and their shares of the name's idf.
    name: tuple[list[str], list[float]]
    #: The row's features, and what each adds to its cosine with the label's centroid.
    words: tuple[np.ndarray, np.ndarray]
    #: The numbers of the training rows that have the label, and their cosines with the row.
    rows: tuple[np.ndarray, np.ndarray]


def evidence_for(
    method: Pooled, test: Rows, asked: Sequence[tuple[int, int]]
) -> Iterator[Evidence]:
    """The evidence on each pair of a row and a label."""
    (index, text), texts = method.prepared, test.texts or ()
    X, positives = reweighted(test.X, index.idf), index.train.Y.T.tocsr()
    numbers, none = _training_numbers(len(index.train)), np.zeros(0, np.int64)
    for row, label in asked:
        name = _name_words(text.names.names, texts[row], label) if text and text.names else ([], [])
        members = positives[[label]].indices if label < positives.shape[0] else none
        if not members.size:
            yield Evidence(name, (none, none), (none, none))
            continue
        own, theirs = X[[row]], reweighted(index.train.X[members], index.idf)
        centroid = unit_rows(sparse.csr_array(np.ones((1, len(members)), np.float32)) @ theirs)
        shared = sparse.csr_array(own.multiply(centroid))
        cosines = (theirs @ own.T).toarray()[:, 0]
        yield Evidence(name, (shared.indices, shared.data), (numbers[members], cosines))


def _training_numbers(n_rows: int) -> np.ndarray:
    """Where each row of the index stood among the training rows."""
    numbers = sparse.csr_array(np.arange(n_rows)[:, None])
    return np.asarray(shuffled(Rows(numbers, numbers)).X.toarray()[:, 0])


def _name_words(names: Names, text: str, label: int) -> tuple[list[str], list[float]]:
    of_name = names.shares[[label]]
    shares = dict(zip(of_name.indices.tolist(), of_name.data.tolist(), strict=True))
    found = [
        x for x in dict.fromkeys(folded_words(text, names.rule)) if names.columns.get(x) in shares
    ]
    return found, [shares[names.columns[word]] for word in found]
