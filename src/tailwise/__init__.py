"""Methods, metrics and propensity models for the rare labels of extreme classification.

The names in `__all__` are the public interface. Every submodule is internal and may change.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from tailwise.data.named import load_dataset
    from tailwise.data.read import read_dataset
    from tailwise.errors import TailwiseError
    from tailwise.estimators.classes import (
        BM25,
        BR,
        KNN,
        LEML,
        REML,
        SLEEC,
        TAIL,
        Blend,
        Centroid,
        CoH,
        DiSMEC,
        FastXML,
        NamedBR,
        NearestName,
        PDSparse,
        PfastreXML,
        Pooled,
        Ridge,
        WeightedBR,
    )
    from tailwise.base.loading import load_model, read_for_model
    from tailwise.base.scorer import tail_scorer
    from tailwise.metrics import evaluate, evaluate_in_detail
    from tailwise.propensity import (
        JPV,
        PEJL,
        Direct,
        FittedJPV,
        PowerLaw,
        Richards,
        UnbiasedLogistic,
        optimise_coverage,
        optimise_macro_f,
        plug_in,
    )
    from tailwise.ranking import Ranking, rank_scores
else:
    _HOMES = {
        "data.named": "load_dataset",
        "data.read": "read_dataset",
        "errors": "TailwiseError",
        "estimators.classes": "BR Centroid CoH DiSMEC FastXML LEML PDSparse PfastreXML Pooled "
        "Blend BM25 KNN NamedBR NearestName REML Ridge SLEEC TAIL WeightedBR",
        "estimators.loading": "load_model read_for_model",
        "estimators.scorer": "tail_scorer",
        "metrics": "evaluate evaluate_in_detail",
        "propensity": "Direct FittedJPV JPV PEJL PowerLaw Richards UnbiasedLogistic "
        "optimise_coverage optimise_macro_f plug_in",
        "ranking": "Ranking rank_scores",
    }

    def __getattr__(name: str) -> object:
        """Import each name on first use, so that a job pays only for what it needs."""
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(importlib.import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


# fmt: off
__all__ = [
    "BM25", "BR", "JPV", "KNN", "LEML", "PEJL", "REML", "SLEEC", "TAIL", "Blend", "Centroid", "CoH",
    "DiSMEC", "Direct", "FastXML", "FittedJPV", "NamedBR", "NearestName", "PDSparse", "PfastreXML",
    "Pooled", "PowerLaw", "Ranking", "Richards", "Ridge", "TailwiseError", "UnbiasedLogistic",
    "WeightedBR", "evaluate", "evaluate_in_detail", "load_dataset", "load_model",
    "optimise_coverage", "optimise_macro_f", "plug_in", "rank_scores", "read_dataset",
    "read_for_model", "tail_scorer",
]
# fmt: on
