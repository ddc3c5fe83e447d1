"""A baseline re-ranker: boosted trees that order candidates by centroids, names and BR's score."""

from tailwise.methods.reranker.method import Reranker

__all__ = ["Reranker"]
