"""Methods, metrics and propensity models for the rare labels of extreme classification.

The names in `__all__` are the public interface. Every submodule is internal and may change.
"""

from __future__ import annotations

import importlib
from typing import Any

__version__ = "0.1.0"

_METHODS = {
    "BR": "br",
    "Centroid": "centroid",
    "CoH": "coh",
    "DiSMEC": "dismec",
    "FastXML": "fastxml",
    "LEML": "leml",
    "PDSparse": "pdsparse",
    "PfastreXML": "pfastrexml",
    "Pooled": "pooled",
    "REML": "reml",
    "SLEEC": "sleec",
    "TAIL": "tail",
}
_HOMES = {
    name: module
    for module, names in {
        "errors": ["TailwiseError"],
        "data.named": ["load_dataset"],
        "data.read": ["read_dataset"],
        "estimators": ["load_model", "read_for_model", "tail_scorer"],
        "ranking": ["Ranking", "rank_scores"],
        "metrics": ["evaluate", "evaluate_in_detail"],
        "propensity": [
            *("JPV", "FittedJPV", "PowerLaw", "Richards", "Direct", "PEJL", "UnbiasedLogistic"),
            *("plug_in", "optimise_macro_f", "optimise_coverage"),
        ],
    }.items()
    for name in names
}

__all__ = sorted([*_METHODS, *_HOMES])


def __getattr__(name: str) -> Any:
    """Import each name on first use, so that a job pays only for what it needs."""
    if name in _METHODS:
        return importlib.import_module(f"{__name__}.estimators").estimator_class(_METHODS[name])
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
