"""The low-rank linear model Y ≈ X·W·Hᵀ, which is all of LEML and half of REML."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np
from scipy import sparse
from tqdm import trange

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.reasons import Pairs, Terms, linear_terms
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Part, Size
from tailwise.data.dataset import Rows
from tailwise.linear.least_squares import gram, product, ridge

_GRADIENT_STEPS = 10
#: A direction whose singular value is under this share of the largest is rounding noise.
_NEGLIGIBLE = 1e-6


class LowRankMethod(Estimator):
    """A method that fits such factors. A subclass gives the settings their defaults."""

    rank: int | None = setting(None, kind=int, at_least=1)
    penalty: float
    alternations: int

    _largest_automatic_rank: ClassVar[int]

    def _rank_for(self, *dimensions: int) -> int:
        """By default four fifths of the smallest dimension, so that the rank constrains."""
        return self.rank or min(self._largest_automatic_rank, -(-4 * min(dimensions) // 5))

    def _fit_factors(
        self, train: Rows, start: Part | None = None, fixed: sparse.csr_array | None = None
    ) -> Part:
        """Lower ‖Y − X·fixedᵀ − X·W·Hᵀ‖² + penalty·(‖W‖² + ‖H‖²) in W and H by turns."""
        rank = self._rank_for(*train.X.shape, train.Y.shape[1])
        start = start or _random_factors(train, rank, self.random_state)
        turns = trange(
            self.alternations, desc="alternations", leave=False, disable=not self.verbose
        )
        return _alternate(train, start, fixed, self.penalty, turns, self.threads)

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        return linear_terms(self.score_blocks, test.X, pairs)

    def _check_factors(self, parts: Sequence[Part]) -> None:
        (part,) = parts
        rank = check.values(part, "W", self.width, None).shape[1]
        check.values(part, "H", len(self.counts), rank)

    def _factor_cost(self, size: Size, fixed_entries: int = 0) -> Cost:
        rank = self._rank_for(size.rows, size.features, size.labels)
        lines = size.rows + size.features + size.labels
        entries = size.nonzeros * (2 * _GRADIENT_STEPS + 3) + 2 * (size.positives + fixed_entries)
        seconds = rank * (entries * 2.5e-10 + lines * rank * 1e-10 + rank**2 * 2e-9)
        floats = 4 * lines * rank + 6 * (size.nonzeros + size.positives + fixed_entries)
        return Cost(seconds * self.alternations, 50 + floats * 4e-6)

    def ranking_cost(self, size: Size) -> Cost:
        rank = self._rank_for(size.rows, size.features, size.labels)
        floats = (size.features + 2 * size.labels + size.test_rows) * rank + 400 * size.test_rows
        return Cost(size.test_rows * size.labels * (rank + 150) * 4e-11, 250 + floats * 4e-6)


def _random_factors(train: Rows, rank: int, seed: int) -> Part:
    """The starting point. A label without a positive has zero factors, and keeps them."""
    seen = train.label_counts > 0
    rank = min(rank, *train.X.shape, int(seen.sum()))
    H = np.random.default_rng(seed).standard_normal((len(seen), rank), np.float32)
    H *= seen[:, None] / np.float32(np.sqrt(max(1, seen.sum())))
    H = H @ np.linalg.eigh(gram(H))[1].astype(np.float32)
    return {"W": np.zeros((train.X.shape[1], rank), np.float32), "H": H}


def _alternate(
    train: Rows,
    start: Part,
    fixed: sparse.csr_array | None,
    penalty: float,
    turns: Iterable[int],
    threads: int,
) -> Part:
    """Alternating minimisation. Each turn refits W by conjugate gradients and H exactly, and then
    balances the two.

    Balancing is our addition. It changes no score and can only lower the objective, and it makes
    the columns of H orthogonal, so that each column of W is a ridge regression of its own. With it,
    ten turns in place of five moved P@1, P@3 and P@5 by at most 0.2 points on validation rows of
    Bibtex, Delicious and CVE.
    """
    X, Y, W, H = train.X, train.Y, start["W"], start["H"]
    Yt = Y.T.tocsr()
    Xt, fixed_t = (None, None) if fixed is None else (X.T.tocsr(), fixed.T.tocsr())
    for _ in turns:
        targets = product(Y, H, threads)
        if fixed is not None:
            targets -= product(X, product(fixed_t, H, threads), threads)
        squares = np.einsum("ij,ij->j", H, H)
        targets /= squares
        W = ridge(X, targets, penalty / squares, _GRADIENT_STEPS, W, threads)

        embedded = product(X, W, threads)
        sums = product(Yt, embedded, threads)
        if fixed is not None:
            sums -= product(fixed, product(Xt, embedded, threads), threads)
        spectrum, basis = np.linalg.eigh(gram(embedded, threads))
        H = product(sums, basis / (np.maximum(spectrum, 0) + penalty) @ basis.T, threads)
        del targets, embedded, sums
        W, H = _balanced(W, H, threads)
    return {"W": W, "H": H}


def _balanced(W: np.ndarray, H: np.ndarray, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """The factors of the same W·Hᵀ with the least ‖W‖² + ‖H‖². Their columns are orthogonal."""
    root_w, root_h = _root(gram(W, threads)), _root(gram(H, threads))
    left, values, right = np.linalg.svd(root_w.T @ root_h)
    kept = values > max(_NEGLIGIBLE * values.max(initial=0), 1e-20)
    scale = 1 / np.sqrt(values[kept])
    return (
        product(W, root_h @ right[kept].T * scale, threads),
        product(H, root_w @ left[:, kept] * scale, threads),
    )


def _root(square: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(square)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))
