"""A row's text and a vocabulary of terms, in the form in which spelling.h matches them.

Python's dicts take several times as long, since each look-up waits for memory three times.
"""

from __future__ import annotations

import sys
from collections.abc import Collection
from ctypes import POINTER, Structure, c_char_p
from enum import IntEnum

import numpy as np

from tailwise.methods.pooled.kernels import kernel
from tailwise.native import LONGS, SIZE, Struct, fields
from tailwise.text.matching import LEAD, STEM
from tailwise.text.terms import GRAM, folded_words

_CODE_POINTS = f"utf-32-{sys.byteorder[0]}e"


class Kind(IntEnum):
    WORD = 0
    WORD_PAIR = 1
    WORD_START = 2
    RUN = 3


class Spelling(Structure):
    _fields_ = [("codes", c_char_p), *fields(SIZE, "size lead")]

    def take_up(self, text: str, rule: int) -> None:
        words = folded_words(text, rule)
        spaced, lead = " ".join(["", *words, ""]), words[:LEAD]
        self.codes, self.size = spaced.encode(_CODE_POINTS), len(spaced)
        self.lead = 1 + len(lead) + sum(map(len, lead))


class Dictionary(Struct):
    """Terms of one kind. A term's id is its place among them."""

    _fields_ = [*fields(SIZE, "kind letters mask"), ("slots", LONGS)]

    def __init__(self, kind: Kind, terms: Collection[str]) -> None:
        n_slots, lines = 1 << (2 * len(terms)).bit_length(), "\n".join([*terms, ""])
        letters = {Kind.WORD_START: STEM, Kind.RUN: GRAM}.get(kind, 0)
        super().__init__(kind, letters, n_slots - 1, np.full((n_slots, 2), -1, np.int64))
        _enter_terms(self, lines.encode(_CODE_POINTS), len(lines))


SPELLING = POINTER(Spelling)
_enter_terms = kernel("spelling", "enter_terms", None, POINTER(Dictionary), c_char_p, SIZE)
