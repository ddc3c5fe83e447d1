"""A run in memory, of synthetic rankers whose true precision is known exactly."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from tailwise.report.claim import Claim, Verdict
from tailwise.report.entrants import Entrant
from tailwise.report.results import Case, Results, Scope, Summary

KS = (1, 3, 5)
SPLITS = 10
#: How a row's difficulty for a fit varies: with the row, with the method, and with the seed.
#: Two equal rankers then differ on about as many rows as TAIL and BR do on Bibtex.
_ROW, _METHOD, _SEED = 0.8, 0.13, 0.07


class Shape(NamedTuple):
    """A test set. Each of its `tail_rows` has one tail label."""

    rows: int
    tail_rows: int
    #: The chance that a ranker of strength 1 has that label among its first 1, 3 and 5.
    chances: tuple[float, float, float]

    @property
    def precision(self) -> float:
        """The true P@1 at strength 1, in percent."""
        return 100 * self.chances[0] * self.tail_rows / self.rows


#: By their rows with a tail label. They resemble CVE, Bibtex, Delicious and CiteULike-t.
SHAPES = {
    130: Shape(1600, 130, (0.62, 0.80, 0.85)),
    310: Shape(2500, 310, (0.68, 0.88, 0.94)),
    730: Shape(3200, 730, (0.18, 0.32, 0.42)),
    2300: Shape(6700, 2300, (0.09, 0.15, 0.20)),
}


class Ranker(NamedTuple):
    #: Multiplies the shape's chances, and so the true P@k: one factor, or one for each k.
    strength: float | Sequence[float] = 1.0
    seeds: int = 3
    #: The share of the seeds' variance that helps or harms all rows of a fit at once.
    luck: float = 0.0


class SyntheticRun(Results):
    """What claims read of a run, without its files."""

    def __init__(self, rng: np.random.Generator, with_papers: bool = True) -> None:
        self.config = {"methods": [], "datasets": [], "compare_with": []}
        self.ks, self.costs, self.datasets, self._titles = list(KS), [], {}, {}
        self.with_papers, self.publications = with_papers, ()
        self._rng, self._cases = rng, []
        self._ranks: dict[tuple[Scope, Entrant], tuple[np.ndarray, Shape]] = {}

    def add(
        self, scope: Scope, shape: Shape, rankers: Mapping[Entrant, Ranker], experiment: str = ""
    ) -> None:
        rows = self._rng.normal(0, _ROW**0.5, shape.tail_rows)
        for entrant, ranker in rankers.items():
            difficulty = rows + self._rng.normal(0, _METHOD**0.5, shape.tail_rows)
            self._fit(Case(scope, entrant, experiment, "", ""), shape, ranker, difficulty)

    def add_splits(self, dataset: str, shape: Shape, rankers: Mapping[Entrant, Ranker]) -> None:
        """Splits that each test on a third of the same rows."""
        pool = 3 * shape.tail_rows
        rows = self._rng.normal(0, _ROW**0.5, pool)
        difficulties = {x: rows + self._rng.normal(0, _METHOD**0.5, pool) for x in rankers}
        for number in range(SPLITS):
            scope, tested = Scope(dataset, split=f"xc{number}"), self._rng.random(pool) < 1 / 3
            for entrant, ranker in rankers.items():
                case = Case(scope, entrant, "splits", "", "")
                self._fit(case, shape, ranker._replace(seeds=1), difficulties[entrant][tested])

    def verdict(self, judge: Callable[[Results], Claim]) -> Verdict:
        found = judge(self).verdict
        vars(self).clear()  # The report's caches keep every run that they have seen.
        return found

    def _fit(self, case: Case, shape: Shape, ranker: Ranker, difficulty: np.ndarray) -> None:
        shared, own = (_SEED * ranker.luck) ** 0.5, (_SEED * (1 - ranker.luck)) ** 0.5
        difficulty = difficulty + self._rng.normal(0, shared, (ranker.seeds, 1))
        difficulty += self._rng.normal(0, own, difficulty.shape)
        limits = special.ndtri(np.multiply(shape.chances, ranker.strength))
        assert (np.diff(limits) >= 0).all(), "A hit at one k is a hit at every larger k."
        ranks = np.array([*KS, np.inf])[np.searchsorted(limits, difficulty)]
        line = {"kind": "labels", "status": "ok", "reason": "", "tail_fraction": 0.1}
        self.datasets[case.scope.dataset] = line
        scope = self.settled(case.scope)
        self._ranks[scope, case.entrant] = ranks, shape
        self._cases.append(case._replace(scope=scope))

    def row_values(self, scope: Scope, entrant: Entrant, metric: str) -> np.ndarray | None:
        """Rows without a tail label add nothing to any sum, so they count only as a factor."""
        if (found := self._ranks.get((self.settled(scope), entrant))) is None:
            return None
        (ranks, shape), (family, k) = found, metric.split("@")
        gain = 1 / int(k) if family == "P" else 1 / np.log2(1 + ranks)
        return np.asarray((ranks <= int(k)) * (gain * 100 * shape.tail_rows / shape.rows))

    def value(self, scope: Scope, entrant: Entrant, metric: str) -> Summary | None:
        rows = self.row_values(scope, entrant, metric)
        return None if rows is None else Summary(rows.sum() / rows.size, None, None, None, 1, "")

    def hits(self, scope: Scope) -> Any:
        return SimpleNamespace(test_rows=1, train_rows=2)
