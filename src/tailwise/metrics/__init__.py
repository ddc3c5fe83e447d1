"""Metrics of a ranking against the truth, with their uncertainty."""

from tailwise.metrics.judge import Evaluation, Judge, evaluate, evaluate_in_detail
from tailwise.metrics.uncertainty import Estimate

__all__ = ["Estimate", "Evaluation", "Judge", "evaluate", "evaluate_in_detail"]
