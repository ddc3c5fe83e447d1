"""One small file for what the report needs of a data set's rows and labels.

Few gains are distinct, and methods tend to hit the same labels. So each gain becomes its place
among the distinct ones, all entrants stand side by side in each test row, and xz does the rest.
Nothing is rounded: unpacking gives the files of hits back, less the digests of the test rows.
"""

from __future__ import annotations

import itertools
import lzma
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tailwise.metrics.hits_file import HitsFile, HitsKey, write_hits
from tailwise.metrics.rowwise import RowHits
from tailwise.utils.store import Group, Store, write_store


def pack(hits: Iterable[Path], label_counts: str, path: Path) -> None:
    files = {each.stem: HitsFile(each) for each in sorted(hits)}
    splits = {name: [x.train_rows, x.test_rows, list(x.keys)] for name, x in files.items()}
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch, "plain")
        with write_store(plain, "hits", {"splits": splits, "label_counts": label_counts}) as store:
            for split, file in files.items():
                for name, keys in _by_label_set(file.keys).items():
                    store.add(f"{split}/{name}", _coded([file.read(key) for key in keys]))
        path.write_bytes(lzma.compress(plain.read_bytes()))


def unpack(path: Path, hits: Path) -> str:
    """Write each split's file into the folder `hits`, and return the label counts."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "plain").write_bytes(lzma.decompress(path.read_bytes()))
        store = Store(Path(scratch, "plain"), "hits")
    for split, (train_rows, test_rows, listed) in store.meta["splits"].items():
        keys = list(itertools.starmap(HitsKey, listed))
        found: dict[HitsKey, RowHits] = {}
        for name, within in _by_label_set(keys).items():
            found.update(zip(within, _decoded(store.read(f"{split}/{name}")), strict=True))
        with write_hits(hits / f"{split}.hits", train_rows, test_rows) as writer:
            for key in keys:
                writer.add(key, found[key])
    return str(store.meta["label_counts"])


def _by_label_set(keys: Iterable[HitsKey]) -> dict[str, list[HitsKey]]:
    groups: dict[str, list[HitsKey]] = {}
    for key in keys:
        groups.setdefault(f"{key.labels}-{key.tail_fraction}", []).append(key)
    return groups


def _coded(hits: list[RowHits]) -> Group:
    blocks = [hits[0].best, *(each.gains for each in hits)]
    gains = np.hstack(blocks)
    values = np.unique(gains)
    return {
        "values": values,
        "codes": np.searchsorted(values, gains).astype(np.min_scalar_type(len(values))),
        "widths": [block.shape[1] for block in blocks],
        "true_counts": hits[0].true_counts,
    } | {f"suggested{at}": each.suggested for at, each in enumerate(hits)}


def _decoded(group: Group) -> list[RowHits]:
    best, *others = np.hsplit(group["values"][group["codes"]], np.cumsum(group["widths"])[:-1])
    return [
        RowHits(gains, best, group["true_counts"], group.get(f"suggested{at}"))
        for at, gains in enumerate(others)
    ]
