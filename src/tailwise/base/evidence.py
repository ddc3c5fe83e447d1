"""Decide whether a row has any evidence, which means a known word that is not a stop word.

A method ranks labels for every row. If it knows none of a row's words, that ranking reflects only
how common the labels are, or noise, so the row gets no suggestion.

A model knows the words of its training rows. If it matches rows with label text, it also knows the
words of that text, and with character n-grams their other forms too, such as plurals. With an
encoder, it takes any word as known. `tailwise.text.stop_words` defines the stop words.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import pairwise

from tailwise.base.columns import Batch
from tailwise.base.method import Method
from tailwise.text.stop_words import FUNCTION_WORDS
from tailwise.text.terms import folded_words

#: Two words count as forms of each other if they share this many consecutive characters. The start
#: and the end of a word count as one character each.
_SHARED_CHARACTERS = 6


def has_evidence(method: Method, batch: Batch) -> list[bool]:
    """Return whether each row has a feature that is not a stop word, or a word of label text."""
    X, texts = batch
    return [
        _row_has_evidence(method, X.indices[start:end].tolist(), texts[row] if texts else None)
        for row, (start, end) in enumerate(pairwise(X.indptr.tolist()))
    ]


def _row_has_evidence(method: Method, features: Iterable[int], text: str | None) -> bool:
    if not method.columns_.stop_set.issuperset(features):
        return True
    if not (method.reads_text and text):
        return False
    return method.cached("label words", partial(_LabelWords, method)).match(text)


class _LabelWords:
    """The words of the labels' names and descriptions, without the stop words."""

    def __init__(self, method: Method) -> None:
        columns = method.columns_
        learnt = columns.schema.feature_names or ()
        self._words_of = partial(folded_words, rule=columns.schema.word_rule)
        self._stop_words = FUNCTION_WORDS.union(
            *(self._words_of(learnt[column]) for column in columns.stop_set)
        )
        self._names = {" ".join(self._words_of(name)) for name in columns.texts.names} - {""}
        self._words = set(self._words_of(" ".join(columns.texts.sentences))) - self._stop_words
        self._ngrams = {ngram for word in self._words for ngram in _ngrams(word)}
        best = method.with_best_params()
        self._has_encoder, self._terms = bool(best.encoder_name()), best.name_terms()

    def match(self, text: str) -> bool:
        """Return whether the text has a word that the model can match with a label.

        A text that is exactly a label's name matches even if it is a stop word, as "IT" is.
        """
        words = self._words_of(text)
        if not (self._has_encoder or self._terms):
            return False
        return " ".join(words) in self._names or any(
            self._has_encoder or self._has_form_of(word) for word in set(words) - self._stop_words
        )

    def _has_form_of(self, word: str) -> bool:
        if self._terms == "words":
            return word in self._words
        forms = word, word.removesuffix("s"), f"{word}s"
        return not (self._words.isdisjoint(forms) and self._ngrams.isdisjoint(_ngrams(word)))


def _ngrams(word: str) -> list[str]:
    padded, size = f" {word} ", _SHARED_CHARACTERS
    return [padded[at : at + size] for at in range(len(padded) - size + 1)]
