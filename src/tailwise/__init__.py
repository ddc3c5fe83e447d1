"""Methods, metrics and propensity models for the rare labels of extreme classification.

The names in `__all__` are the public interface. Every submodule is internal and may change.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from tailwise.base.label_errors.listing import audit_labels
    from tailwise.base.loading import load_model, read_for_model
    from tailwise.base.scorer import tail_scorer
    from tailwise.data.named import load_dataset
    from tailwise.data.read import read_dataset
    from tailwise.errors import TailwiseError
    from tailwise.methods.blend import Blend
    from tailwise.methods.bm25 import BM25
    from tailwise.methods.br import BR
    from tailwise.methods.centroid import Centroid
    from tailwise.methods.coh import CoH
    from tailwise.methods.dismec import DiSMEC
    from tailwise.methods.dual_encoder import DualEncoder
    from tailwise.methods.fastxml import FastXML
    from tailwise.methods.knn import KNN
    from tailwise.methods.leml import LEML
    from tailwise.methods.named_br import NamedBR
    from tailwise.methods.nearest_name import NearestName
    from tailwise.methods.pdsparse import PDSparse
    from tailwise.methods.pfastrexml import PfastreXML
    from tailwise.methods.pooled import Pooled
    from tailwise.methods.reml import REML
    from tailwise.methods.reranker import Reranker
    from tailwise.methods.ridge import Ridge
    from tailwise.methods.sleec import SLEEC
    from tailwise.methods.tail import TAIL
    from tailwise.methods.weighted_br import WeightedBR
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
    from tailwise.ranking import Ranking
    from tailwise.ranking.top import rank_scores
else:
    _HOMES = {
        "base.label_errors.listing": "audit_labels",
        "base.loading": "load_model read_for_model",
        "base.scorer": "tail_scorer",
        "data.named": "load_dataset",
        "data.read": "read_dataset",
        "errors": "TailwiseError",
        "methods.blend": "Blend",
        "methods.bm25": "BM25",
        "methods.br": "BR",
        "methods.centroid": "Centroid",
        "methods.coh": "CoH",
        "methods.dismec": "DiSMEC",
        "methods.dual_encoder": "DualEncoder",
        "methods.fastxml": "FastXML",
        "methods.knn": "KNN",
        "methods.leml": "LEML",
        "methods.named_br": "NamedBR",
        "methods.nearest_name": "NearestName",
        "methods.pdsparse": "PDSparse",
        "methods.pfastrexml": "PfastreXML",
        "methods.pooled": "Pooled",
        "methods.reml": "REML",
        "methods.reranker": "Reranker",
        "methods.ridge": "Ridge",
        "methods.sleec": "SLEEC",
        "methods.tail": "TAIL",
        "methods.weighted_br": "WeightedBR",
        "metrics": "evaluate evaluate_in_detail",
        "propensity": "Direct FittedJPV JPV PEJL PowerLaw Richards UnbiasedLogistic "
        "optimise_coverage optimise_macro_f plug_in",
        "ranking": "Ranking",
        "ranking.top": "rank_scores",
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
    "DiSMEC", "Direct", "DualEncoder", "FastXML", "FittedJPV", "NamedBR", "NearestName", "PDSparse",
    "PfastreXML", "Pooled", "PowerLaw", "Ranking", "Reranker", "Richards", "Ridge", "TailwiseError",
    "UnbiasedLogistic", "WeightedBR", "audit_labels", "evaluate", "evaluate_in_detail",
    "load_dataset", "load_model", "optimise_coverage", "optimise_macro_f", "plug_in", "rank_scores",
    "read_dataset", "read_for_model", "tail_scorer",
]
# fmt: on
