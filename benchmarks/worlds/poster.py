"""Worlds for the claims of the propensities poster. The data sets are synthetic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.worlds import World, ratings
from benchmarks.worlds.rankers import SyntheticRun
from benchmarks.worlds.ratings import COAT_SIZE, YAHOO_SIZE, jpv_with, power_law
from tailwise._jpv import USUAL_A, USUAL_B, jpv
from tailwise.data.dataset import Dataset, Rows, as_features, as_labels
from tailwise.papers.propensities import (
    claims,
    jpv_constants,
    jpv_fit,
    missing_by_row,
    missing_together,
)
from tailwise.papers.propensities.effect_lines import effect_line
from tailwise.papers.propensities.missing_labels import COMMON, HARM, RARE
from tailwise.propensity.missing import by_row
from tailwise.ranking import Ranking
from tailwise.ranking.top import rank_scores
from tailwise.report.claim import Claim, Verdict
from tailwise.report.entrants import Entrant
from tailwise.report.lines import Line, Metric, Quantity
from tailwise.report.results import Case, Results, Scope, Summary

#: As many test rows as Bibtex has, and as many training rows.
_TEST, _TRAIN = 2500, 5000
_LINE = {"kind": "labels", "status": "ok", "reason": "", "tail_fraction": 0.1}
_Rng = np.random.Generator


@dataclass(frozen=True)
class _Worlds:
    """Makes the worlds of a claim that reads the lines of one experiment."""

    claim: str
    judge: Callable[[Results], Claim]
    experiment: str
    #: Takes a generator and a world's settings, and gives one data set's lines.
    lines: Callable[..., Iterable[Line]]
    runs: int = 300
    quick_runs: int = 15

    def __call__(self, words: str, true: bool, *settings: Any, clear: bool = False) -> World:
        def judge(rng: _Rng) -> Verdict:
            run, lines = SyntheticRun(rng), list(self.lines(rng, *settings))
            run.datasets["yahoo-r3"] = _LINE  # One claim asks for this name.
            tables = {
                "metrics": self._table(lines, Metric(metric="")),
                "propensities": self._table(lines, Quantity(quantity="", value=0)),
            }
            run.table = cache(tables.__getitem__)
            return run.verdict(self.judge)

        return World(self.claim, words, true, judge, clear, self.runs, self.quick_runs)

    def _table(self, lines: Sequence[Line], blank: Line) -> pd.DataFrame:
        place = {"dataset": "yahoo-r3", "experiment": self.experiment}
        rows = [vars(line) | place for line in lines if type(line) is type(blank)]
        table = pd.DataFrame(rows, columns=list(vars(blank)))
        numbers = table.columns.intersection(["percent", "low", "high", "value"])
        return table.astype(dict.fromkeys(numbers, float))


def _ratings(rng: _Rng, *settings: Any) -> Iterator[Line]:
    return jpv_fit.measure(ratings.draw(rng, *settings), jpv_fit.JUDGED)


def _repeats(
    rng: _Rng, precisions: Sequence[float], users: int, asked: float, repeats: int = 25
) -> Iterator[Line]:
    """Each repeat tests on half of the same users. Half the time, models agree on a user's item.

    The models are in the poster's order. They are not refitted, so repeats are as alike as can be.
    """
    models = "direct", "richards", "pejl-product", "jpv", "power-law", "jpv-fitted"
    luck = np.where(rng.random((6, users)) < 0.5, rng.random(users), rng.random((6, users)))
    hits = luck < np.array(precisions)[:, None] / 100 * asked
    line = partial(
        Metric, variant="unbiased-loss", propensity="controlled", metric="controlled-P@1"
    )
    for seed in range(repeats):
        percents = 100 * hits[:, rng.permutation(users)[: users // 2]].mean(axis=1) / asked
        for model, percent in zip(models, percents, strict=True):
            yield line(method=model, seed=seed, percent=float(f"{percent:.6g}"))


def _harms(rng: _Rng, gap: float, loss: float, luck: float) -> Iterator[Line]:
    """Three repeats on the same rows. `luck` is the spread of a whole repeat, in points."""
    positives, difficulty = rng.random((2, _TEST)) < [[0.3], [0.7]], rng.random((2, _TEST))
    suffering = rng.normal(loss, 10, _TEST)
    for seed in range(3):
        line = partial(Metric, method="none", variant="complete", seed=seed, percent=0)
        yield from (line(metric=name) for name in (RARE, COMMON, "true-P@5"))
        draws = np.where(rng.random((2, _TEST)) < 0.9, difficulty, rng.random((2, _TEST)))
        found = positives & (draws < [[0.35], [0.35 + gap / 100]])
        rare, common = map(by_row, found, positives)
        missing = suffering + rng.normal(0, 5, _TEST) + rng.normal(0, luck)
        for name, values in {"rare": common - rare, "missing": missing}.items():
            yield effect_line(values, method="none", variant=HARM, seed=seed, metric=name)


def _one_label_a_row(
    counts: Sequence[int], labels: np.ndarray, hit: np.ndarray, oddness: Any = 0
) -> tuple[Dataset, dict[str, Ranking]]:
    """Data with these training counts, and a ranking that misses by naming a spare label."""
    train = Rows(
        as_features(np.tile([1, 0], (_TRAIN, 1))),
        as_labels(np.arange(_TRAIN)[:, None] < [*counts, 0]),
    )
    X, each = np.c_[np.ones(_TEST), np.ones(_TEST) + oddness], np.eye(len(counts) + 1)
    ranking = rank_scores(each[np.where(hit, labels, -1)], 1)
    return Dataset(train, Rows(as_features(X), as_labels(each[labels]))), {"br": ranking}


def _typical_rows(rng: _Rng, bias: float) -> Iterator[Line]:
    """Hits and chances both fall on a line with a row's oddness, whose variance is 1/3."""
    p, oddness = jpv(200, _TRAIN, USUAL_A, USUAL_B), rng.uniform(-1, 1, _TEST)
    slope = 3 * bias / 100 / (0.8 * min(p, 1 - p) / p)
    hit, labels = rng.random(_TEST) < 0.6 - slope * oddness, rng.integers(4, size=_TEST)
    return missing_by_row.measure(
        *_one_label_a_row([200] * 4, labels, hit, oddness), rng.integers(2**31)
    )


