"""Write and read model files.

A model file has the layout of a shard (see `shards`) with all the parts. It may also hold a
calibration and the ids of the training rows.
"""

from __future__ import annotations

import numpy as np

from tailwise.base import checks as check
from tailwise.base.calibration.model import Calibration, calibration_of
from tailwise.base.columns import Columns
from tailwise.base.fitting import attach_parts
from tailwise.base.method import Method
from tailwise.base.shards import COMMON, meta_of
from tailwise.base.upgrade import upgrade
from tailwise.data.strings import Strings
from tailwise.errors import TailwiseError, file_error
from tailwise.utils.files import PathLike
from tailwise.utils.store import Group, Store, write_store

_CALIBRATION, _ROW_IDS = "calibration", "row_ids"


def save_model(path: PathLike, method: Method) -> None:
    extras = extras_of(method)
    with write_store(path, "model", meta_of(method)) as store:
        store.add(COMMON, method.columns_.group())
        for stage, parts in method.parts_.items():
            for index, part in enumerate(parts):
                store.add(f"{stage}/{index}", part)
        for name, group in extras.items():
            store.add(name, group)


def extras_of(method: Method) -> dict[str, Group]:
    """The groups for a model's calibration and its training rows' ids, if it has those."""
    calibration, ids = calibration_of(method), vars(method).get("row_ids_")
    extras = {_CALIBRATION: calibration.group()} if calibration else {}
    return extras | ({_ROW_IDS: vars(ids)} if ids else {})


def read_model(store: Store, method: Method) -> None:
    """Load a stored model into `method`, which is a new instance of the right class.

    The parts are validated now, and then stay on disk until they are needed.
    """
    with store.reporting_damage():
        common = store.read(COMMON)
        calibration = store.read(_CALIBRATION) if _CALIBRATION in store.groups else None
        upgrade(store.meta, common, calibration)
        settings, columns = dict(store.meta["settings"]), Columns.from_group(common)
    try:
        method.set_params(**settings).check_settings()
    except TailwiseError as error:
        raise cannot_open(store, error) from None
    method.begin(columns)
    attach_parts(method, [store], whole=True)
    with store.reporting_damage():
        if calibration is not None:
            vars(method)["calibration_"] = Calibration.from_group(calibration)
        if _ROW_IDS in store.groups:
            vars(method)["row_ids_"] = _checked_ids(store.read(_ROW_IDS))


def cannot_open(store: Store, error: TailwiseError) -> TailwiseError:
    return file_error(store.path, f"this tailwise cannot open the model. {error}")


def _checked_ids(group: Group) -> Strings:
    utf8 = check.values(group, "utf8", None, dtype=np.uint8)
    spans = check.ids(group, "spans", None, 2, below=len(utf8) + 1)
    # Each id must be whole characters: valid as one text, and cut only where a character starts.
    utf8.tobytes().decode()
    check.require(np.all(np.append(utf8, 0)[spans] >> 6 != 2), "a row's id is cut")
    return Strings(utf8, spans)
