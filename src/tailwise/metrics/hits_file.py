"""The file of per-row hits that paired tests read: one for each split of a data set."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise._files import PathLike
from tailwise._store import Store, StoreWriter, write_store
from tailwise.metrics.rowwise import RowHits


class HitsKey(NamedTuple):
    """Whose hits these are, and within which labels."""

    method: str
    variant: str
    seed: int
    labels: str
    tail_fraction: float


class HitsWriter:
    """Adds rankings' hits to a file; see `write_hits`."""

    def __init__(self, store: StoreWriter, keys: list[HitsKey]) -> None:
        self._store, self._keys = store, keys

    def add(self, key: HitsKey, hits: RowHits) -> None:
        if _truth_group(key) not in self._store.groups:
            truth = {"best": _packed(hits.best), "true_counts": hits.true_counts}
            self._store.add(_truth_group(key), truth)
        self._store.add(str(len(self._keys)), {"gains": _packed(hits.gains)})
        self._keys.append(key)


@contextmanager
def write_hits(path: PathLike, train_rows: int, test_rows: int) -> Iterator[HitsWriter]:
    keys: list[HitsKey] = []
    meta = {"keys": keys, "train_rows": train_rows, "test_rows": test_rows}
    with write_store(path, "hits", meta) as store:
        yield HitsWriter(store, keys)


class HitsFile:
    """A file of hits opened for reading."""

    def __init__(self, path: PathLike) -> None:
        self._store = Store(path, "hits")
        self._group = functools.cache(self._store.read)
        with self._store.reporting_damage():
            meta = self._store.meta
            self.train_rows, self.test_rows = int(meta["train_rows"]), int(meta["test_rows"])
            self.keys = {HitsKey(*key): str(place) for place, key in enumerate(meta["keys"])}

    def read(self, key: HitsKey) -> RowHits:
        truth, gains = self._group(_truth_group(key)), self._group(self.keys[key])["gains"]
        return RowHits(gains.toarray(), truth["best"].toarray(), truth["true_counts"])


def _truth_group(key: HitsKey) -> str:
    return f"{key.labels}-{key.tail_fraction}"


def _packed(gains: np.ndarray) -> sparse.csc_array:
    return sparse.csc_array(gains)  # By rank, since most rows have no hit.
