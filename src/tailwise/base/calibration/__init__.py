"""Probabilities in place of any method's scores, and thresholds. See docs/own-model.md."""
