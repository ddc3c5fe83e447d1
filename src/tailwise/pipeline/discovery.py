"""Find the experiments, chapters and papers by scanning their packages."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from typing import TypeVar

from tailwise.experiments.contract import Experiment

_PACKAGES = "tailwise.report.chapters", "tailwise.experiments", "tailwise.papers"
_Kind = TypeVar("_Kind")


@functools.cache
def module_names() -> list[str]:
    packages = map(importlib.import_module, _PACKAGES)
    return [x.name for p in packages for x in pkgutil.walk_packages(p.__path__, f"{p.__name__}.")]


def declared(kind: type[_Kind]) -> list[_Kind]:
    """Each instance of `kind` that one of the modules names at its top level."""
    modules = map(importlib.import_module, module_names())
    values = (value for module in modules for value in vars(module).values())
    return list({id(value): value for value in values if isinstance(value, kind)}.values())


def experiments() -> dict[str, Experiment]:
    named = {each.name: each for each in declared(Experiment)}
    assert len(named) == len(declared(Experiment)), "Two experiments have one name."
    return named
