"""Ratings with a bias-controlled part: Coat, Yahoo! R3, and a simulation of Yahoo! R3's shape."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from tailwise.data.formats.source import read_text
from tailwise.errors import TailwiseError, file_error
from tailwise.utils.files import PathLike
from tailwise.utils.store import Store, write_store

#: The lowest rating, of 1 to 5, that makes an item relevant to a user.
LIKED = 4

_LARGEST_ID = 10_000_000
_SEPARATOR = re.compile(r"\s*,\s*|\s+")


@dataclass(frozen=True)
class Ratings:
    """Two users × items matrices of ratings from 1 to 5."""

    #: Ratings of the items that users chose to rate, and of items drawn at random for them.
    chosen: sparse.csr_array
    random: sparse.csr_array
    #: Known only in a simulation: all that each user likes, and each item's chance of being
    #: rated by a user who likes it.
    relevant: sparse.csr_array | None = None
    propensities: np.ndarray | None = None

    @property
    def controlled_users(self) -> np.ndarray:
        """The users who rated random items."""
        return np.flatnonzero(np.diff(self.random.indptr))

    @property
    def controlled_propensity(self) -> float:
        """The chance that such a user was asked about any one item."""
        return float(self.random.nnz / (len(self.controlled_users) * self.random.shape[1]))

    def save(self, path: PathLike) -> None:
        with write_store(path, "ratings", {}) as store:
            store.add("ratings", vars(self))

    @classmethod
    def load(cls, path: PathLike) -> Ratings:
        store = Store(path, "ratings")
        with store.reporting_damage():
            return cls(**store.read("ratings"))


def read_coat(train: PathLike, test: PathLike) -> Ratings:
    """Read Coat's two matrices: a line per user, a column per item, and 0 for no rating."""
    chosen, random = _read_matrix(train), _read_matrix(test)
    if chosen.shape != random.shape:
        raise file_error(test, f"has the shape {random.shape}, but {train} has {chosen.shape}.")
    return Ratings(chosen, random)


def read_yahoo(train: PathLike, test: PathLike) -> Ratings:
    """Read lines of user, item and rating, separated by tabs or commas.

    Ids count from 0 if either file has a 0 among its users or items, and otherwise from 1.
    """
    parts = [_read_triples(train), _read_triples(test)]
    ids = np.concatenate(parts)[:, :2]
    base = min(1, ids.min())
    shape = tuple(ids.max(axis=0) + 1 - base)
    chosen, random = (
        sparse.csr_array((ratings.astype(np.float32), (users - base, items - base)), shape)
        for users, items, ratings in (part.T for part in parts)
    )
    return Ratings(chosen, random)


def simulate_ratings(users: int = 15_400, items: int = 1000, seed: int = 0) -> Ratings:
    """Synthetic ratings with known propensities, by default with Yahoo! R3's shape and rates.

    Users like 8.8% of the items, by latent tastes, and rate 8.1 liked items on average. An item's
    propensity is log-normal and rises with its appeal, so it follows none of the fitted curves.
    The first 35% of the users also rate 10 random items. Of the dislikes, only those are kept.
    """
    if users < 20 or items < 20:
        raise TailwiseError("Simulated ratings need at least 20 users and 20 items.")
    rng = np.random.default_rng(seed)

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.float32)

    appeal = normal(items)
    liking = normal(users, 5) @ normal(5, items)
    liking += 0.8 * appeal
    liking += 0.5 * normal(users, 1)
    liking += normal(users, items)
    relevant = liking > np.quantile(liking, 1 - 0.088)

    exposure = np.exp(0.5 * appeal + 0.8 * rng.standard_normal(items))
    propensities = np.minimum(exposure * 8.1 / (relevant.mean(axis=0) @ exposure), 1)
    truth = sparse.csr_array(relevant).astype(np.float32)
    chosen = truth.copy()
    chosen.data *= 5 * (rng.random(truth.nnz) < propensities[truth.indices])
    chosen.eliminate_zeros()

    asked = np.argpartition(rng.random((users * 54 // 154, items)), 10)[:, :10]
    cells = np.repeat(np.arange(len(asked)), 10), asked.ravel()
    random = sparse.csr_array((np.where(relevant[cells], 5, 1), cells), relevant.shape, np.float32)
    return Ratings(chosen, random, truth, propensities)


def _read_matrix(path: PathLike) -> sparse.csr_array:
    rows: list[list[int]] = []
    for number, values in _numbered_lines(path):
        if rows and len(values) != len(rows[0]):
            cause = f"has {len(values)} ratings, but the first line has {len(rows[0])}."
            raise file_error(path, cause, number)
        if not 0 <= min(values) <= max(values) <= 5:
            raise file_error(path, "a rating must be 1 to 5, or 0 for none.", number)
        rows.append(values)
    if not any(map(any, rows)):
        raise file_error(path, "holds no rating.")
    return sparse.csr_array(np.array(rows, np.float32))


def _read_triples(path: PathLike) -> np.ndarray:
    ratings: dict[tuple[int, int], int] = {}
    for number, values in _numbered_lines(path):
        if len(values) != 3:
            cause = f"has {len(values)} values, where a user, an item and a rating are needed."
            raise file_error(path, cause, number)
        user, item, rating = values
        if not (0 <= user <= _LARGEST_ID and 0 <= item <= _LARGEST_ID):
            raise file_error(path, f"ids must be from 0 to {_LARGEST_ID:,}.", number)
        if not 1 <= rating <= 5:
            raise file_error(path, f"a rating must be 1 to 5, not {rating}.", number)
        if (user, item) in ratings:
            raise file_error(path, f"user {user} rates item {item} a second time.", number)
        ratings[user, item] = rating
    if not ratings:
        raise file_error(path, "holds no rating.")
    return np.column_stack([np.array(list(ratings)), list(ratings.values())])


def _numbered_lines(path: PathLike) -> Iterator[tuple[int, list[int]]]:
    """Yield the line number and the whole numbers of each line that is not blank."""
    for number, line in enumerate(read_text(Path(path)).split("\n"), 1):
        if not line.strip():
            continue
        try:
            yield number, [int(field) for field in _SEPARATOR.split(line.strip())]
        except ValueError:
            raise file_error(path, f"expected whole numbers, not {line[:40]!r}.", number) from None
