"""How common each word, and each character n-gram, is in a collection of texts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from tailwise.text.terms import folded_lines, from_bytes, ngrams, to_bytes
from tailwise.utils.store import Group


@dataclass(frozen=True)
class Lexicon:
    n_texts: int
    #: The number of texts with each word.
    words: Mapping[str, int]
    #: For each n-gram, the sum of that number over the words that have it.
    ngrams: Mapping[str, int]
    #: The version of the tokenisation that made the words. It is stored in the model's schema.
    word_rule: int

    @classmethod
    def of(cls, texts: Iterable[str], word_rule: int) -> Lexicon:
        return cls.of_lines(folded_lines(texts, word_rule), word_rule)

    @classmethod
    def of_lines(cls, lines: str, word_rule: int) -> Lexicon:
        """Count the terms in a result of `folded_lines`."""
        words: Counter[str] = Counter()
        for line in lines.split("\n"):
            words.update(set(line.split()))
        by_ngram: Counter[str] = Counter()
        for word, count in words.items():
            for ngram in set(ngrams(word)):
                by_ngram[ngram] += count
        return cls(lines.count("\n"), words, by_ngram, word_rule)

    def frequency(self, terms: Iterable[str], *, of_ngrams: bool = False) -> np.ndarray:
        """Return the document frequency of each word, or an estimate of it for each n-gram."""
        table = self.ngrams if of_ngrams else self.words
        return np.minimum([table.get(term, 0) for term in terms], self.n_texts).astype(np.float32)

    def idf(self, frequency: np.ndarray) -> np.ndarray:
        """BM25's inverse document frequency, in the form that is always positive."""
        return np.log((self.n_texts + 1) / (frequency + 0.5), dtype=np.float32)

    def group(self) -> Group:
        """Return the arrays that a model file stores."""
        group: Group = {"n_texts": self.n_texts}
        for kind, table in (("words", self.words), ("grams", self.ngrams)):
            terms = sorted(table)
            group[kind] = to_bytes(terms)
            group[f"{kind}_counts"] = np.array([table[term] for term in terms], np.int64)
        return group

    @classmethod
    def from_group(cls, group: Group, word_rule: int) -> Lexicon:
        """Undo `group`. Raises ValueError if the arrays are not those of a lexicon."""

        def table(kind: str) -> dict[str, int]:
            terms, counts = from_bytes(group[kind]), group[f"{kind}_counts"]
            if counts.dtype != np.int64 or counts.shape != (len(terms),) or np.any(counts < 1):
                raise ValueError(f"the counts do not fit its {kind}")
            return dict(zip(terms, counts.tolist(), strict=True))

        if type(group["n_texts"]) is not int or not 0 < group["n_texts"] < 2**31:
            raise ValueError("n_texts is not a count")
        return cls(group["n_texts"], table("words"), table("grams"), word_rule)
