"""A re-ranker: boosted trees that order a shortlist by centroids, names and BR's score."""

from tailwise.methods.reranker.method import Reranker

__all__ = ["Reranker"]
