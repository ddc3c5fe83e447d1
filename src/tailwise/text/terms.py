"""The terms by which rows and names are matched: folded words, and runs of four letters."""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from scipy import sparse

from tailwise.data.words import without_markup, words

GRAM = 4
#: A row's *lead* is this many of its first words, which are often its title.
LEAD = 12
#: A text's first words are sought in so many characters.
_START = 1024
_ACCENTS = re.compile("[\u0300-\u036f]")
#: Unless a text has markup, a word such as C++ or a character beyond printable ASCII, its words are
#: its runs of letters and digits by every word rule.
_NOT_PLAIN = re.compile(r"[^ -~]|[<&+#]")
_PLAIN_FOLDING = bytes(
    ord(each.lower()) if each.isalnum() or each in "+#\n" else ord(" ")
    for each in map(chr, range(128))
) + bytes(range(128, 256))


def folded_words(text: str, rule: int) -> list[str]:
    """The words of a text by a schema's `word_rule`, without accents and parted at underscores."""
    if rule < 3:
        return text.translate(_EARLIER_FOLDING).split()
    found = words(text, rule)
    if (spaced := " ".join(found)).isascii() and "_" not in spaced:
        return found
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", spaced))
    return unicodedata.normalize("NFC", plain).replace("_", " ").split()


def folded_lines(texts: Iterable[str], rule: int) -> str:
    """A line for each text with its `folded_words`, which one or more spaces part."""
    is_special = _NOT_PLAIN.search
    lines = [" ".join(folded_words(text, rule)) if is_special(text) else text for text in texts]
    return "\n".join([*lines, ""]).encode().translate(_PLAIN_FOLDING).decode()


def first_words(texts: Iterable[str], rule: int, count: int) -> Iterator[list[str]]:
    """The first `folded_words` of each text. Only its start is read, however long it is."""
    starts = folded_lines([without_markup(text)[:_START] for text in texts], rule)
    return (line.split(maxsplit=count)[:count] for line in starts.split("\n")[:-1])


class _EarlierFolding(dict[int, str]):
    """For `str.translate`: how models with the word rules 1 and 2 match names."""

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


def grams(word: str) -> list[str]:
    """Runs of four letters, with a space for each end of the word. They match inside compounds."""
    padded = f" {word} "
    return [padded[at : at + GRAM] for at in range(max(1, len(padded) - GRAM + 1))]


def numbered(lists: Iterable[Iterable[str]]) -> tuple[sparse.csr_array, dict[str, int]]:
    """How often each list has each term, and the terms' columns, in order of first appearance."""
    columns: dict[str, int] = {}
    ids = ([columns.setdefault(term, len(columns)) for term in terms] for terms in lists)
    return _counted(*_joined(ids), len(columns)), columns


def counted(lists: Iterable[Iterable[str]], columns: Mapping[str, int]) -> sparse.csr_array:
    """How often each list has each of the terms in `columns`."""
    ids = ([at for at in map(columns.get, terms) if at is not None] for terms in lists)
    return _counted(*_joined(ids), len(columns))


def present(counts: sparse.csr_array) -> sparse.csr_array:
    """Ones in place of the counts."""
    ones = np.ones(counts.nnz, np.float32)
    return sparse.csr_array((ones, counts.indices, counts.indptr), counts.shape)


def as_lines(terms: Iterable[str]) -> np.ndarray:
    """The terms as bytes, for a model file."""
    return np.frombuffer("\n".join([*terms, ""]).encode(), np.uint8)


def from_lines(lines: np.ndarray) -> list[str]:
    """Raises ValueError unless `as_lines` could have given these."""
    *terms, rest = lines.tobytes().decode().split("\n")
    if lines.dtype != np.uint8 or lines.ndim != 1 or rest:
        raise ValueError("its terms are not lines of text")
    return terms


def _joined(lists: Iterable[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    ids, starts = array("i"), array("i", [0])
    for each in lists:
        ids.extend(each)
        starts.append(len(ids))
    return np.array(ids, np.int32), np.array(starts, np.int32)


def _counted(ids: np.ndarray, starts: np.ndarray, width: int) -> sparse.csr_array:
    shape = len(starts) - 1, width
    matrix = sparse.csr_array((np.ones(len(ids), np.float32), ids, starts), shape)
    matrix.sum_duplicates()
    return matrix
