"""Paired tests between methods, with Bonferroni's correction for multiple comparisons."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from tailwise.metrics.uncertainty import ALPHA, Difference, paired_test, resplit_test
from tailwise.report.entrants import Entrant
from tailwise.report.results import Results, Scope, Summary
from tailwise.report.text import signed

#: A function of the significance level, such as `partial(resplit_test, differences, 0.25)`.
Test = Callable[[float], Difference]
_Key = TypeVar("_Key")


class Comparison(NamedTuple):
    """How far one method is above another, in points, with a corrected interval and p-value."""

    difference: Difference
    adjusted_p: float

    @classmethod
    def of(cls, test: Test, family: int) -> Comparison:
        """One of `family` tests, with Bonferroni's correction."""
        difference = test(ALPHA / family)
        return cls(difference, min(1.0, family * difference.p))

    @property
    def above(self) -> bool:
        return self.difference.low > 0

    @property
    def below(self) -> bool:
        return self.difference.high < 0

    @property
    def digits(self) -> int:
        """The decimals that show on which side of zero the interval ends."""
        ends = [end for end in self.difference[1:3] if end]
        return next((n for n in range(2, 6) if all(round(end, n) for end in ends)), 6)

    def reversed(self) -> Comparison:
        mean, low, high, p = self.difference
        return Comparison(Difference(-mean, -high, -low, p), self.adjusted_p)

    def __str__(self) -> str:
        mean, low, high = (signed(value, self.digits) for value in self.difference[:3])
        strength = "significant" if self.above or self.below else "not significant"
        return f"{mean} ({low} to {high}, {strength})"


def corrected(tests: Mapping[_Key, Test | None]) -> dict[_Key, Comparison]:
    """Run tests as one family. None stands for a test that the run lacks the results for."""
    present = {key: test for key, test in tests.items() if test}
    return {key: Comparison.of(test, len(present)) for key, test in present.items()}


class Pair(NamedTuple):
    scope: Scope
    metric: str
    first: Entrant
    second: Entrant


@dataclass(frozen=True)
class Contest:
    """A comparison of several methods, in several metrics and scopes.

    Its tests on a data set are corrected as one family: all pairs of methods, in all metrics. A
    table shows only how each method does against the `references` and the best method. But the
    results decide which is best, so any pair might have been shown, and all must count.
    """

    results: Results
    name: str
    scopes: Sequence[Scope]
    entrants: Sequence[Entrant]
    metrics: Sequence[str]
    references: Sequence[Entrant] = ()
    #: For a scope that stands for several overlapping splits, those splits.
    repeats: Mapping[Scope, Sequence[Scope]] = field(default_factory=dict)

    def value(self, scope: Scope, entrant: Entrant, metric: str) -> Summary | None:
        if scope not in self.repeats:
            return self.results.value(scope, entrant, metric)
        values = list(self._by_split(scope, entrant, metric).values())
        if len(values) < 2:
            return None
        mean, low, high, _ = resplit_test(np.array(values), self._test_to_train(scope))
        return Summary(mean, max(low, 0.0), high, float(np.std(values, ddof=1)), len(values), "")

    def test(
        self, scope: Scope, metric: str, first: Entrant, second: Entrant, share: float = 1.0
    ) -> Test | None:
        """The test of `first` against a share of `second`, for a family of the caller's own."""
        if scope in self.repeats:
            ours, theirs = (self._by_split(scope, each, metric) for each in (first, second))
            gaps = [ours[split] - share * theirs[split] for split in ours if split in theirs]
            if len(gaps) < 2:
                return None
            return functools.partial(
                resplit_test, unrounded(np.array(gaps)), self._test_to_train(scope)
            )
        rows, others = (self._rows(scope, each, metric) for each in (first, second))
        if rows is None or others is None:
            return None
        return functools.partial(paired_test, rows, share * others)

    def standing(self, scope: Scope, metric: str) -> dict[Entrant, float]:
        """The value of each entrant that has one, best first."""
        values = {entrant: self.value(scope, entrant, metric) for entrant in self.entrants}
        means = {key: x.mean for key, x in values.items() if x and x.mean is not None}
        return dict(sorted(means.items(), key=lambda item: -item[1]))

    def compare(
        self, scope: Scope, metric: str, first: Entrant, second: Entrant
    ) -> Comparison | None:
        pair = Pair(scope, same_as(metric), first, second)
        present = self._fields.get(pair[:2], ())
        if first == second or first not in present or second not in present:
            return None
        if pair not in self._compared:
            test = self.test(*pair)
            self._compared[pair] = Comparison.of(test, self.family(scope.dataset)) if test else None
        return self._compared[pair]

    def family(self, dataset: str) -> int:
        """The number of comparisons that those on a data set are corrected for.

        A lone pair counts twice, because either of the two may be named the leader.
        """
        fields = (each for (scope, _), each in self._fields.items() if scope.dataset == dataset)
        return max(2, sum(math.comb(len(each), 2) for each in fields))

    def wins(self, scope: Scope, metric: str, entrant: Entrant) -> bool:
        """Whether an entrant is significantly above every other."""
        others = [other for other in self.standing(scope, metric) if other != entrant]
        found = [self.compare(scope, metric, entrant, other) for other in others]
        return bool(found) and all(each and each.above for each in found)

    @functools.cached_property
    def comparisons(self) -> dict[Pair, Comparison]:
        """The comparisons that the table shows."""
        return {pair: found for pair in self._shown() if (found := self.compare(*pair))}

    def _shown(self) -> Iterator[Pair]:
        for (scope, metric), standing in self._fields.items():
            waiting = [entrant for entrant in self.entrants if entrant in standing]
            for first in [*self.references, *standing[:1]]:
                if first in waiting:
                    waiting.remove(first)
                    yield from (Pair(scope, metric, first, second) for second in waiting)

    @functools.cached_property
    def _fields(self) -> dict[tuple[Scope, str], list[Entrant]]:
        """The entrants that have a value, best first, for each scope and metric."""
        metrics = dict.fromkeys(map(same_as, self.metrics))
        return {(x, name): list(self.standing(x, name)) for x in self.scopes for name in metrics}

    @functools.cached_property
    def _compared(self) -> dict[Pair, Comparison | None]:
        return {}

    @functools.cached_property
    def _rows(self) -> Callable[[Scope, Entrant, str], np.ndarray | None]:
        """One method is tested against many others in turn, so its values are read only once."""
        return functools.lru_cache(maxsize=2)(self.results.row_values)

    def _by_split(self, scope: Scope, entrant: Entrant, metric: str) -> dict[Scope, float]:
        means = {split: self.results.mean(split, entrant, metric) for split in self.repeats[scope]}
        return {split: mean for split, mean in means.items() if mean is not None}

    def _test_to_train(self, scope: Scope) -> float:
        file = self.results.hits(self.repeats[scope][0])
        return file.test_rows / file.train_rows


def unrounded(differences: np.ndarray) -> np.ndarray:
    """Make differences equal if only rounding tells them apart. That happens when two methods
    differ by the same number of hits on every split, and must not count as variance."""
    same = np.ptp(differences) < 0.003
    return np.full(len(differences), differences.mean().round(2)) if same else differences


def same_as(metric: str) -> str:
    """nDCG@1 is P@1. Testing it twice would only weaken the other tests."""
    return {"nDCG@1": "P@1", "PSnDCG@1": "PSP@1"}.get(metric, metric)
