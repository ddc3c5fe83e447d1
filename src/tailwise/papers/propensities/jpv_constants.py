"""What the same predictions score under JPV with other constants, or with fewer training rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from tailwise._jpv import USUAL_A, USUAL_B, jpv
from tailwise.base.stages import Size
from tailwise.data.dataset import Dataset
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.metrics import Judge
from tailwise.metrics.hits import hit_matrix
from tailwise.papers.propensities.effect_lines import effect_line
from tailwise.papers.propensities.effects import (
    SLIGHT,
    baseline,
    effect_cell,
    effect_test,
    marked,
    parts_from,
    points,
)
from tailwise.papers.propensities.lookup import SECTION, SOURCE, measured
from tailwise.papers.propensities.sweep import JPV_CONSTANTS, USUAL_JPV
from tailwise.propensity.missing import by_row
from tailwise.ranking import Ranking
from tailwise.report.chapter import Chapter
from tailwise.report.claim import Claim, Verdict, all_of
from tailwise.report.contest import Comparison
from tailwise.report.entrants import Entrant
from tailwise.report.figure import Figure, grid_size, legend_below, panels
from tailwise.report.findings import between, from_parts
from tailwise.report.lines import Line, Metric, model_name
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.targets import figure, of, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_AS = (0.3, 0.4, 0.5, USUAL_A, 0.6, 0.8, 1.0)
_BS = (0.1, 0.4, USUAL_B, 2.6, 10)
#: The parts of the training rows that are kept, and how often each is drawn.
_SHARES, _DRAWS = {"half": 0.5, "quarter": 0.25, "tenth": 0.1}, 10
_ESTIMATE, _GAP, _RISE = "PSP@1-unnormalised", "PSP@1-gap", "PSP@1-unnormalised-rise"


def tasks(setup: Setup, size: Size) -> Iterator[Task]:
    seconds = len(setup.methods) * size.test_rows * 1e-4
    yield Task(measure, {"seed": setup.seeds[0]}, takes_rankings=True, seconds=seconds)


def measure(data: Dataset, rankings: Mapping[str, Ranking], seed: int) -> Iterator[Line]:
    if rankings and data.test.Y.nnz:
        yield from under_constants(data, rankings, seed)
        method = baseline(rankings)
        yield from unnormalised(data, method, rankings[method].suggested[:, :1], seed)


def under_constants(data: Dataset, rankings: Mapping[str, Ranking], seed: int) -> Iterator[Line]:
    """PSP@1 under the authors' constants. In the control, every label has the same count."""
    counts = data.train.label_counts
    for variant, used in {
        "counts": counts,
        "one-count": np.full(len(counts), counts.mean()),
    }.items():
        judges = {
            name: Judge(data.test.Y, np.arange(len(used)), jpv(used, len(data.train), *pair), 1)
            for name, pair in JPV_CONSTANTS.items()
        }
        for method, ranking in rankings.items():
            line = _columns(method, variant, seed)
            rows = {x: by_row(*judge.hits(ranking).terms("PSP@1")) for x, judge in judges.items()}
            yield effect_line(rows["Wikipedia"] - rows["Amazon"], **line, metric=_GAP)
            for name, values in rows.items() if variant == "counts" else ():
                model = _name(*JPV_CONSTANTS[name])
                yield Metric(**line, propensity=model, metric="PSP@1", percent=values.mean())


def unnormalised(data: Dataset, method: str, top: np.ndarray, seed: int) -> Iterator[Line]:
    """The estimate of precision over a grid of constants, and from parts of the training rows.

    The control takes its label frequencies from the same part, but keeps the number of rows.
    """
    counts, n_rows, hits = data.train.label_counts, len(data.train), hit_matrix(data.test.Y, top)

    def estimate(counts: np.ndarray, n: int, a: float = USUAL_A, b: float = USUAL_B) -> np.ndarray:
        return np.ravel(100 * hits / jpv(counts, n, a, b)[top])

    for a, b in product(_AS, _BS):
        line, percent = _columns(method, "grid", seed), estimate(counts, n_rows, a, b).mean()
        yield Metric(**line, propensity=_name(a, b), metric=_ESTIMATE, percent=percent)
    whole, rng = estimate(counts, n_rows), np.random.default_rng(seed)
    for (variant, share), draw in product(_SHARES.items(), range(_DRAWS)):
        if (n := round(share * n_rows)) >= 3:
            drawn = data.train.Y[rng.choice(n_rows, n, replace=False)]
            fewer = np.bincount(drawn.indices, minlength=len(counts))
            ours, control = estimate(fewer, n), estimate(fewer * n_rows / n, n_rows)
            rises = {"jpv": ours - whole, "n-held": control - whole, "n-alone": ours - control}
            for name, values in rises.items():
                line = _columns(method, variant, draw)
                yield effect_line(values, **line, propensity=name, metric=_RISE)


