"""Find the rows that are copies of each other, so that a split can keep them on one side."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

_ASCII_NON_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
_ASCII_SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_WORD_OF_LETTERS = re.compile(r"(?<![^\W_])[^\W\d_]+(?![^\W_])")
_WORD = re.compile(r"[^\W_]+")
_MONTHS = "january february march april may june july august september october november december"


def feature_keys(X: sparse.csr_array) -> Iterator[bytes | None]:
    """A digest of each row's features, or None if it has none."""
    ids, values = np.asarray(X.indices), np.asarray(X.data)
    for start, end in pairwise(X.indptr.tolist()):
        yield _digest(ids[start:end].tobytes() + values[start:end].tobytes())


def row_hashes(X: sparse.csr_array) -> np.ndarray:
    """A number for each row's features, and 0 for a row without any."""
    return _first_64_bits(feature_keys(X))


def text_hashes(texts: Iterable[str]) -> np.ndarray:
    """A number for each text, whatever its case, spaces and ASCII punctuation; 0 if that is all."""
    bare = (x.casefold().encode(errors="ignore").translate(None, _ASCII_SIGNS) for x in texts)
    return _first_64_bits(map(_digest, bare))


def _first_64_bits(keys: Iterable[bytes | None]) -> np.ndarray:
    return np.frombuffer(b"".join((key or bytes(8))[:8] for key in keys), "<u8")


def text_key(text: str) -> bytes | None:
    """A digest that texts share if they differ only in letter case, digits or punctuation.

    English names of months do not count either, since a form letter comes again with another date.
    A text that is all codes, such as `A01 B17` or `404`, says nothing without its digits, so there
    they count. A text without a letter or a digit has no key.
    """
    text = unicodedata.normalize("NFKC", text).casefold()
    if not _WORD_OF_LETTERS.search(text):
        codes = _WORD.findall(text)
        if len(codes) != 1 or codes[0].isdigit():
            return _digest(" ".join(codes).encode())
    letters = text.encode(errors="ignore").translate(None, _ASCII_NON_LETTERS).decode()
    for character in set(_NON_ASCII.findall(letters)):
        if unicodedata.category(character)[0] not in "LM":
            letters = letters.replace(character, "")
    undated = letters
    for month in _MONTHS.split():
        undated = undated.replace(month, "")
    return _digest((undated or letters).encode())


def _digest(content: bytes) -> bytes | None:
    return hashlib.blake2b(content, digest_size=16).digest() if content else None