def _pairs(rng: _Rng, bias: float) -> Iterator[Line]:
    """Only a row whose two labels are both hits is misjudged, by 100 points."""
    kinds = np.searchsorted([bias / 100, 0.6], rng.random(_TEST))
    truth = np.array([[1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1]])[kinds]
    rows = Rows(as_features(np.ones((_TEST, 1))), as_labels(truth))
    rankings = {"br": rank_scores(np.tile(-np.arange(6.0), (_TEST, 1)))}
    return missing_together.measure(
        Dataset(rows, rows), rankings, rng.integers(2**31), removals=100
    )


def _constants(rng: _Rng, gap: float) -> Iterator[Line]:
    """The constants differ in a rare label's part of the weight, and it is hit less often."""
    counts, labels = [30, 2000], rng.integers(2, size=_TEST)
    weights = [1 / jpv(counts, _TRAIN, a, b) for a, b in ((0.5, 0.4), (0.6, 2.6))]
    wikipedia, amazon = (each[0] / each.sum() for each in weights)
    hit = rng.random(_TEST) < 0.2 + labels * gap / 100 / (amazon - wikipedia)
    return jpv_constants.under_constants(*_one_label_a_row(counts, labels, hit), seed=0)


def _fewer_rows(rng: _Rng, rise: float) -> Iterator[Line]:
    """One label with 60 training rows, hit so often that the smaller of the two parts is `rise`."""

    def weight(counts: Any, rows: int) -> np.ndarray:
        return 1 / jpv(counts, rows, USUAL_A, USUAL_B)

    halves = np.arange(61)
    chances = stats.hypergeom.pmf(halves, _TRAIN, 60, _TRAIN // 2)
    before = max(weight(60, _TRAIN), chances @ weight(2 * halves, _TRAIN))
    hit = rng.random(_TEST) < rise / 100 / (chances @ weight(halves, _TRAIN // 2) - before)
    data, rankings = _one_label_a_row([60], np.zeros(_TEST, int), hit)
    return jpv_constants.unnormalised(data, "br", rankings["br"].labels, rng.integers(2**31))


class _Weighted(SyntheticRun):
    """Twelve methods on each of two data sets, whose hits weigh from 1 to about 10."""

    def __init__(self, rng: _Rng, best: float, others: float) -> None:
        super().__init__(rng)
        self.datasets, self._values = dict.fromkeys(("one", "two"), _LINE), {}
        for scope in (self.settled(Scope(name, "all")) for name in self.datasets):
            for entrant in (Entrant(f"method{number}") for number in range(12)):
                self._cases.append(Case(scope, entrant, "methods", "", ""))
                hit = rng.random(_TEST) < (others if self._values else best) / 200
                self._values[scope.dataset, entrant] = 100 * hit * (1 + rng.exponential(1, _TEST))

    def row_values(self, scope: Scope, entrant: Entrant, metric: str) -> np.ndarray:
        return np.atleast_2d(self._values[scope.dataset, entrant])

    def value(self, scope: Scope, entrant: Entrant, metric: str) -> Summary:
        return Summary(0, None, None, None, 1, "")


def _normalised(words: str, true: bool, best: float, others: float, clear: bool = False) -> World:
    def judge(rng: _Rng) -> Verdict:
        return _Weighted(rng, best, others).verdict(claims.normalisation_hides)

    return World("normalisation-hides", f"{words}; 2,500 rows", true, judge, clear, 300, 15)


_fit = _Worlds("jpv-fits-badly", claims.jpv_fits_badly, "jpv-fit", _ratings, 100, 5)
_rank = _Worlds(
    "controlled-sets-rank-models", claims.controlled_sets_rank_models, "controlled", _repeats
)
_order = replace(_rank, claim="order-on-yahoo", judge=claims.order_on_yahoo)
_harm = _Worlds("missing-is-not-rare", claims.missing_is_not_rare, "missing-labels", _harms)
_row = _Worlds("rows-bias-estimates", claims.rows_bias_estimates, "missing-by-row", _typical_rows)
_joint = _Worlds(
    "joint-removal-biases", claims.joint_removal_biases, "missing-together", _pairs, 100, 5
)
_ab = _Worlds("constants-move-scores", claims.constants_move_scores, "jpv-constants", _constants)
_n = _Worlds(
    "rows-move-estimates", claims.rows_move_estimates, "jpv-constants", _fewer_rows, 200, 10
)

_USUAL, _FALLING = jpv_with(USUAL_A, USUAL_B), jpv_with(-0.1, -0.99, 1 / jpv_fit.BADLY)
_COAT, _YAHOO, _FULL = (290, 16 / 300), (5400, 0.01), (5400, 1)
_PRINTED = 73.72, 71.23, 68.09, 66.03, 63.53, 48.58

# fmt: off
WORLDS = [
    _fit("JPV is true; Coat's size", False, COAT_SIZE, _USUAL),
    _fit("JPV is true; Yahoo's size, 500 random ratings a user", False,
         YAHOO_SIZE._replace(asked_users=1000, asked_items=500), _USUAL, clear=True),
    _fit("JPV with the lowest B, over 1.25; Coat's size", False, COAT_SIZE, _FALLING),
    _fit("JPV with the lowest B, over 1.25; Yahoo's size", False, YAHOO_SIZE, _FALLING),
    _fit("A power law with γ = 1; Coat's size", True, COAT_SIZE, power_law(1), clear=True),
    _fit("A power law with γ = 0.5; Yahoo's size", True, YAHOO_SIZE, power_law(0.5), clear=True),

    _rank("All models tie; Coat's size", False, [40] * 6, *_COAT),
    _rank("All models tie; Coat's size, 2 repeats", False, [40] * 6, *_COAT, 2),
    # This test has little to spare, so it takes more runs to tell its rate from 5%.
    replace(_rank, runs=1200)("All models tie; Yahoo's size", False, [65] * 6, *_YAHOO),
    _rank("P@1 is as printed; Yahoo's size", True, _PRINTED, *_YAHOO),
    _rank("P@1 is as printed; 5,400 users rate every item", True, _PRINTED, *_FULL, clear=True),

    _order("One pair ties; 5,400 users rate every item", False, (80, 80, 60, 50, 40, 30), *_FULL),
    _order("The order is reversed; Yahoo's size", False, _PRINTED[::-1], *_YAHOO),
    _order("Each is 0.01 points lower; Yahoo's size", True, 65 - np.arange(6) / 100, *_YAHOO),
    _order("P@1 is as printed; Yahoo's size", True, _PRINTED, *_YAHOO),
    _order("Each is 5 points lower; 5,400 users rate every item", True,
           70 - 5 * np.arange(6), *_FULL, clear=True),

    _normalised("All 24 estimates are 100%", False, 100, 100),
    _normalised("All 24 estimates are 85%", False, 85, 85, clear=True),
    _normalised("One estimate is 100.1%, 23 are 70%", True, 100.1, 70),
    _normalised("One estimate is 115%, 23 are 70%", True, 115, 70, clear=True),

    _harm("Rare labels are recalled as well; 2,500 rows", False, 0, 2, 0.1),
    _harm("Removal costs nothing; 2,500 rows", False, 30, 0, 0.1),
    _harm("Removal costs nothing, and repeats are lucky; 2,500 rows", False, 30, 0, 1),
    _harm("Each costs 0.01 points; 2,500 rows", True, 0.01, 0.01, 0.1),
    _harm("Rarity costs 10 points and removal 1; 2,500 rows", True, 10, 1, 0.1, clear=True),

    _row("The bias is 1 point; 2,500 rows", False, 1),
    _row("The bias is 1.01 points; 2,500 rows", True, 1.01),
    _row("The bias is 3 points; 2,500 rows", True, 3, clear=True),

    _joint("The bias is 1 point; 2,500 rows, 100 removals", False, 1),
    _joint("There is no bias; 2,500 rows, 100 removals", False, 0, clear=True),
    _joint("The bias is 3 points; 2,500 rows, 100 removals", True, 3, clear=True),

    _ab("The gap is 1 point; 2,500 rows", False, 1),
    _ab("There is no gap; 2,500 rows", False, 0, clear=True),
    _ab("The gap is 1.01 points; 2,500 rows", True, 1.01),
    _ab("The gap is 1.3 points; 2,500 rows", True, 1.3, clear=True),

    _n("The rise is 1 point; 2,500 rows", False, 1),
    _n("The rise is 0.3 points; 2,500 rows", False, 0.3, clear=True),
    _n("The rise is 3 points; 2,500 rows", True, 3, clear=True),
]
# fmt: on
