"""Stages and helpers for the methods that read label text.

They fit, validate and load BM25's term counts, TF-IDF term weights and an encoder's label vectors.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.method import Method
from tailwise.base.reasons import ENCODER, NAME, Pairs, Terms
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.errors import TailwiseError
from tailwise.text import encoder as encoders
from tailwise.text.bm25 import Documents
from tailwise.text.encoder import Encoder
from tailwise.text.lexicon import Lexicon
from tailwise.text.rows import RAW
from tailwise.text.term_weighting import MOST_TERMS, TermWeighting

#: The terms that BM25 can match ("letters" are character n-grams), and where its idf can come from.
TERMS = "words", "letters"
COLLECTIONS = "rows", "labels"


def encoder_setting(default: str | None = None) -> Any:
    return setting(default, kind=str, searchable=False)


def prompt_setting() -> Any:
    """Declare a prompt for an encoder. None stands for the encoder's own prompt."""
    return setting(None, kind=str, searchable=False, blank=True)


def asked_encoder(method: Method) -> Encoder:
    """Return the encoder that the method's settings describe."""
    return Encoder.stored_in(str(method.encoder_name()), method.get_params())


def fitted_encoder(method: Method, part: Part) -> Encoder:
    """Return the encoder with which `fit_label_vectors` made this part."""
    return Encoder.stored_in(str(method.encoder_name()), part)


def required_texts(method: Method, train: Rows) -> Sequence[str]:
    if not any(texts := train.texts or ()):
        raise TailwiseError(
            f"{method.title} needs rows of text, or features that are words, to match the "
            "labels' names with."
        )
    return texts


def lexicon_stage(method: Method) -> Stage:
    """The stage that counts document frequencies, in the training rows and in the labels."""

    def tasks(train: Rows) -> list[Task]:
        collections = required_texts(method, train), method.columns_.texts.sentences
        return [partial(fitted, texts) for texts in collections]

    def fitted(texts: Sequence[str]) -> Part:
        return Lexicon.of(texts, method.schema_.word_rule).group()

    def cost(size: Size) -> Cost:
        return Cost(1 + size.characters * 1e-7, 50 + size.features * 1e-3, 2)

    def checked(parts: Sequence[Part]) -> None:
        check.count(parts, 2)
        _, of_labels = (Lexicon.from_group(part, method.schema_.word_rule) for part in parts)
        check.require(of_labels.n_texts <= method.columns_.n_labels, "it lacks labels")

    return Stage("lexicon", tasks, cost, {}, checked)


def bm25_documents(method: Method, terms: str, idf: str, k1: float, b: float) -> Documents:
    """The labels as BM25's documents, for a method with a `lexicon_stage`."""
    rule, texts = method.schema_.word_rule, method.columns_.texts.sentences
    of_rows, of_labels = (Lexicon.from_group(part, rule) for part in method.parts_["lexicon"])
    lexicon = of_rows if idf == "rows" else of_labels
    return Documents(texts, of_labels.n_texts, lexicon, k1, b, letters=terms == "letters")


def bm25_terms(documents: Documents, test: Batch, pairs: Pairs, weight: float = 1) -> Terms:
    """Return what each word of a row adds to BM25. A shared n-gram counts for the first word."""

    def of_pair(text: str, document: np.ndarray) -> tuple[list[str], np.ndarray]:
        words = list(dict.fromkeys(documents.words_of(text)))
        each = documents.queries_of_words([[], *([word] for word in words)])
        alone = documents.scores(each, document)[1:, 0]
        matching = [word for word, score in zip(words, alone, strict=True) if score]
        growing = (matching[:count] for count in range(len(matching) + 1))
        totals = documents.scores(documents.queries_of_words(growing), document)[:, 0]
        return matching, weight * np.diff(totals)

    texts = test.texts or ()
    found = (of_pair(texts[row], np.array([label])) for row, label in pairs.each())
    return Terms.of_each_pair(NAME, found)


def fit_terms(method: Method, train: Rows) -> Part:
    """Fit TF-IDF weights on the training rows and on the text of their labels."""
    labels = method.columns_.texts.take(method.columns_.seen).sentences
    return TermWeighting.fit(train.texts or (), labels, *_reading(method))


def check_terms(part: Part) -> int:
    """Validate a part from `fit_terms`, and return its number of terms."""
    n_terms = sum(len(check.values(part, group, None, dtype=np.uint64)) for group in MOST_TERMS)
    check.require(np.all(check.values(part, "idf", n_terms) > 0), "an idf is not positive")
    return n_terms


def term_weighting(method: Method, part: Part) -> TermWeighting:
    return TermWeighting(part, *_reading(method))


def _reading(method: Method) -> tuple[int, bool]:
    """Return the tokenisation's version, and whether the rows' words are in their order."""
    return method.schema_.word_rule, method.columns_.row_text == RAW


def vectors_stage(method: Method) -> Stage:
    """The stage that encodes the labels' text. It is empty if the method has no encoder."""
    name = method.encoder_name()

    def checked(parts: Sequence[Part]) -> None:
        check.count(parts, bool(name))
        for part in parts:
            check_label_vectors(method, part)

    return Stage(
        "vectors",
        lambda _: [partial(fit_label_vectors, method)] if name else [],
        lambda size: Cost(0.1 + size.labels * 1e-5, size.labels * 6e-3),
        {"encoder": asked_encoder(method) if name else None},
        checked,
    )


def fit_label_vectors(method: Method) -> Part:
    encoder = asked_encoder(method).settled()
    return {
        "labels": encoder.encode_labels(method.columns_.texts.sentences).astype(np.float16),
        "fingerprint": encoders.fingerprint(*encoder.weights),
        **encoder.to_store(),
    }


def check_label_vectors(method: Method, part: Part) -> int:
    """Validate a part from `fit_label_vectors`, and return the length of a vector."""
    count, length = check.values(part, "labels", None, None, dtype=np.float16).shape
    check.require(len(method.counts) <= count <= method.columns_.n_labels, "it lacks vectors")
    check.values(part, "fingerprint", length)
    texts = (isinstance(value, str | None) for value in fitted_encoder(method, part))
    check.require(all(texts), "its encoder's prompts or revision are not text")
    return int(length)


def label_vectors(method: Method, part: Part) -> np.ndarray:
    """Return the stored label vectors, followed by those of labels added since the fit."""
    encoder, vectors = fitted_encoder(method, part), part["labels"].astype(np.float32)
    encoders.require_same(encoder.name, part["fingerprint"], encoder.revision)
    if added := method.columns_.texts.sentences[len(vectors) :]:
        return np.vstack([vectors, encoder.encode_labels(added)])
    return vectors


def row_vectors(method: Method, texts: Sequence[str]) -> np.ndarray:
    """The vectors of rows, for a method with a `vectors_stage`."""
    encoder = method.cached("encoder", lambda: fitted_encoder(method, method.parts_["vectors"][0]))
    return encoder.encode_rows(texts)


def encoder_terms(
    method: Method, of_labels: np.ndarray, test: Batch, pairs: Pairs, weight: float = 1
) -> Terms:
    """Return the cosine of each pair's row and label, given the labels' vectors."""
    of_rows, sentences = row_vectors(method, test.texts or ()), method.columns_.texts.sentences
    cosines = np.einsum("ij,ij->i", of_rows[pairs.rows], of_labels[pairs.labels])
    sources = np.array([sentences[label] for label in pairs.labels], object)
    return Terms(ENCODER, np.arange(len(cosines)), sources, weight * cosines)
