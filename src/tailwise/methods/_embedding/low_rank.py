"""The low-rank linear model Y ≈ X·W·Hᵀ, which is all of LEML and half of REML."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from tqdm import trange

from tailwise.data.dataset import Rows
from tailwise.methods._embedding.least_squares import gram, product, ridge
from tailwise.methods._stages import Cost, Part, Size

_GRADIENT_STEPS = 10
#: A direction whose singular value is under this share of the largest is rounding noise.
_NEGLIGIBLE = 1e-6


def automatic_rank(most: int, *dimensions: int) -> int:
    """Four fifths of the smallest dimension, so that the rank constrains, and at most `most`."""
    return min(most, -(-4 * min(dimensions) // 5))


def random_factors(train: Rows, rank: int, seed: int) -> Part:
    """A start for `alternate`. Labels without a positive have zero factors, now and later."""
    seen = train.label_counts > 0
    rank = min(rank, *train.X.shape, int(seen.sum()))
    H = np.random.default_rng(seed).standard_normal((len(seen), rank), np.float32)
    H *= seen[:, None] / np.float32(np.sqrt(max(1, seen.sum())))
    H = H @ np.linalg.eigh(gram(H))[1].astype(np.float32)
    return {"W": np.zeros((train.X.shape[1], rank), np.float32), "H": H}


def alternate(
    train: Rows,
    start: Part,
    penalty: float,
    alternations: int,
    fixed: sparse.csr_array | None = None,
    *,
    threads: int = 1,
    verbose: bool = False,
) -> Part:
    """Lower ‖Y − X·fixedᵀ − X·W·Hᵀ‖² + penalty·(‖W‖² + ‖H‖²) in W and H by turns.

    The columns of H are orthogonal throughout, which makes each column of W a ridge regression of
    its own.
    """
    X, Y, W, H = train.X, train.Y, start["W"], start["H"]
    Yt = Y.T.tocsr()
    Xt, fixed_t = (None, None) if fixed is None else (X.T.tocsr(), fixed.T.tocsr())
    for _ in trange(alternations, desc="alternations", leave=False, disable=not verbose):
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


def alternation_cost(size: Size, rank: int, alternations: int, fixed_entries: int = 0) -> Cost:
    rank = min(rank, size.rows, size.features, size.labels)
    lines = size.rows + size.features + size.labels
    entries = size.nonzeros * (2 * _GRADIENT_STEPS + 3) + 2 * (size.positives + fixed_entries)
    seconds = rank * (entries * 1.5e-10 + lines * rank * 8e-11 + rank**2 * 2e-9) * alternations
    floats = 4 * lines * rank + 6 * (size.nonzeros + size.positives + fixed_entries)
    return Cost(seconds, 50 + floats * 4e-6)


def scoring_cost(size: Size, rank: int) -> Cost:
    floats = (size.features + 2 * size.labels + size.test_rows) * rank + 400 * size.test_rows
    return Cost(size.test_rows * size.labels * (rank + 50) * 4e-11, 200 + floats * 4e-6)
