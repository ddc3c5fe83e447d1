"""Propensities: the chance that a relevant label is observed, and what to do with them."""

from tailwise.propensity.models import JPV, Direct, FittedJPV, PowerLaw, Richards

__all__ = ["JPV", "Direct", "FittedJPV", "PowerLaw", "Richards"]
