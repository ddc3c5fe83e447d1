"""Vectors of texts from a pretrained encoder, with a cache and a check that it is unchanged."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.text import pretrained
from tailwise.text.pretrained import PLAIN, Role, Weights

#: Vectors are multiples of 1 / GRID. Their dot products are then exact in float32, whatever order
#: BLAS adds in, so a score depends on neither the batch nor the machine.
GRID = 2048
#: This text's vector is an encoder's fingerprint. Models store it, so the text must not change.
PROBE = "Rare labels, like the 17 moths of Zürich, have few examples but long names."
#: Another machine may round a number of a vector to the next point of the grid.
_TOLERANCE = 2 / GRID

#: An encoder's vectors by the `text_key` of their texts.
Known = dict[bytes, np.ndarray]


class Encoder(NamedTuple):
    """A model that reads rows as queries and labels as documents.

    None in a field means that the user did not choose it. `settled` fills those fields in, and a
    model file stores the result. If a file holds no prompts, rows and labels are read without any.
    """

    name: str
    query_prompt: str | None = None
    document_prompt: str | None = None
    revision: str | None = None

    @classmethod
    def stored_in(cls, name: str, values: Mapping[str, Any]) -> Encoder:
        return cls(name, *map(values.get, cls._fields[1:]))

    def to_store(self) -> dict[str, Any]:
        return dict(zip(self._fields[1:], self[1:], strict=True))

    def settled(self) -> Encoder:
        """Fill in the current revision, and the model's own prompts where none are given."""
        if known := _innermost().settled.get(self):
            return known
        query, document = pretrained.own_prompts(self.name)
        return Encoder(
            self.name,
            query if self.query_prompt is None else self.query_prompt,
            document if self.document_prompt is None else self.document_prompt,
            pretrained.revision_of(self.name),
        )

    @property
    def weights(self) -> Weights:
        return Weights(self.name, self.revision)

    @property
    def of_rows(self) -> Role:
        return PLAIN if self.query_prompt is None else Role("query", self.query_prompt)

    @property
    def of_labels(self) -> Role:
        return PLAIN if self.document_prompt is None else Role("document", self.document_prompt)

    def encode_rows(self, texts: Sequence[str]) -> np.ndarray:
        return encode(self.name, texts, self.of_rows, self.revision)

    def encode_labels(self, texts: Sequence[str]) -> np.ndarray:
        return encode(self.name, texts, self.of_labels, self.revision)


@dataclass(eq=False)
class _Cache:
    """The cache of one `remembering` block."""

    vectors: dict[Weights, Known]
    #: The result of `Encoder.settled` for each encoder that was asked for.
    settled: dict[Encoder, Encoder]


#: The caches of the `remembering` blocks that are open, innermost last.
_caches: list[_Cache] = []


def _innermost() -> _Cache:
    """Return the current cache. Another thread may close it, so the list is read in one step."""
    return (_caches[-1:] or [_Cache({}, {})])[0]


def on_grid(vectors: np.ndarray) -> np.ndarray:
    """Scale the rows to length 1 and round them to multiples of 1 / GRID. Zeros stay zeros."""
    lengths = np.sqrt(np.square(vectors, dtype=np.float64).sum(axis=1, keepdims=True))
    return (np.rint(vectors * (GRID / np.maximum(lengths, 1e-12))) / GRID).astype(np.float32)


def encode(
    name: str, texts: Sequence[str], role: Role = PLAIN, revision: str | None = None
) -> np.ndarray:
    """Return a vector for each text, by the model with this hub name or in this folder.

    A blank text gives zeros. The model is loaded only for texts whose vectors are not in the cache.
    """
    weights = Weights(name, revision)
    known = _innermost().vectors.setdefault(weights, {})
    keys, probe = [text_key(text, role) for text in texts], text_key(PROBE)
    new = {key: x for key, x in zip(keys, texts, strict=True) if key not in known and x.strip()}
    if new or probe not in known:
        _require_alike(name, _probed(weights), known.setdefault(probe, _probed(weights)))
    if new:
        known.update(zip(new, _embedded(weights, list(new.values()), role), strict=True))
    zeros = np.zeros_like(known[probe])
    return np.array([known.get(key, zeros) for key in keys], np.float32).reshape(-1, len(zeros))


def fingerprint(name: str, revision: str | None = None) -> np.ndarray:
    """Return a vector for a model to store, by which `require_same` notices changed weights."""
    return encode(name, [PROBE], PLAIN, revision)[0]


def require_same(name: str, stored: np.ndarray, revision: str | None = None) -> None:
    """Refuse an encoder whose name no longer means the weights that gave the `stored` vector."""
    _require_alike(name, fingerprint(name, revision), stored)


def are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two fingerprints are those of one encoder."""
    return first.shape == second.shape and bool(np.all(np.abs(first - second) <= _TOLERANCE))


def text_key(text: str, role: Role = PLAIN) -> bytes:
    full = f"{role.task}\0{role.prompt}\0{text}" if role.task else text
    return hashlib.blake2b(full.encode(errors="replace"), digest_size=16).digest()


@contextmanager
def remembering(
    vectors: Mapping[Weights, Known] | None = None,
    settled: Mapping[Encoder, Encoder] | None = None,
    *,
    afresh: bool = False,
) -> Iterator[None]:
    """Cache what `encode` computes inside this block, on any thread, starting with these vectors.

    A nested block shares the vectors of the one around it, unless it starts `afresh`. A server's
    requests must start afresh, or overlapping requests would keep each other's vectors for ever.
    """
    outer = _innermost()
    inherited = {} if afresh else outer.vectors
    cache = _Cache(inherited | dict(vectors or {}), outer.settled | dict(settled or {}))
    _caches.append(cache)
    try:
        yield
    finally:
        _caches.remove(cache)


def _embedded(weights: Weights, texts: Sequence[str], role: Role) -> np.ndarray:
    return on_grid(pretrained.embed(weights, texts, role)).astype(np.float16)  # Exact on the grid.


@functools.cache
def _probed(weights: Weights) -> np.ndarray:
    return _embedded(weights, [PROBE], PLAIN)[0]


def _require_alike(encoder: str, current: np.ndarray, stored: np.ndarray) -> None:
    if not are_alike(current, stored):
        raise TailwiseError(
            f"The encoder {encoder} gives different vectors than it did before, so its weights "
            "have changed. Restore them, or fit the model again."
        )
