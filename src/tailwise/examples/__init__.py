"""Worked examples of plugins: a class here, and the programs of programs.yaml beside it."""

from __future__ import annotations

import ctypes
import tempfile
from typing import Any, Self

import numpy as np
from napkinxc import models  # Install tailwise's `plt` extra.
from scipy import sparse
from sklearn.base import BaseEstimator

_ROWS_AT_ONCE = 32


class PLT(BaseEstimator):
    """napkinXC's probabilistic label tree, with its own defaults. `n_jobs` is for predicting."""

    #: The scores are probabilities, so the prediction rules apply to them.
    probabilities = True
    #: The values that equal terms may try.
    search_space = {"C": (0.1, 1, 3, 10, 30, 100), "max_leaves": (10, 100, 1000, 10_000)}

    def __init__(
        self,
        arity: int = 2,
        max_leaves: int = 100,
        C: float = 10,
        random_state: int = 0,
        n_jobs: int = 1,
    ) -> None:
        self.arity = arity
        self.max_leaves = max_leaves
        self.C = C
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, Y: Any) -> Self:
        self.n_labels_ = Y.shape[1]
        self.folder_ = tempfile.TemporaryDirectory()
        self.tree_ = models.PLT(
            self.folder_.name,
            arity=self.arity,
            max_leaves=self.max_leaves,
            liblinear_c=self.C,
            seed=self.random_state,
            threads=1,
        )
        # Its solver draws from C's `rand`, which `seed` does not reset and all threads would share.
        ctypes.CDLL(None).srand(1)
        self.tree_.fit(sparse.csr_matrix(X), sparse.csr_matrix(Y, dtype=np.float32))
        self.tree_.set_params(threads=self.n_jobs)
        return self

    def top_scores(self, X: Any, k: int, labels: np.ndarray) -> sparse.csr_array:
        """A sparse rows × labels matrix with the scores of each row's `k` best of `labels`."""
        X, wanted = sparse.csr_matrix(X), np.isin(np.arange(self.n_labels_), labels)
        scores = sparse.lil_array((X.shape[0], self.n_labels_), dtype=np.float32)
        for first in range(0, X.shape[0], _ROWS_AT_ONCE):
            # The tree yields labels best first, so search deeper until k of them are wanted.
            # (Its `labels_weights` could steer the search instead, but crash napkinXC 0.7.2.)
            rows = list(range(X.shape[0])[first : first + _ROWS_AT_ONCE])
            depth = 2 * k * self.n_labels_ // len(labels)
            while rows:
                found, short = self.tree_.predict_proba(X[rows], top_k=depth), []
                for row, best in zip(rows, found, strict=True):
                    kept = sorted([pair for pair in best if wanted[pair[0]]][:k])
                    scores.rows[row] = [label for label, _ in kept]
                    scores.data[row] = [probability for _, probability in kept]
                    if len(kept) < k and len(best) == depth:
                        short.append(row)
                rows, depth = short, 4 * depth
        return scores.tocsr()
