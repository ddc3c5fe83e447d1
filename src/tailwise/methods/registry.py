"""Find a method by its name, importing that method alone."""

from __future__ import annotations

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from tailwise import methods
from tailwise.errors import unknown_name

if TYPE_CHECKING:
    from tailwise.methods.contract import Method

_MACHINERY = {"contract", "model_file", "registry", "scoring", "stages", "training"}


def method_names() -> list[str]:
    """Every other public module of this package is a method."""
    modules = {module.name for module in pkgutil.iter_modules(methods.__path__)}
    return sorted(name for name in modules - _MACHINERY if not name.startswith("_"))


def method_class(name: str) -> type[Method]:
    if name not in method_names():
        raise unknown_name("method", name, method_names())
    members = vars(importlib.import_module(f"{methods.__name__}.{name}")).values()
    return next(
        each for each in members if isinstance(each, type) and vars(each).get("name") == name
    )


def make_method(name: str, settings: dict[str, Any]) -> Method:
    """An unfitted method, with its settings' names and values checked."""
    cls = method_class(name)
    valid = cls().get_params()
    for key in settings:
        if key not in valid:
            raise unknown_name(f"{name} setting", key, valid)
    method = cls(**settings)
    method.check_settings()
    return method
