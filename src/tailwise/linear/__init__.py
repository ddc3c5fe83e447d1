"""One-vs-rest linear classifiers: a problem built once, solved for any labels, stored sparse."""

from tailwise.linear.problem import DEFAULT_PRUNE, LOSSES, SOLVERS, Problem
from tailwise.linear.weights import Weights

__all__ = ["DEFAULT_PRUNE", "LOSSES", "SOLVERS", "Problem", "Weights"]
