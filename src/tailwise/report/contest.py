"""A family of paired comparisons, corrected together. A table and its claims share one."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tailwise.metrics.uncertainty import ALPHA, Difference, holm, paired_test, resplit_test
from tailwise.report.entrants import Entrant
from tailwise.report.results import Results, Scope, Summary
from tailwise.report.text import signed


class Comparison(NamedTuple):
    """How far one method is above another, in points, with the p-value after correction."""

    difference: Difference
    adjusted_p: float

    @property
    def above(self) -> bool:
        return self.adjusted_p < ALPHA and self.difference.mean > 0

    @property
    def below(self) -> bool:
        return self.adjusted_p < ALPHA and self.difference.mean < 0

    def reversed(self) -> Comparison:
        mean, low, high, p = self.difference
        return Comparison(Difference(-mean, -high, -low, p), self.adjusted_p)

    def __str__(self) -> str:
        mean, low, high, _ = self.difference
        strength = "significant" if self.above or self.below else "not significant"
        return f"{signed(mean)} ({signed(low)} to {signed(high)}, {strength})"


def corrected(differences: Sequence[Difference]) -> list[Comparison]:
    adjusted = holm([difference.p for difference in differences])
    return [Comparison(each, float(p)) for each, p in zip(differences, adjusted, strict=True)]


class Pair(NamedTuple):
    scope: Scope
    metric: str
    first: Entrant
    second: Entrant


@dataclass(frozen=True)
class Contest:
    """Methods side by side. Each meets the `references`, and the leader of each metric."""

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

    def standing(self, scope: Scope, metric: str) -> dict[Entrant, float]:
        """The value of each entrant that has one, best first."""
        values = {entrant: self.value(scope, entrant, metric) for entrant in self.entrants}
        means = {key: x.mean for key, x in values.items() if x and x.mean is not None}
        return dict(sorted(means.items(), key=lambda item: -item[1]))

    def compare(
        self, scope: Scope, metric: str, first: Entrant, second: Entrant
    ) -> Comparison | None:
        metric = _same_as(metric)
        opposite = self.comparisons.get(Pair(scope, metric, second, first))
        found = self.comparisons.get(Pair(scope, metric, first, second))
        return opposite.reversed() if opposite else found

    def wins(self, scope: Scope, metric: str, entrant: Entrant) -> bool:
        """Whether an entrant is significantly above every other."""
        others = [other for other in self.standing(scope, metric) if other != entrant]
        found = [self.compare(scope, metric, entrant, other) for other in others]
        return bool(found) and all(each and each.above for each in found)

    @functools.cached_property
    def comparisons(self) -> dict[Pair, Comparison]:
        metrics = dict.fromkeys(map(_same_as, self.metrics))
        tested = dict(
            test
            for scope in self.scopes
            for metric in metrics
            for test in self._tests(scope, metric)
        )
        return dict(zip(tested, corrected(list(tested.values())), strict=True))

    def _tests(self, scope: Scope, metric: str) -> Iterator[tuple[Pair, Difference]]:
        standing = list(self.standing(scope, metric))
        rows = functools.cache(lambda entrant: self.results.row_values(scope, entrant, metric))
        waiting = [entrant for entrant in self.entrants if entrant in standing]
        for first in [*self.references, *standing[:1]]:
            if first not in waiting:
                continue
            waiting.remove(first)
            for second in waiting:
                pair = Pair(scope, metric, first, second)
                if scope in self.repeats:
                    yield from self._test_over_splits(pair)
                elif (ours := rows(first)) is not None and (theirs := rows(second)) is not None:
                    yield pair, paired_test(ours, theirs)

    def _test_over_splits(self, pair: Pair) -> Iterator[tuple[Pair, Difference]]:
        first, second = (self._by_split(pair.scope, each, pair.metric) for each in pair[2:])
        differences = [first[split] - second[split] for split in first if split in second]
        if len(differences) > 1:
            yield pair, resplit_test(np.array(differences), self._test_to_train(pair.scope))

    def _by_split(self, scope: Scope, entrant: Entrant, metric: str) -> dict[Scope, float]:
        means = {split: self.results.mean(split, entrant, metric) for split in self.repeats[scope]}
        return {split: mean for split, mean in means.items() if mean is not None}

    def _test_to_train(self, scope: Scope) -> float:
        file = self.results.hits(self.repeats[scope][0])
        return file.test_rows / file.train_rows


def _same_as(metric: str) -> str:
    """nDCG@1 is P@1. Testing it twice would only weaken the other tests."""
    return {"nDCG@1": "P@1", "PSnDCG@1": "PSP@1"}.get(metric, metric)