def show(results: Results) -> Iterator[Table | Figure]:
    found, methods = measured(results, EXPERIMENT.name), _baselines(results)
    pairs = {name: JPV_CONSTANTS[name] for name in ("Wikipedia", "default", "Amazon")}
    yield Table(
        "jpv-constants",
        "PSP@1 under the constants that JPV's authors give",
        "Normalised PSP@1 of the same predictions, in percent. The authors estimated A and B on "
        "Wikipedia and on Amazon, and other data gets their mean. The gap is the first less the "
        "last, with a 95% interval over test rows.",
        [
            *("Data set", "Method", *(f"{a}, {b} ({name})" for name, (a, b) in pairs.items())),
            *("Gap", "Control: gap if all labels had one count"),
        ],
        [
            [
                results.dataset_title(name),
                results.title(Entrant(method), name),
                *(
                    found.percents(name, "counts", method, _name(*x), "PSP@1")[0]
                    for x in pairs.values()
                ),
                *(effect_cell(found, name, x, method, "", _GAP) for x in ("counts", "one-count")),
            ]
            for name in found.datasets
            for method in found.methods(name)
        ],
    )
    titles = {
        name: f"{results.dataset_title(name)}, {results.title(Entrant(method), name)}"
        for name, method in methods.items()
    }
    yield Table(
        "jpv-rows",
        "JPV's estimate of precision from fewer training rows",
        "How far unnormalised PSP@1 of the same predictions rises, in points, when JPV counts the "
        "labels in a random part of the training rows. The precision that it estimates stays the "
        f"same. The 95% intervals are over test rows and {_DRAWS} draws.",
        ["Predictions", "From all rows", "Rows kept", "Rise", "Control: rise with n held"],
        [
            [
                titles[name],
                found.percents(name, "grid", method, USUAL_JPV, _ESTIMATE)[0],
                f"A {part}",
                *(effect_cell(found, name, part, method, x, _RISE) for x in ("jpv", "n-held")),
            ]
            for name, method in methods.items()
            for part in _SHARES
        ],
        [
            "The control takes the labels' frequencies from the same part, but tells JPV the full "
            "number of rows. What is left there comes from the noise of small counts."
        ],
    )

    def draw(canvas: Canvas) -> None:
        grid = panels(canvas, list(titles.values()))
        for axes, (name, method) in zip(grid, methods.items(), strict=True):
            at = {
                pair: found.percents(name, "grid", method, _name(*pair), _ESTIMATE)[0]
                for pair in product(_AS, _BS)
            }
            for b in _BS:
                axes.plot(_AS, [at[a, b] for a in _AS], label=f"B = {b}")
            theirs = np.array([(a, at[a, b]) for a, b in pairs.values()]).T
            axes.plot(*theirs, "o", color="black", label="The authors' pairs")
            axes.axhline(100, color="black", linewidth=0.6)
            axes.set_xlabel("A")
        grid[0].set_ylabel("Estimated P@1, %")
        legend_below(canvas, 6 if len(grid) > 1 else 3)

    if methods:
        yield Figure(
            "jpv-estimates",
            "One set of predictions, and the precision that JPV estimates for it",
            "Unnormalised PSP@1 under other constants. The observed labels cannot say which pair "
            "is right, except that no precision is above 100%.",
            draw,
            grid_size(len(methods), 2.5),
        )


def constants_move_scores(results: Results) -> Claim:
    found, methods = measured(results, EXPERIMENT.name), _baselines(results)

    def judge(dataset: str, gaps: dict[str, Comparison]) -> tuple[Verdict, str]:
        return marked(gaps[_GAP]), (
            f"PSP@1 of {results.title(Entrant(methods[dataset]))} under Wikipedia's constants, "
            f"less that under Amazon's, is {points(gaps[_GAP])} points"
        )

    tests = {x: {_GAP: effect_test(found, x, "counts", m, "", _GAP)} for x, m in methods.items()}
    return from_parts(
        parts_from(results, tests, judge),
        "constants-move-scores",
        SOURCE,
        "The arbitrary choice of JPV's constants A and B changes the scores that are reported.",
        "Holds if, on every real data set, the two pairs that JPV's authors estimated are shown to "
        f"give the same predictions normalised PSP@1 more than {SLIGHT:g} point apart.",
        ["jpv-constants", "jpv-estimates"],
        "the `jpv-constants` experiment on real data",
    )


def rows_move_estimates(results: Results) -> Claim:
    found, methods = measured(results, EXPERIMENT.name), _baselines(results)

    def judge(dataset: str, rises: dict[str, Comparison]) -> tuple[Verdict, str]:
        return all_of(between(each, low=SLIGHT) for each in rises.values()), (
            f"from half the training rows, the estimate for "
            f"{results.title(Entrant(methods[dataset]))} moves by {points(rises['jpv'])} points, "
            f"of which {points(rises['n-alone'])} come from the number of rows alone"
        )

    tests = {
        name: {x: effect_test(found, name, "half", method, x, _RISE) for x in ("jpv", "n-alone")}
        for name, method in methods.items()
    }
    return from_parts(
        parts_from(results, tests, judge),
        "rows-move-estimates",
        SOURCE,
        "With fewer training rows, JPV credits the same predictions with a higher precision.",
        "Holds if, on every real data set, counting the labels in half the training rows is shown "
        f"to raise unnormalised PSP@1 by more than {SLIGHT:g} point, and by that much more than "
        "the control, in which JPV is told the full number of rows.",
        ["jpv-rows", "jpv-propensities"],
        "the `jpv-constants` experiment on real data",
    )


def _baselines(results: Results) -> dict[str, str]:
    found = measured(results, EXPERIMENT.name)
    return {dataset: baseline(found.methods(dataset)) for dataset in found.datasets}


def _columns(method: str, variant: str, seed: int) -> dict[str, Any]:
    return {"split": EXPERIMENT.name, "method": method, "variant": variant, "seed": seed}


def _name(a: float, b: float) -> str:
    return model_name("jpv", {"a": a, "b": b})


TARGETS = [
    table("jpv-constants", of("jpv-constants"), of("methods")),
    table("jpv-rows", of("jpv-constants"), of("methods")),
    figure("jpv-estimates", of("jpv-constants"), of("methods")),
]

EXPERIMENT = Experiment("jpv-constants", tasks=tasks)
CHAPTER = Chapter(SECTION, show, place=65, targets=TARGETS)
