"""Methods, metrics and propensity models for the rare labels of extreme classification.

The names in `__all__` are the public interface. Every submodule is internal and may change.
"""

from __future__ import annotations

import importlib
from typing import Any

__version__ = "0.1.0"

# Each name's module is imported on first use, so that a job pays only for what it needs.
_HOMES = {
    "Centroid": "methods.centroid",
    "load_model": "methods._base",
    "Ranking": "ranking",
    "rank_scores": "ranking",
    "TailwiseError": "errors",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
