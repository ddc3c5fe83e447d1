"""The terms by which rows and label names are matched: words and character n-grams.

Words are folded, which means that letter case and accents are removed. A `rule` is a schema's
`word_rule`, the version of the tokenisation that a model was trained with.
"""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from scipy import sparse

from tailwise.data.words import without_markup, words

#: The length of a character n-gram.
GRAM = 4
#: A row's opening is this many of its first words, which are often its title.
OPENING_WORDS = 12
#: `first_words` reads only this many characters of a text.
_FIRST_CHARACTERS = 1024
_ACCENTS = re.compile("[\u0300-\u036f]")
#: Unless a text has markup, a word such as C++ or a character beyond printable ASCII, its words are
#: its runs of letters and digits in every version of the tokenisation.
_NOT_PLAIN = re.compile(r"[^ -~]|[<&+#]")
_PLAIN_FOLDING = bytes(
    ord(each.lower()) if each.isalnum() or each in "+#\n" else ord(" ")
    for each in map(chr, range(128))
) + bytes(range(128, 256))


def folded_words(text: str, rule: int) -> list[str]:
    """Return the words of a text without case or accents, and split at underscores."""
    if rule < 3:
        return text.translate(_EARLIER_FOLDING).split()
    found = words(text, rule)
    if (spaced := " ".join(found)).isascii() and "_" not in spaced:
        return found
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", spaced))
    return unicodedata.normalize("NFC", plain).replace("_", " ").split()


def folded_lines(texts: Iterable[str], rule: int) -> str:
    """Return one line for each text, with its `folded_words` separated by one or more spaces."""
    is_special = _NOT_PLAIN.search
    lines = [" ".join(folded_words(text, rule)) if is_special(text) else text for text in texts]
    return "\n".join([*lines, ""]).encode().translate(_PLAIN_FOLDING).decode()


def first_words(texts: Iterable[str], rule: int, count: int) -> Iterator[list[str]]:
    """Yield the first `count` folded words of each text, reading only the start of a long one."""
    starts = folded_lines([without_markup(text)[:_FIRST_CHARACTERS] for text in texts], rule)
    return (line.split(maxsplit=count)[:count] for line in starts.split("\n")[:-1])


class _EarlierFolding(dict[int, str]):
    """A table for `str.translate` that folds text for models with the tokenisations 1 and 2."""

    def __missing__(self, code: int) -> str:
        letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        self[code] = "".join(map(_folded, letters))
        return self[code]


def _folded(letter: str) -> str:
    kind = unicodedata.category(letter)
    if "\u0300" <= letter <= "\u036f" or kind == "Cf":  # Accents, soft hyphens and joiners.
        return ""
    if "\u4e00" <= letter <= "\u9fff":  # Han is written without spaces.
        return f" {letter} "
    return letter if kind[0] in "LMN" else " "


_EARLIER_FOLDING = _EarlierFolding()


def ngrams(word: str) -> list[str]:
    """Return a word's character 4-grams, with a space at each end. They match inside compounds."""
    padded = f" {word} "
    return [padded[at : at + GRAM] for at in range(max(1, len(padded) - GRAM + 1))]


def ngrams_of_words(words: Iterable[str]) -> list[str]:
    return [ngram for word in words for ngram in ngrams(word)]


def numbered(lists: Iterable[Iterable[str]]) -> tuple[sparse.csr_array, dict[str, int]]:
    """Count each list's terms, and return the columns too. New terms get the next free column."""
    columns: dict[str, int] = {}
    ids = ([columns.setdefault(term, len(columns)) for term in terms] for terms in lists)
    return _count_matrix(ids, columns), columns


def count_terms(lists: Iterable[Iterable[str]], columns: Mapping[str, int]) -> sparse.csr_array:
    """Count how often each list has each of the terms in `columns`."""
    ids = ([at for at in map(columns.get, terms) if at is not None] for terms in lists)
    return _count_matrix(ids, columns)


def binarised(counts: sparse.csr_array) -> sparse.csr_array:
    """Replace each count by 1."""
    ones = np.ones(counts.nnz, np.float32)
    return sparse.csr_array((ones, counts.indices, counts.indptr), counts.shape)


def to_bytes(terms: Iterable[str]) -> np.ndarray:
    """Join the terms into an array of UTF-8 lines, for a model file."""
    return np.frombuffer("\n".join([*terms, ""]).encode(), np.uint8)


def from_bytes(lines: np.ndarray) -> list[str]:
    """Undo `to_bytes`. Raises ValueError if the array is not such a result."""
    *terms, rest = lines.tobytes().decode().split("\n")
    if lines.dtype != np.uint8 or lines.ndim != 1 or rest:
        raise ValueError("its terms are not lines of text")
    return terms


def _count_matrix(lists: Iterable[list[int]], columns: Mapping[str, int]) -> sparse.csr_array:
    """`columns` may grow while the lists are read."""
    ids, starts = array("i"), array("i", [0])
    for each in lists:
        ids.extend(each)
        starts.append(len(ids))
    arrays = np.ones(len(ids), np.float32), np.array(ids, np.int32), np.array(starts, np.int32)
    matrix = sparse.csr_array(arrays, (len(starts) - 1, len(columns)))
    matrix.sum_duplicates()
    return matrix
