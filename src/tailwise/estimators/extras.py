"""What a user's model may hold beyond the method's parts. Each is an optional group of its file."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.data.strings import Strings
from tailwise.estimators.calibration.fitting import fit_calibration
from tailwise.estimators.calibration.model import Calibration, calibration_of
from tailwise.methods import _checks as check
from tailwise.methods.contract import Method
from tailwise.methods.model_file import model_in
from tailwise.utils.files import PathLike, scratch_beside
from tailwise.utils.outputs import check_output
from tailwise.utils.store import Group, Store, write_store

_CALIBRATION, _ROW_IDS = "calibration", "row_ids"
#: These methods' explanations name training rows.
_WITH_NEIGHBOURS = "knn", "pooled"


def fit_extras(method: Method, rows: Rows, *, calibrate: bool) -> None:
    """Give a model that was just fitted on `rows` its extras, in place of any earlier ones."""
    vars(method)["calibration_"] = fit_calibration(method, rows) if calibrate else None
    named = rows.ids is not None and method.name in _WITH_NEIGHBOURS
    vars(method)["row_ids_"] = Strings.of(rows.ids or ()) if named else None


def write_with_extras(path: PathLike, method: Method, write: Callable[[PathLike], None]) -> None:
    """Write a model atomically. `write` writes it without its extras."""
    check_output(path, "model")
    groups: dict[str, Group] = {}
    if calibration := calibration_of(method):
        groups[_CALIBRATION] = calibration.group()
    if ids := vars(method).get("row_ids_"):
        groups[_ROW_IDS] = vars(ids)
    if not groups:
        write(path)
        return
    with scratch_beside(Path(path).absolute()) as scratch:
        write(scratch)
        plain = Store(scratch, "model")
        with write_store(path, "model", plain.meta) as store:
            for name in plain.groups:
                store.copy(plain, name)
            for name, group in groups.items():
                store.add(name, group)


def open_with_extras(path: PathLike) -> Method:
    store = Store(path, "model")
    method = model_in(store)
    with store.reporting_damage():
        if _CALIBRATION in store.groups:
            vars(method)["calibration_"] = Calibration.from_group(store.read(_CALIBRATION))
        if _ROW_IDS in store.groups:
            vars(method)["row_ids_"] = _checked_ids(store.read(_ROW_IDS))
    return method


def _checked_ids(group: Group) -> Strings:
    utf8 = check.values(group, "utf8", None, dtype=np.uint8)
    spans = check.ids(group, "spans", None, 2, below=len(utf8) + 1)
    # Each id must be whole characters: valid as one text, and cut only where a character starts.
    utf8.tobytes().decode()
    check.require(np.all(np.append(utf8, 0)[spans] >> 6 != 2), "a row's id is cut")
    return Strings(utf8, spans)
