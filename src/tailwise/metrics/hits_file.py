"""Write and read the per-row hits that paired tests need. Each split has one such file."""

from __future__ import annotations

import functools
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.metrics.rowwise import RowHits
from tailwise.utils.files import PathLike
from tailwise.utils.store import Store, StoreWriter, write_store


class HitsKey(NamedTuple):
    """Identifies one ranking in the file: the fit that made it, and its label set."""

    method: str
    variant: str
    seed: int
    labels: str
    tail_fraction: float


class HitsWriter:
    """Adds the hits of rankings to a file. `write_hits` creates one."""

    def __init__(self, store: StoreWriter, keys: list[HitsKey]) -> None:
        self._store, self._keys = store, keys

    def add(self, key: HitsKey, hits: RowHits) -> None:
        if _truth_group(key) not in self._store.groups:
            truth = {"best": _packed(hits.best), "true_counts": hits.true_counts}
            self._store.add(_truth_group(key), truth)
        own = {"gains": _packed(hits.gains), "suggested": hits.suggested}
        self._store.add(str(len(self._keys)), own)
        self._keys.append(key)


@contextmanager
def write_hits(
    path: PathLike, train_rows: int, test_rows: int, digests: np.ndarray | None = None
) -> Iterator[HitsWriter]:
    """Open a file of hits for writing. `digests` are the `row_digests` of the test rows."""
    keys: list[HitsKey] = []
    meta = {"keys": keys, "train_rows": train_rows, "test_rows": test_rows}
    with write_store(path, "hits", meta) as store:
        if digests is not None:
            store.add("rows", {"digests": digests})
        yield HitsWriter(store, keys)


def join_hits(parts: Sequence[PathLike], joined: PathLike) -> None:
    """Merge several files of hits on the same split into one."""
    first, *_ = files = list(map(HitsFile, parts))
    with write_hits(joined, first.train_rows, first.test_rows, first.digests) as writer:
        owners = {key: file for file in files for key in file.keys}
        for key in sorted(owners):
            writer.add(key, owners[key].read(key))


def row_digests(rows: Rows) -> np.ndarray:
    """Return a hash of each row, by which the same row can be found in another run.

    It is made from the row's id, or else its text, or else its features. Identical rows get
    different hashes, according to their order.
    """
    if names := rows.ids or rows.texts:
        contents = (name.encode(errors="backslashreplace") for name in names)
    else:
        X = rows.X
        contents = (X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr))
    digests, seen = np.empty(len(rows), np.uint64), Counter[int]()
    for row, content in enumerate(contents):
        digest = int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())
        digests[row] = digest ^ seen[digest]
        seen[digest] += 1
    return digests


class HitsFile:
    """A file of hits opened for reading."""

    def __init__(self, path: PathLike) -> None:
        self._store = Store(path, "hits")
        self._group = functools.cache(self._store.read)
        with self._store.reporting_damage():
            meta = self._store.meta
            self.train_rows, self.test_rows = int(meta["train_rows"]), int(meta["test_rows"])
            self.keys = {HitsKey(*key): str(place) for place, key in enumerate(meta["keys"])}

    @property
    def digests(self) -> np.ndarray | None:
        """The `row_digests` of the test rows, or None if the file does not hold them."""
        return self._group("rows")["digests"] if "rows" in self._store.groups else None

    def read(self, key: HitsKey) -> RowHits:
        truth, own = self._group(_truth_group(key)), self._group(self.keys[key])
        gains, best = own["gains"].toarray(), truth["best"].toarray()
        return RowHits(gains, best, truth["true_counts"], own.get("suggested"))


def _truth_group(key: HitsKey) -> str:
    return f"{key.labels}-{key.tail_fraction}"


def _packed(gains: np.ndarray) -> sparse.csc_array:
    return sparse.csc_array(gains)  # Column-major is smaller, since most rows have no hit.
