"""Write the parts of a model to shard files, and merge the shards into a model file.

A file's `meta` has the method's name, its settings and the number of parts in each stage. Its
groups are `common`, which holds the `Columns`, and `stage/index` for each part. This module imports
neither SciPy nor Numba, because importing them would take longer than merging does.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tailwise.errors import DamagedFile
from tailwise.utils.files import PathLike
from tailwise.utils.store import Group, Store, write_store

if TYPE_CHECKING:
    from tailwise.base.method import Method

COMMON = "common"
_Place = tuple[Store, str]


class StoredParts(Sequence[Group]):
    """One stage's parts, each read from disk when asked for."""

    def __init__(self, places: list[_Place]) -> None:
        self._places = places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return StoredParts(self._places[index])
        store, name = self._places[index]
        return store.read(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # A copy of an estimator holds its parts in memory.


def meta_of(method: Method) -> dict[str, Any]:
    settings = method.get_params() | {"n_jobs": 1, "verbose": False}
    stages = {name: len(parts) for name, parts in method.parts_.items()}
    return {"method": method.name, "settings": settings, "stages": stages}


def write_shard(
    path: PathLike, method: Method, stage: str, count: int, parts: Iterable[tuple[int, Group]]
) -> None:
    """Write some of a stage's `count` parts, with their indices, as they arrive."""
    meta = meta_of(method)
    meta["stages"][stage] = count
    with write_store(path, "shard", meta) as store:
        store.add(COMMON, method.columns_.group())
        for index, part in parts:
            store.add(f"{stage}/{index}", part)


def open_shards(shards: Sequence[PathLike]) -> list[Store]:
    return [Store(path, "shard") for path in shards]


def merge_shards(
    shards: Sequence[PathLike],
    model: PathLike,
    settings: dict[str, Any] | None = None,
    extras: Mapping[str, Group] | None = None,
) -> None:
    """Merge the shards of every stage into a model file, without holding a part in memory.

    The last stage's shards must come last. `settings` are recorded in the model although they did
    not affect its parts, and `extras` are further groups to store.
    """
    stores = open_shards(shards)
    places, meta = places_of_parts(stores), stores[-1].meta
    meta["settings"] |= settings or {}
    with write_store(model, "model", meta) as merged:
        merged.copy(stores[-1], COMMON)
        for of_stage in places.values():
            for shard, name in of_stage:
                merged.copy(shard, name)
        for name, group in (extras or {}).items():
            merged.add(name, group)


def places_of_parts(stores: Sequence[Store]) -> dict[str, list[_Place]]:
    """Return the store and the group of each part, for the stages that the last store lists."""
    owners = {name: store for store in stores for name in store.groups}

    def place(stage: str, index: int) -> _Place:
        if (name := f"{stage}/{index}") not in owners:
            raise DamagedFile(stores[-1].path, f"part {index} of stage {stage!r} is missing.")
        return owners[name], name

    with stores[-1].reporting_damage():
        counts = stores[-1].meta["stages"].items()
        return {stage: [place(stage, index) for index in range(count)] for stage, count in counts}
