"""CoH (Shen, Liu, Tsang, Sun and Ong, AAAI 2018), reconstructed: search in shared binary codes.

The objective is ours. With X and the unit rows of Y centred, it minimises

    ‖X·U − B‖² + penalty·‖U‖² + ‖√bits·Y·V − B‖²

over codes B of ±1, any U, and V with orthonormal columns. Each alternation refits U by ridge
regression, V by orthogonal Procrustes, and B as the sign of X·U + √bits·Y·V. For a new row x, the
training rows whose sign(y·V) is nearest to sign(x·U) in Hamming distance vote.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from tqdm import trange

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.neighbours import labelled_rows, links, nearest, vote
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import unit_rows
from tailwise.linear.least_squares import gram, product, ridge
from tailwise.ranking import Block

_GRADIENT_STEPS = 10
_POWER_STEPS = 3
#: A constant feature this large has next to no penalty, which is the same as centring the others.
_CONSTANT = 100.0


class CoH(Estimator):
    """Gives rows short binary codes, and lets training rows with similar codes vote.

    Hashes features and labels to one space of binary codes; rows with near label codes vote.

    This is a reconstruction. Rows without a label are left out, and ties go to the earlier training
    row. On CVE, where many rows have the same labels, kNN is slightly more accurate.

    Args:
        bits: The length of a code. It is cut to the number of rows or labels. On CVE's validation
            rows, 512 bits gained 5 points of P@1 over 128.
        penalty: The ridge penalty of the map from features to codes.
        alternations: How often the two maps and the codes are refitted.
        neighbours: How many training rows vote.
    """

    bits: int = setting(512, at_least=1)
    penalty: float = setting(1.0, above=0)
    alternations: int = setting(10, at_least=1, at_most=MOST_REPEATS)
    neighbours: int = setting(30, at_least=1)

    name = "coh"
    title = "CoH"
    reconstruction = True
    scoring_settings = ("neighbours",)
    search_space = {
        "neighbours": (1, 3, 10, 30, 100, 300, 1000, 3000),
        "penalty": (0.04, 0.2, 1.0, 5.0, 25.0),
    }
    floor = 0.0

    def stages(self) -> list[Stage]:
        return [Stage("codes", self._tasks, self._cost, check=self._check)]

    def _tasks(self, train: Rows) -> list[Task]:
        def fit() -> Part:
            rows = labelled_rows(train)
            X, threads, quiet = _with_constant(rows.X), self.threads, not self.verbose
            view = _LabelView(rows.Y[:, np.flatnonzero(self.counts)], threads)
            from_labels = view.principal(self.bits, np.random.default_rng(self.random_state))
            B, U = _signs(from_labels), None
            for _ in trange(self.alternations, desc="alternations", leave=False, disable=quiet):
                B -= B.mean(axis=0)
                U = ridge(X, B, self.penalty, _GRADIENT_STEPS, U, threads)
                from_labels = view.closest_to(B)
                B = _signs(product(X, U, threads) + B.shape[1] ** 0.5 * from_labels)
            return {"U": U, "codes": np.packbits(from_labels > 0, axis=1), "Y": rows.Y}

        return [fit]

    def _check(self, parts: Sequence[Part]) -> None:
        (part,) = parts
        bits = check.values(part, "U", self.width + 1, None).shape[1]
        n_rows = check.training_labels(part, "Y", self.counts).shape[0]
        check.values(part, "codes", n_rows, max(1, -(-bits // 8)), dtype=np.uint8)

    def prepare(self) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
        part = self.parts_["codes"][0]
        codes = np.unpackbits(part["codes"], axis=1, count=part["U"].shape[1])
        return part["U"], _signs(codes), part["Y"]

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        U, stored, Y = self.prepared
        queries = _signs(product(_with_constant(test.X.to_scipy()), U, self.threads))
        # A product of signs is bits − 2 · Hamming distance, and exact in float32.
        found, _ = nearest(queries, stored, self.neighbours, self.threads)
        return vote(links(found, 1, len(stored)), Y, self.threads)

    def _cost(self, size: Size) -> Cost:
        bits = min(self.bits, size.rows, size.labels)
        entries = size.nonzeros * (_GRADIENT_STEPS + 2) + size.positives + 30 * size.features
        seconds = bits * (entries * 4e-10 + size.labels * bits * 1e-10) * (self.alternations + 1)
        floats = (6 * size.rows + 3 * size.features + 5 * size.labels) * bits + 10 * size.nonzeros
        return Cost(seconds, 50 + floats * 4e-6)

    def ranking_cost(self, size: Size) -> Cost:
        bits = min(self.bits, size.rows, size.labels)
        seconds = size.test_rows * (size.rows * (bits + 100) * 4e-11 + size.labels * 3e-9)
        floats = (size.features + 3 * (size.rows + size.test_rows)) * bits
        return Cost(seconds, 200 + (floats + size.test_rows * (400 + 6 * self.neighbours)) * 4e-6)


class _LabelView:
    """Projections Y·V of the unit, centred label rows, for V with orthonormal columns."""

    def __init__(self, Y: sparse.csr_array, threads: int) -> None:
        self._Y, self.threads = unit_rows(Y), threads
        self._Yt = self._Y.T.tocsr()

    def principal(self, bits: int, rng: np.random.Generator) -> np.ndarray:
        """The projection on a random basis of the leading principal directions, by power steps."""
        projection = rng.standard_normal((self._Y.shape[0], min(bits, *self._Y.shape)), np.float32)
        projection -= projection.mean(axis=0)
        for _ in range(_POWER_STEPS):
            projection = self.closest_to(projection)
        return projection

    def closest_to(self, centred: np.ndarray) -> np.ndarray:
        """The projection with the largest inner product with `centred` (orthogonal Procrustes)."""
        sums = product(self._Yt, centred, self.threads)
        values, vectors = np.linalg.eigh(gram(sums.astype(np.float64), self.threads))
        kept = values > 1e-10 * values[-1]
        inverse_root = vectors[:, kept] / np.sqrt(values[kept]) @ vectors[:, kept].T
        # V = sums · inverse_root, but Y·sums is usually the smaller matrix to multiply.
        projection = product(product(self._Y, sums, self.threads), inverse_root, self.threads)
        projection -= projection.mean(axis=0)
        return projection


def _signs(values: np.ndarray) -> np.ndarray:
    return np.asarray((values > 0) * np.float32(2) - np.float32(1))


def _with_constant(X: sparse.csr_array) -> sparse.csr_array:
    constant = sparse.csr_array(np.full((X.shape[0], 1), _CONSTANT, np.float32))
    return sparse.hstack([X, constant], "csr")
