"""Model and shard files. A shard file is a model file that holds only some of the parts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tailwise._files import PathLike
from tailwise._store import Group, Store, write_store
from tailwise.errors import file_error

_COMMON = "common"


@dataclass(frozen=True)
class Header:
    """What all parts of a model have in common."""

    #: The method's name, its settings, and the number of parts in each stage.
    meta: dict[str, Any]
    #: The label counts, feature weighting and schema of the training rows.
    common: Group


class StoredParts(Sequence[Group]):
    """One stage's parts, each read from disk when asked for and not kept."""

    def __init__(self, stores: Sequence[Store], stage: str, count: int) -> None:
        owners = {name: store for store in stores for name in store.groups}
        self.places = []
        for index in range(count):
            name = f"{stage}/{index}"
            if name not in owners:
                raise file_error(stores[-1].path, f"part {index} of stage {stage!r} is missing.")
            self.places.append((owners[name], name))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [store.read(name) for store, name in self.places[index]]
        store, name = self.places[index]
        return store.read(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # A copy of an estimator holds its parts in memory.


def write_parts(
    path: PathLike, kind: str, header: Header, parts: Iterable[tuple[str, int, Group]]
) -> None:
    """Write (stage, index, part) triples as they arrive."""
    with write_store(path, kind, header.meta) as store:
        store.add(_COMMON, header.common)
        for stage, index, part in parts:
            store.add(f"{stage}/{index}", part)


def read_parts(paths: Sequence[PathLike], kind: str) -> tuple[Header, dict[str, StoredParts]]:
    """Open a model, or all shards of its first stages, with the latest stage's shards last."""
    stores = [Store(path, kind) for path in paths]
    last = stores[-1]
    with last.reporting_damage():
        counts = last.meta["stages"]
        parts = {stage: StoredParts(stores, stage, counts[stage]) for stage in counts}
        return Header(last.meta, last.read(_COMMON)), parts


def each_part(parts: dict[str, Sequence[Group]]) -> Iterator[tuple[str, int, Group]]:
    for stage, of_stage in parts.items():
        for index, part in enumerate(of_stage):
            yield stage, index, part


def merge_shards(
    shards: Sequence[PathLike], model: PathLike, settings: dict[str, Any] | None = None
) -> None:
    """Join the shards of every stage into a model, one part in memory at a time.

    `settings` are those that the model should carry though they had no bearing on its parts.
    """
    header, parts = read_parts(shards, "shard")
    header.meta["settings"] |= settings or {}
    with write_store(model, "model", header.meta) as store:
        store.add(_COMMON, header.common)
        for of_stage in parts.values():
            for shard, name in of_stage.places:
                store.copy(shard, name)
