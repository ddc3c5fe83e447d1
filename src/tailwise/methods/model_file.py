"""Model and shard files. A shard file is a model file that holds only some of the parts.

A file's `meta` has the method's name, its settings and the number of parts in each stage. Its
groups are `common`, which holds the `Columns`, and a `stage/index` for each part.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tailwise.errors import DamagedFile, TailwiseError, file_error
from tailwise.methods._settings import former_settings
from tailwise.methods.registry import make_method
from tailwise.methods.stages import CHOICE
from tailwise.utils.files import PathLike
from tailwise.utils.store import Group, Store, write_store

if TYPE_CHECKING:
    from tailwise.methods.contract import Method

_COMMON = "common"
_Place = tuple[Store, str]


class StoredParts(Sequence[Group]):
    """One stage's parts, each read from disk when asked for."""

    def __init__(self, places: list[_Place]) -> None:
        self._places = places
        self._kept: dict[str, Group] | None = None

    @property
    def n_bytes(self) -> int:
        return sum(store.n_bytes(name) for store, name in self._places)

    def keep(self) -> None:
        """From now on, read each part only once."""
        self._kept = self._kept or {}

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        store, name = self._places[index]
        if self._kept is None:
            return store.read(name)
        if name not in self._kept:
            self._kept[name] = store.read(name)
        return self._kept[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # A copy of an estimator holds its parts in memory.


def save_model(path: PathLike, method: Method) -> None:
    with write_store(path, "model", _meta(method)) as store:
        store.add(_COMMON, method.columns_.group())
        for stage, parts in method.parts_.items():
            for index, part in enumerate(parts):
                store.add(f"{stage}/{index}", part)


def open_model(path: PathLike) -> Method:
    """Open a saved model. Its parts are checked now, and then stay on disk until needed."""
    return model_in(Store(path, "model"))


def model_in(store: Store) -> Method:
    # This brings SciPy, whose import takes longer than merging shards does.
    from tailwise.methods._columns import Columns

    with store.reporting_damage():
        name, settings = str(store.meta["method"]), dict(store.meta["settings"])
        columns = Columns.from_group(store.read(_COMMON))
    try:
        method = make_method(name, settings)
    except TailwiseError as error:
        raise file_error(store.path, f"this tailwise cannot open the model. {error}") from None
    method.set_params(
        **{key: x for key, x in former_settings(method).items() if key not in settings}
    )
    method.begin(columns)
    _attach(method, [store], whole=True)
    return method


def write_shard(
    path: PathLike, method: Method, stage: str, count: int, parts: Iterable[tuple[int, Group]]
) -> None:
    """Write some of a stage's `count` parts, with their indices, as they arrive."""
    meta = _meta(method)
    meta["stages"][stage] = count
    with write_store(path, "shard", meta) as store:
        store.add(_COMMON, method.columns_.group())
        for index, part in parts:
            store.add(f"{stage}/{index}", part)


def read_shards(method: Method, shards: Sequence[PathLike]) -> None:
    """Give a method the parts of its first stages. The latest stage's shards come last."""
    _attach(method, [Store(path, "shard") for path in shards], whole=False)


def merge_shards(
    shards: Sequence[PathLike], model: PathLike, settings: dict[str, Any] | None = None
) -> None:
    """Join the shards of every stage into a model, without holding a part in memory.

    `settings` are those that the model should carry though they had no bearing on its parts.
    """
    stores = [Store(path, "shard") for path in shards]
    places, meta = _places(stores), stores[-1].meta
    meta["settings"] |= settings or {}
    with write_store(model, "model", meta) as merged:
        merged.copy(stores[-1], _COMMON)
        for of_stage in places.values():
            for shard, name in of_stage:
                merged.copy(shard, name)


def _meta(method: Method) -> dict[str, Any]:
    settings = method.get_params() | {"n_jobs": 1, "verbose": False}
    stages = {name: len(parts) for name, parts in method.parts_.items()}
    return {"method": method.name, "settings": settings, "stages": stages}


def _attach(method: Method, stores: Sequence[Store], *, whole: bool) -> None:
    """Check each stored stage, in order, and give its parts to the method."""
    stored = _places(stores)
    with stores[-1].reporting_damage():
        if list(stored) != list(_stage_checks(method))[: None if whole else len(stored)]:
            raise ValueError("its stages are not the method's")
    for stage, places in stored.items():
        parts = StoredParts(places)
        with (places[-1][0] if places else stores[-1]).reporting_damage():
            if check := _stage_checks(method)[stage]:  # By now with the chosen settings.
                check(parts)
        method.parts_[stage] = parts


def _stage_checks(method: Method) -> dict[str, Callable[[Sequence[Group]], object] | None]:
    own = {stage.name: stage.check for stage in method.settled().stages()}
    return {CHOICE: partial(_check_choice, method), **own} if method.listed_settings() else own


def _check_choice(method: Method, parts: Sequence[Group]) -> None:
    trials = [trial for part in parts for trial in part["trials"]]
    if not trials or not all(0 <= trial["score"] <= 1 for trial in trials):
        raise ValueError("its validation scores are missing or out of range")
    for trial in trials:
        tried: dict[str, Any] = {key: [trial["settings"][key]] for key in method.listed_settings()}
        replace(method, **tried).check_settings()


def _places(stores: Sequence[Store]) -> dict[str, list[_Place]]:
    """Where each part is, of the stages that the last store lists."""
    owners = {name: store for store in stores for name in store.groups}

    def place(stage: str, index: int) -> _Place:
        if (name := f"{stage}/{index}") not in owners:
            raise DamagedFile(stores[-1].path, f"part {index} of stage {stage!r} is missing.")
        return owners[name], name

    with stores[-1].reporting_damage():
        counts = stores[-1].meta["stages"].items()
        return {stage: [place(stage, index) for index in range(count)] for stage, count in counts}
