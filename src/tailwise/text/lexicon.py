"""How common each word, and each run of letters, is in a collection of texts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from tailwise.text.terms import as_lines, folded_lines, from_lines, grams
from tailwise.utils.store import Group


@dataclass(frozen=True)
class Lexicon:
    n_texts: int
    #: The number of texts with each word.
    words: Mapping[str, int]
    #: For each run of letters, the sum of that number over the words that have it.
    grams: Mapping[str, int]
    #: The word rule that made the words. It is stored in the model's schema.
    rule: int

    @classmethod
    def of(cls, texts: Iterable[str], rule: int) -> Lexicon:
        return cls.of_lines(folded_lines(texts, rule), rule)

    @classmethod
    def of_lines(cls, lines: str, rule: int) -> Lexicon:
        """From what `folded_lines` gave."""
        words: Counter[str] = Counter()
        for line in lines.split("\n"):
            words.update(set(line.split()))
        runs: Counter[str] = Counter()
        for word, count in words.items():
            for gram in set(grams(word)):
                runs[gram] += count
        return cls(lines.count("\n"), words, runs, rule)

    def frequency(self, terms: Iterable[str], *, letters: bool = False) -> np.ndarray:
        table = self.grams if letters else self.words
        return np.minimum([table.get(term, 0) for term in terms], self.n_texts).astype(np.float32)

    def idf(self, frequency: np.ndarray) -> np.ndarray:
        """BM25's inverse document frequency, in the form that is always positive."""
        return np.log((self.n_texts + 1) / (frequency + 0.5), dtype=np.float32)

    def group(self) -> Group:
        group: Group = {"n_texts": self.n_texts}
        for kind, table in (("words", self.words), ("grams", self.grams)):
            terms = sorted(table)
            group[kind] = as_lines(terms)
            group[f"{kind}_counts"] = np.array([table[term] for term in terms], np.int64)
        return group

    @classmethod
    def from_group(cls, group: Group, rule: int) -> Lexicon:
        """Raises ValueError if the group holds no lexicon."""

        def table(kind: str) -> dict[str, int]:
            terms, counts = from_lines(group[kind]), group[f"{kind}_counts"]
            if counts.dtype != np.int64 or counts.shape != (len(terms),) or np.any(counts < 1):
                raise ValueError(f"the counts do not fit its {kind}")
            return dict(zip(terms, counts.tolist(), strict=True))

        if type(group["n_texts"]) is not int or not 0 < group["n_texts"] < 2**31:
            raise ValueError("n_texts is not a count")
        return cls(group["n_texts"], table("words"), table("grams"), rule)
