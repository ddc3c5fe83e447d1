"""The terms that a method's score is made of: those of words, of neighbours and of names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.data.weighting import unit_rows
from tailwise.linear import Weights
from tailwise.methods import _linear, _text
from tailwise.methods.blend import NO_POSITIVE, Blend
from tailwise.methods.bm25 import BM25
from tailwise.methods.contract import Method
from tailwise.methods.knn import KNN
from tailwise.methods.nearest_name import NearestName
from tailwise.methods.pooled import Pooled
from tailwise.methods.pooled.reasons import evidence_for
from tailwise.text.bm25 import Documents
from tailwise.text.terms import GRAM

WORD, NEIGHBOUR, NAME, ENCODER, BIAS = "word", "neighbour", "name", "encoder", "bias"
#: Pairs of a row and a label, in the ids that the method's hooks see.
Asked = Sequence[tuple[int, int]]


class Terms(NamedTuple):
    """Terms of one kind, of one pair."""

    kind: str
    #: The method's ids of features, the numbers of training rows, or else strings.
    sources: Any
    values: Any


def of_classifiers(method: Method, test: Rows, asked: Asked) -> Iterator[list[Terms]]:
    X = unit_rows(test.X) if method.rescales_rows else test.X
    return _of_weights(method.classifiers(), X, asked)


def of_linear_scores(method: Method, test: Rows, asked: Asked) -> Iterator[list[Terms]]:
    """A score that is linear in the row shows its weights on rows with one feature, or none."""
    features, labels = np.unique(test.X.indices), np.unique([label for _, label in asked])
    starts = np.append(0, np.arange(len(features) + 1))
    ones = np.ones(len(features), np.float32)
    probes = sparse.csr_array((ones, features, starts), (len(features) + 1, method.width))
    no_labels = sparse.csr_array((probes.shape[0], len(method.counts)), dtype=np.float32)
    scores = np.empty((probes.shape[0], len(labels)))
    for first, ids, block in method.score_blocks(Rows(probes, no_labels), labels):
        scores[first : first + len(block), np.searchsorted(labels, ids)] = block
    weights = sparse.csr_array((scores[1:] - scores[0]).T) @ probes[1:]
    return _of_weights([(labels, Weights(weights, scores[0]))], test.X, asked)


def of_knn(method: KNN, test: Rows, asked: Asked) -> Iterator[list[Terms]]:
    Y = method.parts_["rows"][0]["labels"]
    nearest, shares = method.voters(unit_rows(test.X))
    for row, label in asked:
        has_label = Y[nearest[row]][:, [label]].toarray()[:, 0]
        votes = has_label * shares[row] / method.counts[label] ** float(method.count_power)
        yield [Terms(NEIGHBOUR, nearest[row], votes)]


def of_bm25(method: BM25, test: Rows, asked: Asked) -> Iterator[list[Terms]]:
    documents = method.prepared(method.terms, method.idf, method.k1, method.b)
    return ([terms] for terms in _of_names(documents, test, asked, 1))


def of_nearest_name(method: NearestName, test: Rows, asked: Asked) -> Iterator[list[Terms]]:
    return ([terms] for terms in _of_encoder(method, method.prepared, test, asked, 1))


def of_blend(method: Blend, test: Rows, asked: Asked) -> Iterator[list[Terms]]:
    documents_for, vectors, _ = method.prepared
    documents = documents_for(method.terms, method.idf, method.k1, method.b)
    weight = method.bm25_weight / (GRAM if method.terms == "letters" else 1)
    others = [_of_names(documents, test, asked, weight)]
    if method.encoder:
        others.append(_of_encoder(method, vectors, test, asked, method.encoder_weight))
    unseen = method.columns_.unseen
    nothing = sparse.csr_array((len(unseen), method.width), dtype=np.float32)
    pieces = chain(
        _linear.classifiers(method.parts_["classifiers"]),
        [(unseen, Weights(nothing, np.full(len(unseen), NO_POSITIVE)))],
    )
    for of_words, *more in zip(_of_weights(pieces, test.X, asked), *others, strict=True):
        yield [*of_words, *more]


def of_pooled(method: Pooled, test: Rows, asked: Asked) -> Iterator[list[Terms]]:
    for found in evidence_for(method, test, asked):
        yield [Terms(NAME, *found.name), Terms(WORD, *found.words), Terms(NEIGHBOUR, *found.rows)]


def _of_weights(
    pieces: Iterable[tuple[np.ndarray, Weights]], X: sparse.csr_array, asked: Asked
) -> Iterator[list[Terms]]:
    wanted, of_label = [label for _, label in asked], {}
    for labels, weights in pieces:
        for at in np.flatnonzero(np.isin(labels, wanted)):
            of_label[labels[at]] = weights.matrix[[at]], weights.bias[at]
    for row, label in asked:
        of_features, bias = of_label[label]
        products = sparse.csr_array(X[[row]].multiply(of_features))
        yield [Terms(WORD, products.indices, products.data), Terms(BIAS, [""], [bias])]


def _of_names(documents: Documents, test: Rows, asked: Asked, weight: float) -> Iterator[Terms]:
    """What each word of a row adds to BM25. Letters that two words share count for the first."""
    texts = test.texts or ()
    for row, label in asked:
        words, document = list(dict.fromkeys(documents.words_of(texts[row]))), np.array([label])
        each = documents.queries_of_words([[], *([word] for word in words)])
        alone = documents.scores(each, document)[1:, 0]
        matching = [word for word, score in zip(words, alone, strict=True) if score]
        growing = (matching[:count] for count in range(len(matching) + 1))
        totals = documents.scores(documents.queries_of_words(growing), document)[:, 0]
        yield Terms(NAME, matching, weight * np.diff(totals))


def _of_encoder(
    method: Method, vectors: np.ndarray, test: Rows, asked: Asked, weight: float
) -> Iterator[Terms]:
    of_rows = _text.row_vectors(method, test.texts or ())
    sentences = method.columns_.texts.sentences
    for row, label in asked:
        yield Terms(ENCODER, [sentences[label]], [weight * of_rows[row] @ vectors[label]])
