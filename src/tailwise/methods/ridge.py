"""Ridge regression on the label matrix, solved exactly with one factorisation for all labels.

The weights W are never formed, because features × labels would not fit in memory. Scoring solves
the system for each row instead. That gives each training row a weight, and a label's score is the
sum of the weights of its rows.

The Cholesky factor is computed and stored in *panels* of 512 rows. They hold only the lower
triangle, which is half the memory that LAPACK's factorisation of the whole matrix would need.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.reasons import Pairs, Terms, linear_terms
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.errors import TailwiseError
from tailwise.linear.least_squares import product
from tailwise.ranking import Block
from tailwise.utils.blocks import slices, thread_map
from tailwise.utils.memory import require_memory

#: The factor of this many unknowns takes 5 GB in float32.
MOST_UNKNOWNS = 50_000
#: With more unknowns than this, float64 is used only where float32 fails on a test problem.
_ALWAYS_DOUBLE = 1024
#: How far rounding may move the solution of a test problem, relative to its length.
_MOST_ERROR = 1e-3
_PANEL_ROWS, _ROWS_PER_PASS, _LABELS_PER_BLOCK = 512, 256, 16_384
_ADVICE = "Use br, or fewer rows or features."


class Ridge(Estimator):
    """Learns a weighted sum of the features for each label, by least squares.

    Minimises ‖Y − X·W − b‖² + penalty·‖W‖² exactly, for up to 50,000 rows or features.

    A system of over 1,024 unknowns is factorised in float32. If the factor then misses a known
    solution by over 0.1%, as may happen on raw features, the fit starts again in float64, which
    takes twice the memory. If that fails too, the fit is refused.

    Args:
        penalty: The weight of the squared norm of W. The intercepts b are free.
        count_power: A label's scores are divided by this power of its training count.
    """

    penalty: float = setting(3.0, above=0, at_most=1e12)
    count_power: float = setting(0.0, at_least=0, at_most=2)

    name = "ridge"
    title = "Ridge"
    seeded = False
    scoring_settings = ("count_power",)
    labels_apart = True
    search_space = {
        "penalty": (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0),
        "count_power": (0.0, 0.25, 0.5, 0.75, 1.0),
    }

    def stages(self) -> list[Stage]:
        return [Stage("factor", self._tasks, self._cost, check=self._check)]

    def _tasks(self, train: Rows) -> list[Task]:
        system = _System(train.X)
        if system.size > MOST_UNKNOWNS:
            raise TailwiseError(
                f"Ridge needs at most {MOST_UNKNOWNS:,} rows or at most as many features in use, "
                f"and there are {len(train):,} and {len(system.features):,}. {_ADVICE}"
            )

        def fit() -> Part:
            panels = {f"panel{at}": x for at, x in enumerate(system.factorise(self.penalty))}
            return {"rows": train.X, "labels": train.Y, **panels}

        return [fit]

    def _check(self, parts: Sequence[Part]) -> None:
        (part,) = parts
        n_rows = check.training_labels(part, "labels", self.counts).shape[0]
        system = _System(check.matrix(part, "rows", n_rows, self.width))
        dtype = np.float64 if part["panel0"].dtype == np.float64 else np.float32
        for at, block in enumerate(system.blocks):
            shape = block.stop - block.start, block.stop
            check.values(part, f"panel{at}", *shape, dtype=dtype)

    def _cost(self, size: Size) -> Cost:
        unknowns, longer = sorted((size.rows, size.features))
        seconds = unknowns**3 * 5e-12 + unknowns**2 * 1e-8 + size.nonzeros**2 / longer * 5e-9
        megabytes = (2 * unknowns**2 + 16_000 * unknowns + 50 * size.nonzeros) / 1e6
        return Cost(seconds, megabytes, serial=True)

    def ranking_cost(self, size: Size) -> Cost:
        unknowns = min(size.rows, size.features)
        per_row = unknowns**2 * 3e-11 + (size.nonzeros + size.positives + 10 * size.labels) * 5e-10
        passing = _ROWS_PER_PASS * (40 * size.rows + 16 * size.labels) / 1e6
        return Cost(size.test_rows * per_row, self._cost(size).megabytes + passing + 200)

    def prepare(self) -> tuple[_System, list[np.ndarray], sparse.csr_array]:
        """The system, its factor, and what each training row adds to each label's score."""
        part = self.parts_["factor"][0]
        system, members = _System(part["rows"]), part["labels"].T.tocsr()
        members.data /= np.repeat(self.counts ** float(self.count_power), self.counts)
        return system, [part[f"panel{at}"] for at in range(len(system.blocks))], members

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        system, panels, members = self.prepared
        pieces = [(labels[x], members[labels[x]]) for x in slices(len(labels), _LABELS_PER_BLOCK)]

        def weigh(rows: slice) -> tuple[int, np.ndarray]:
            return rows.start, system.row_weights(panels, test.X.rows(rows).to_scipy())

        passes = slices(test.X.n_rows, _ROWS_PER_PASS)
        for first, weights in thread_map(weigh, passes, self.threads):
            for ids, rows_of_label in pieces:
                yield Block(first, ids, np.ascontiguousarray(product(rows_of_label, weights).T))

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        return linear_terms(self.score_blocks, test.X, pairs)


