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
    """Yield a digest of each row's features, or None for a row without any."""
    ids, values = np.asarray(X.indices), np.asarray(X.data)
    for start, end in pairwise(X.indptr.tolist()):
        yield _digest(ids[start:end].tobytes() + values[start:end].tobytes())


def row_hashes(X: sparse.csr_array) -> np.ndarray:
    """Hash each row's features to 64 bits. A row without features gives 0."""
    return _first_64_bits(feature_keys(X))


def text_hashes(texts: Iterable[str]) -> np.ndarray:
    """Hash each text to 64 bits, ignoring case, spaces and ASCII punctuation. Empty gives 0."""
    bare = (x.casefold().encode(errors="ignore").translate(None, _ASCII_SIGNS) for x in texts)
    return _first_64_bits(map(_digest, bare))


def _first_64_bits(keys: Iterable[bytes | None]) -> np.ndarray:
    return np.frombuffer(b"".join((key or bytes(8))[:8] for key in keys), "<u8")


def text_key(text: str) -> bytes | None:
    """Return a digest that texts share if they differ only in case, digits or punctuation.

    English names of months are ignored too, since a form letter comes again with another date.
    Digits do count in a text that consists of codes, such as `A01 B17` or `404`. A text without a
    letter or a digit gives None.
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
