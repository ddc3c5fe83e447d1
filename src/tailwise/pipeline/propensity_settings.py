"""Check a data set's `propensities` setting before any job starts."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tailwise.errors import TailwiseError, unknown_name

_SAMPLE = ("controlled", "controlled_propensity")
_CURVE = _SAMPLE, ("controlled_labels", "fit_target")
#: For each propensity model, its required keys and its optional keys.
_KEYS = {
    "jpv": ((), ("a", "b")),
    "jpv-fitted": _CURVE,
    "power-law": _CURVE,
    "richards": _CURVE,
    "direct": (_SAMPLE, ("controlled_labels",)),
    "pejl-product": ((), ("start",)),
    "pejl-alternating": ((), ("start",)),
    "file": (("file",), ("inverse",)),
}
_FILE_KEYS = ("file", "controlled", "controlled_labels")


def checked_propensities(given: Mapping[str, Any], a: float, b: float) -> dict[str, Any]:
    """The setting with its `model` filled in, and for JPV the constants `a` and `b` as defaults."""
    model = given.get("model", "file" if "file" in given else "jpv")
    if not isinstance(model, str) or model not in _KEYS:
        raise unknown_name("propensity model", model, _KEYS)
    needed, optional = _KEYS[model]
    for key in given:
        if key not in ("model", *needed, *optional):
            raise unknown_name(
                f"key for the propensity model {model}:", key, ("model", *needed, *optional)
            )
    for key in needed:
        if given.get(key) is None:
            raise TailwiseError(f"The propensity model {model} needs the key `{key}`.")
    if not isinstance(given.get("inverse", False), bool):
        raise TailwiseError(f"`inverse` must be true or false, not {given['inverse']!r}.")
    if given.keys() & {"a", "b", "controlled_propensity"}:
        from tailwise.propensity import models  # Slow to import, and seldom needed here.

        models.check_jpv_constants(given.get("a", a), given.get("b", b))
        models.check_controlled_propensity(given.get("controlled_propensity", 1))
    files = {key: str(Path(str(given[key])).expanduser()) for key in _FILE_KEYS if key in given}
    return {"model": model, **({"a": a, "b": b} if model == "jpv" else {}), **given, **files}


def propensity_files(setting: Mapping[str, Any]) -> list[str]:
    """The user's files that a checked setting reads."""
    return [setting[key] for key in _FILE_KEYS if key in setting]
