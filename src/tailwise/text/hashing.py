"""Find the words, stems, word pairs and character n-grams of many texts in a vocabulary.

No term becomes a Python string, which makes this several times as fast as a dict. A term is known
only by its 64-bit hash. Among a million terms, the chance of any collision is 3 in 100 million.
Models store these hashes, so the hash function must not change.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.utils.kernels import inlined, lean_kernel
from tailwise.utils.lanes import prefetch

#: The kinds of terms. The first three can be combined with `|`. `LINE` takes a line as one term.
WORD, STEM, WORD_PAIR, NGRAM, LINE = 1, 2, 4, 8, 16
#: A word's stem is this many of its first characters.
STEM_LENGTH = 5
#: The length of an n-gram, which may include the space before or after its word.
NGRAM_LENGTH = 4

_SPACE, _NEWLINE = ord(" "), ord("\n")


class Hashes(NamedTuple):
    """The terms of some lines, in order. Those of line i start at `indptr[i]`."""

    indptr: np.ndarray
    hashes: np.ndarray
    #: The position of each term's word in its line, from 1.
    positions: np.ndarray


class TermCounts(NamedTuple):
    """A CSR matrix of how often each line has each known term, in order of first appearance."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    #: For each entry, the position of the first word with the term, from 1.
    positions: np.ndarray

    @classmethod
    def empty(cls, n_lines: int, n_entries: int) -> TermCounts:
        indices, positions = np.empty(n_entries, np.uint32), np.empty(n_entries, np.uint32)
        return cls(np.zeros(n_lines + 1, np.uint32), indices, np.empty(n_entries, "f4"), positions)


class Lines:
    """Lines of words that are separated by spaces. Each line ends in a newline."""

    def __init__(self, text: str) -> None:
        self._codes = np.frombuffer(f" {text}".encode(f"utf-32-{sys.byteorder[0]}e"), np.uint32)
        self._n_lines = text.count("\n")

    @classmethod
    def of_words(cls, lists: Iterable[Iterable[str]]) -> Lines:
        return cls("".join(" ".join(words) + "\n" for words in lists))

    def hashes(self, kind: int) -> Hashes:
        """Return the hashes of all terms of this kind, with repeats."""
        capacity, indptr = (
            len(self._codes) * kind.bit_count(),
            np.zeros(self._n_lines + 1, np.uint32),
        )
        hashes, positions = np.empty(capacity, np.uint64), np.empty(capacity, np.uint32)
        _hash_terms(self._codes, kind, indptr, hashes, positions)
        return Hashes(indptr, hashes[: indptr[-1]], positions[: indptr[-1]])


class TermTable:
    """A hash table with open addressing. A term's id is its position among the given hashes."""

    def __init__(self, hashes: np.ndarray) -> None:
        self.n_terms = len(hashes)
        #: Each slot has a hash, and its id plus 1, or zeros if it is empty.
        self._slots = np.zeros((1 << (2 * len(hashes)).bit_length(), 2), np.uint64)
        _insert(self._slots, hashes)

    @classmethod
    def of_distinct(cls, terms: Hashes) -> TermTable:
        """Make a table of the distinct terms, in the order of their hashes."""
        hashes = np.sort(terms.hashes)
        return cls(np.concatenate([hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]]]))

    def count(self, terms: Hashes, out: TermCounts | None = None) -> TermCounts:
        """Count the known terms of each line. If `out` is given, it must have room for them."""
        out = out or TermCounts.empty(len(terms.indptr) - 1, len(terms.hashes))
        _count(self._slots, terms, np.empty(self.n_terms, np.uint32), out)
        return out

    def present(self, terms: Hashes) -> sparse.csr_array:
        """Return which line has which term, as a matrix of ones with ascending indices."""
        indptr, indices, _, _ = self.count(terms)
        indptr, indices = indptr.astype(np.int32), indices[: indptr[-1]].astype(np.int32)
        shape = len(indptr) - 1, self.n_terms
        matrix = sparse.csr_array((np.ones(len(indices), np.float32), indices, indptr), shape)
        matrix.sort_indices()
        return matrix


@lean_kernel
def _hash_terms(
    codes: np.ndarray, kind: int, indptr: np.ndarray, hashes: np.ndarray, positions: np.ndarray
) -> None:
    n_terms = n_lines = position = 0
    start, previous, zero = 1, np.uint64(0), np.uint64(0)
    for end in range(1, len(codes)):
        if codes[end] != _NEWLINE and (codes[end] != _SPACE or kind == LINE):
            continue
        if start < end or kind == LINE:
            first, position = n_terms, position + 1
            if kind == NGRAM:  # A short word is one n-gram.
                for at in range(start - 1, max(start, end + 2 - NGRAM_LENGTH)):
                    hashes[n_terms] = _hash(codes, at, min(at + NGRAM_LENGTH, end + 1), zero)
                    n_terms += 1
            if kind & (WORD | LINE):
                hashes[n_terms] = _hash(codes, start, end, zero)
                n_terms += 1
            if kind & STEM:
                hashes[n_terms] = _hash(codes, start, min(end, start + STEM_LENGTH), zero)
                n_terms += 1
            if kind & WORD_PAIR:
                hashes[n_terms] = _hash(codes, start - 1, end, previous)
                n_terms, previous = n_terms + (position > 1), _hash(codes, start, end, zero)
            for term in range(first, n_terms):
                positions[term] = position
        start = end + 1
        if codes[end] == _NEWLINE:
            n_lines, position = n_lines + 1, 0
            indptr[n_lines] = n_terms


@inlined
def _hash(codes: np.ndarray, start: int, end: int, bits: np.uint64) -> np.uint64:
    """Continue a hash with some code points. A newline counts as a space."""
    for at in range(np.uint64(start), np.uint64(end)):
        code = np.uint64(_SPACE if codes[at] == _NEWLINE else codes[at])
        bits = (bits + code) * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(29)
    return bits


@inlined
def _slot_of(slots: np.ndarray, bits: np.uint64) -> np.uint64:
    """Return the slot that has this hash, or else the empty one where it belongs."""
    mask = np.uint64(len(slots) - 1)
    slot = bits & mask
    while slots[slot, 1] and slots[slot, 0] != bits:
        slot = (slot + np.uint64(1)) & mask
    return slot


@lean_kernel
def _insert(slots: np.ndarray, hashes: np.ndarray) -> None:
    for at in range(len(hashes)):
        slot = _slot_of(slots, hashes[at])
        slots[slot, 0], slots[slot, 1] = hashes[at], at + 1


@lean_kernel
def _count(slots: np.ndarray, terms: Hashes, entry_of: np.ndarray, out: TermCounts) -> None:
    """`entry_of` needs no initial values, since each entry is checked against `out` before use."""
    n_entries = out.indptr[0] = 0
    for line in range(len(terms.indptr) - 1):
        first = n_entries
        for at in range(terms.indptr[line], terms.indptr[line + 1]):
            prefetch(slots, 2 * (np.int64(terms.hashes[at]) & (len(slots) - 1)))
        for at in range(terms.indptr[line], terms.indptr[line + 1]):
            term = np.int64(slots[_slot_of(slots, terms.hashes[at]), 1]) - 1
            if term < 0:
                continue
            entry = entry_of[term]
            if first <= entry < n_entries and out.indices[entry] == term:
                out.data[entry] += 1
            else:
                out.indices[n_entries], out.data[n_entries] = term, 1
                out.positions[n_entries], entry_of[term] = terms.positions[at], n_entries
                n_entries += 1
        out.indptr[line + 1] = n_entries
