"""Find a method by its name, without importing the other methods."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from tailwise.errors import unknown_name

if TYPE_CHECKING:
    from tailwise.base.estimator import Estimator

_PACKAGE = "tailwise.methods"


@functools.cache
def method_names() -> list[str]:
    """Return the names of the modules in `tailwise.methods`, each of which is one method."""
    folders = importlib.import_module(_PACKAGE).__path__
    return sorted(module.name for module in pkgutil.iter_modules(folders))


def method_class(name: str) -> type[Estimator]:
    if name not in method_names():
        raise unknown_name("method", name, method_names())
    members = vars(importlib.import_module(f"{_PACKAGE}.{name}")).values()
    return next(
        each for each in members if isinstance(each, type) and vars(each).get("name") == name
    )


def make_method(name: str, settings: dict[str, Any]) -> Estimator:
    """An unfitted estimator, with its settings' names and values checked."""
    method = method_class(name)().set_params(**settings)
    method.check_settings()
    return method
