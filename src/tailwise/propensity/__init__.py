"""Propensities: the chance that a relevant label is observed, and what to do with them."""

from tailwise.propensity.learning import PEJL, UnbiasedLogistic
from tailwise.propensity.models import JPV, Direct, FittedJPV, PowerLaw, Richards
from tailwise.propensity.rules import optimise_coverage, optimise_macro_f, plug_in

__all__ = [
    "JPV",
    "PEJL",
    "Direct",
    "FittedJPV",
    "PowerLaw",
    "Richards",
    "UnbiasedLogistic",
    "optimise_coverage",
    "optimise_macro_f",
    "plug_in",
]
