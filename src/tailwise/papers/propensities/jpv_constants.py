"""Score the same predictions under JPV with other constants, or with fewer training rows.

In metrics.csv, `variant` is `counts`, its control `one-count`, `grid`, or the share of the rows
that is kept. For a share, `propensity` is `jpv`, its control `n-held`, or their difference
`n-alone`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from tailwise._jpv import USUAL_A, USUAL_B, jpv
from tailwise.base.stages import Size
from tailwise.data.dataset import Dataset
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.experiments.panels import panel_figure
from tailwise.metrics import Judge
from tailwise.metrics.hits import hit_matrix
from tailwise.papers.propensities.effect_lines import baseline, effect_line
from tailwise.papers.propensities.lookup import SECTION, measured
from tailwise.papers.propensities.sweep import JPV_CONSTANTS, USUAL_JPV
from tailwise.propensity.missing import by_row
from tailwise.ranking import Ranking
from tailwise.report.chapter import Chapter
from tailwise.report.entrants import Entrant
from tailwise.report.figure import Figure
from tailwise.report.lines import Line, Metric, model_name
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.targets import figure, of, table
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AS = (0.3, 0.4, 0.5, USUAL_A, 0.6, 0.8, 1.0)
_BS = (0.1, 0.4, USUAL_B, 2.6, 10)
#: The shares of the training rows that are kept, and how often each is drawn.
_SHARES, _DRAWS = {"half": 0.5, "quarter": 0.25, "tenth": 0.1}, 10
_AUTHORS_PAIRS = {name: JPV_CONSTANTS[name] for name in ("Wikipedia", "default", "Amazon")}
_ESTIMATE, GAP, RISE = "PSP@1-unnormalised", "PSP@1-gap", "PSP@1-unnormalised-rise"


def tasks(setup: Setup, size: Size) -> Iterator[Task]:
    seconds = len(setup.methods) * size.test_rows * 1e-4
    yield Task(measure, {"seed": setup.seeds[0]}, takes_rankings=True, seconds=seconds)


def measure(data: Dataset, rankings: Mapping[str, Ranking], seed: int) -> Iterator[Line]:
    if rankings and data.test.Y.nnz:
        yield from under_constants(data, rankings, seed)
        method = baseline(rankings)
        yield from unnormalised(data, method, rankings[method].suggested[:, :1], seed)


def under_constants(data: Dataset, rankings: Mapping[str, Ranking], seed: int) -> Iterator[Line]:
    """Yield PSP@1 under each of the authors' pairs of constants, and the gap between two of them.

    In the control, every label has the same count, so the gap must vanish.
    """
    counts = data.train.label_counts
    variants = {"counts": counts, "one-count": np.full(len(counts), counts.mean())}
    for variant, used in variants.items():
        judges = {
            name: Judge(data.test.Y, np.arange(len(used)), jpv(used, len(data.train), *pair), 1)
            for name, pair in JPV_CONSTANTS.items()
        }
        for method, ranking in rankings.items():
            line = _columns(method, variant, seed)
            rows = {x: by_row(*judge.hits(ranking).terms("PSP@1")) for x, judge in judges.items()}
            yield effect_line(rows["Wikipedia"] - rows["Amazon"], **line, metric=GAP)
            for name, values in rows.items() if variant == "counts" else ():
                model = _name(*JPV_CONSTANTS[name])
                yield Metric(**line, propensity=model, metric="PSP@1", percent=values.mean())


def unnormalised(data: Dataset, method: str, top: np.ndarray, seed: int) -> Iterator[Line]:
    """Yield unnormalised PSP@1 over a grid of constants, and from shares of the training rows.

    The control takes its label frequencies from the same share, but keeps the full number of rows.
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
                yield effect_line(values, **line, propensity=name, metric=RISE)


def show(results: Results) -> Iterator[Table | Figure]:
    yield _constants_table(results)
    yield _rows_table(results)
    yield from panel_figure(
        results,
        measured(results, EXPERIMENT.name).datasets,
        _draw,
        "jpv-estimates",
        "One set of predictions, and the precision that JPV estimates for it",
        "Unnormalised PSP@1 of the same predictions under different constants A and B. The "
        "observed labels cannot tell which pair is right, except that no precision can exceed "
        "100%.",
    )


def _constants_table(results: Results) -> Table:
    found, rows = measured(results, EXPERIMENT.name), []
    models = [_name(*pair) for pair in _AUTHORS_PAIRS.values()]
    for dataset in found.datasets:
        for method in found.methods(dataset):
            names = results.dataset_title(dataset), results.title(Entrant(method), dataset)
            values = (found.percents(dataset, "counts", method, x, "PSP@1")[0] for x in models)
            gaps = (found.effect(dataset, x, method, "", GAP) for x in ("counts", "one-count"))
            rows.append([*names, *values, *gaps])
    pairs = (f"{a}, {b} ({name})" for name, (a, b) in _AUTHORS_PAIRS.items())
    return Table(
        "jpv-constants",
        "PSP@1 under the constants that JPV's authors give",
        "Normalised PSP@1 of the same predictions, in percent. The authors estimated A and B on "
        "Wikipedia and on Amazon, and the default is the mean of the two. The gap is Wikipedia's "
        "column minus Amazon's, with a 95% interval over test rows.",
        ["Data set", "Method", *pairs, "Gap", "Control: gap if all labels had one count"],
        rows,
    )


def _rows_table(results: Results) -> Table:
    found, rows = measured(results, EXPERIMENT.name), []
    for dataset in found.datasets:
        method = baseline(found.methods(dataset))
        title = f"{results.dataset_title(dataset)}, {results.title(Entrant(method), dataset)}"
        from_all = found.percents(dataset, "grid", method, USUAL_JPV, _ESTIMATE)[0]
        for share in _SHARES:
            rises = (found.effect(dataset, share, method, x, RISE) for x in ("jpv", "n-held"))
            rows.append([title, from_all, f"A {share}", *rises])
    return Table(
        "jpv-rows",
        "JPV's estimate of precision from fewer training rows",
        "The rise in unnormalised PSP@1, in points, when JPV counts the labels in only a random "
        "share of the training rows. The predictions stay the same, and so does their true "
        f"precision. The 95% intervals are over test rows and {_DRAWS} draws of the share.",
        ["Predictions", "From all rows", "Rows kept", "Rise", "Control: rise with n held"],
        rows,
        [
            "The control takes the label frequencies from the same share, but gives JPV the full "
            "number of rows, n. Any rise that remains comes from the noise of small counts."
        ],
    )


def _draw(results: Results, dataset: str, axes: Axes) -> None:
    found = measured(results, EXPERIMENT.name)
    method = baseline(found.methods(dataset))

    def estimate(a: float, b: float) -> float:
        return found.percents(dataset, "grid", method, _name(a, b), _ESTIMATE)[0]

    for b in _BS:
        axes.plot(_AS, [estimate(a, b) for a in _AS], label=f"B = {b}")
    theirs = np.transpose([(a, estimate(a, b)) for a, b in _AUTHORS_PAIRS.values()])
    axes.plot(*theirs, "o", color="black", label="The authors' pairs")
    axes.axhline(100, color="black", linewidth=0.6)
    title = as_plot_text(results.title(Entrant(method), dataset))
    axes.set(xlabel="A", ylabel=f"Estimated P@1 of {title}, %")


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
