"""Ridge regression on the label matrix, solved exactly with one factorisation for all labels."""

from tailwise.methods.ridge.method import Ridge

__all__ = ["Ridge"]