class _System:
    """The smaller of ridge's two linear systems: an unknown for each feature, or for each row.

    With C for the rows less their mean, its matrix is CᵀC or C·Cᵀ plus the penalty. C is dense, so
    it is only ever applied.
    """

    def __init__(self, X: sparse.csr_array) -> None:
        self.features = np.unique(X.indices)
        self._X = X[:, self.features].astype(np.float64)
        self._mean = self._X.sum(axis=0) / X.shape[0]
        self._by_feature = 0 < len(self.features) <= X.shape[0]
        self._vectors = self._X.T.tocsr() if self._by_feature else self._X
        self.size = self._vectors.shape[0]
        self.blocks = slices(self.size, _PANEL_ROWS)

    def factorise(self, penalty: float) -> list[np.ndarray]:
        """Return the panels of the matrix's Cholesky factor, in float32 if that is precise
        enough."""
        # Taking the mean from every row takes aᵢ·bⱼ + bᵢ·aⱼ from each inner product.
        if self._by_feature:
            a, b = self._mean, self._mean * self._X.shape[0] / 2
        else:
            a, b = np.ones(self.size), self._X @ self._mean - self._mean @ self._mean / 2
        left, right = np.stack([a, b], axis=1), np.stack([b, a])

        def columns(dtype: type[np.floating], block: slice) -> np.ndarray:
            found = (self._vectors[: block.stop] @ self._vectors[block].T).toarray()
            found -= left[: block.stop] @ right[:, block]
            found[block] += penalty * np.eye(block.stop - block.start)
            return np.asarray(found, dtype)

        known = np.random.default_rng(0).standard_normal(self.size)
        image = self._vectors @ (known @ self._vectors) - left @ (right @ known) + penalty * known
        for dtype in (np.float32, np.float64) if self.size > _ALWAYS_DOUBLE else (np.float64,):
            require_memory(self.size**2 / 2 * np.dtype(dtype).itemsize, "Ridge", _ADVICE)
            with suppress(np.linalg.LinAlgError):
                panels = _cholesky(self.size, partial(columns, dtype))
                error = _solve(panels, image) - known
                if np.linalg.norm(error) <= _MOST_ERROR * np.linalg.norm(known):
                    return panels
                del panels
        raise TailwiseError(
            "Ridge would lose its solution to rounding: the features are too large for a "
            f"penalty of {penalty:g}. Set features to unit or tfidf, or raise the penalty."
        )

    def row_weights(self, panels: Sequence[np.ndarray], X: sparse.csr_array) -> np.ndarray:
        """The weight of each training row's labels in the scores of `X`, (n_training, n_rows)."""
        X = X[:, self.features].astype(np.float64)
        if self._by_feature:
            weights = self._X @ _solve(panels, X.T.toarray() - self._mean[:, None])
        else:
            products = (self._X @ X.T).toarray() - (self._X @ self._mean)[:, None]
            weights = _solve(panels, products - products.mean(axis=0))
        weights += 1 / len(weights) - weights.mean(axis=0, dtype=np.float64)
        return np.asarray(weights, np.float32)


def _cholesky(size: int, columns: Callable[[slice], np.ndarray]) -> list[np.ndarray]:
    """The panels of L, where L·Lᵀ = A and `columns(block)` gives `A[: block.stop, block]`.

    A panel is `L[block, : block.stop]`, with its square on the diagonal inverted.
    """
    panels: list[np.ndarray] = []
    for block in slices(size, _PANEL_ROWS):
        found = columns(block)
        above = _forward(panels, found[: block.start])
        found[block] = np.linalg.inv(np.linalg.cholesky(found[block] - above.T @ above)).T
        panels.append(np.ascontiguousarray(found.T))
    return panels


def _solve(panels: Sequence[np.ndarray], right: np.ndarray) -> np.ndarray:
    """A⁻¹ · `right`, in the precision of the panels."""
    found = _forward(panels, right.astype(panels[0].dtype, order="C"))
    for panel in reversed(panels):
        start, stop = panel.shape[1] - len(panel), panel.shape[1]
        found[start:stop] = panel[:, start:].T @ found[start:stop]
        found[:start] -= panel[:, :start].T @ found[start:stop]
    return found


def _forward(panels: Sequence[np.ndarray], right: np.ndarray) -> np.ndarray:
    """Overwrite `right` with L⁻¹ · `right`."""
    for panel in panels:
        start, stop = panel.shape[1] - len(panel), panel.shape[1]
        rest = right[start:stop] - panel[:, :start] @ right[:start]
        right[start:stop] = panel[:, start:] @ rest
    return right
