"""Count the words of new texts, in the columns of a model's training file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from scipy import sparse

from tailwise.data.dataset import Schema
from tailwise.data.words import words
from tailwise.errors import TailwiseError
from tailwise.utils.csr import Csr


class Vocabulary:
    """The words of a model's training rows. It counts them in new texts as the file readers do."""

    def __init__(self, schema: Schema, width: int) -> None:
        if not schema.text or schema.feature_names is None:
            raise TailwiseError(
                "This model was not trained on raw text, so it cannot read any. Give it rows of "
                "features; or fit it on a file of texts, in Python with schema=data.schema."
            )
        if len(schema.feature_names) != width:
            raise TailwiseError(
                f"This model has {width:,} features, so they are not the counts of its schema's "
                f"{len(schema.feature_names):,} words. Give it rows of features."
            )
        self._rule, self._width = schema.word_rule, width
        self._columns = {word: at for at, word in enumerate(schema.feature_names)}

    def counts(self, texts: Sequence[str]) -> Csr:
        """Return the word counts of the texts, of shape (n_texts, n_words)."""
        indptr, indices, data = [0], list[int](), list[int]()
        for text in texts:
            counts: dict[int, int] = {}
            for column in map(self._columns.get, words(text, self._rule)):
                if column is not None:
                    counts[column] = counts.get(column, 0) + 1
            indices += (columns := sorted(counts))
            data += map(counts.__getitem__, columns)
            indptr.append(len(indices))
        return Csr.from_arrays(indptr, indices, data, self._width)


def as_texts(texts: Any) -> list[str]:
    """Check a user's string or strings, and return them as a list without surrounding space."""
    if isinstance(texts, str):
        return [texts.strip()]
    # Iterating over a data frame or a dict would give its keys, and over bytes their numbers.
    has_titles = hasattr(texts, "keys") and getattr(texts, "ndim", 2) != 1
    if has_titles or isinstance(texts, bytes | set | frozenset) or not isinstance(texts, Iterable):
        raise TailwiseError(f"Give a string or a list of strings, not {type(texts).__name__}.")
    listed = list(texts)
    for at, text in enumerate(listed):
        if not isinstance(text, str):
            raise TailwiseError(f"Text {at} must be a string, not {type(text).__name__}.")
    return [text.strip() for text in listed]


def holds_text(X: Any) -> bool:
    """Whether `X` is a string, or a list, array or column of them, and so no matrix."""
    if isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and not sparse.issparse(X)):
        return any(isinstance(each, str) for each in X)
    return isinstance(X, str)
