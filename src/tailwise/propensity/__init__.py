"""Estimate propensities, and train and predict with them.

A label's propensity is the chance that it is observed when it is relevant.
"""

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
