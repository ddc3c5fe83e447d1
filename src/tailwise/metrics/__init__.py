"""Metrics of a ranking against the truth."""
