"""The paper's Figure 3: precision at other cuts between head and tail."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.papers.tail.published import numbered
from tailwise.papers.tail.tables import SECTION
from tailwise.report import grid
from tailwise.report.chapter import Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import PERFECT, Entrant, Role
from tailwise.report.figure import COLOURS, Figure, grid_size, legend_below, panels
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.targets import figure, of, table
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


def resized(method: str) -> Entrant:
    return Entrant(method, "tail-size", Role.PROBE)


def trials(setup: Setup) -> Iterator[Trial]:
    config, sizes = setup.config, setup.config["tail_sizes"]
    compared = dict.fromkeys([*sizes["methods"], *config["plugins"], *config["predictions"]])
    for method in setup.among(compared):
        for fraction in dict.fromkeys(sizes["fractions"]):
            yield Trial(
                *resized(method),
                # The bound suits the usual tail. A larger one has labels that need more negatives.
                settings={"most_negatives": None} if method == "tail" else {},
                parameter="tail_fraction",
                parameter_value=fraction,
                tail_fraction=fraction,
                label_sets=("tail",),
                precision_only=True,
            )


@cache
def by_size(results: Results) -> Contest:
    cases = results.cases(EXPERIMENT.name)
    scopes = sorted({x.scope for x in cases}, key=lambda x: (results.ran.index(x.dataset), x))
    entrants = [x for x in results.entrants() if x in {case.entrant for case in cases}]
    metric = f"P@{5 if 5 in results.ks else results.ks[-1]}"
    return Contest(results, "tail-sizes", scopes, entrants, [metric], [resized("tail")])


def show(results: Results) -> Iterator[Table | Figure]:
    contest = by_size(results)
    datasets = list(dict.fromkeys(scope.dataset for scope in contest.scopes))
    if datasets:
        yield Figure(
            "figure3",
            numbered(results, "Figure 3", "Precision by the size of the tail"),
            "Means over seeds, with 95% intervals over test rows. A larger tail gives more "
            "test rows a tail label, so precision rises with it. TAIL's negatives are not "
            "bounded here.",
            partial(_draw, contest, datasets),
            grid_size(len(datasets)),
            "By its text, P@5 rises with the size of the tail, and TAIL is above LEML, FastXML and "
            "SLEEC at every size. It prints no values.",
        )
        yield _table(contest)


def _table(contest: Contest) -> Table:
    results, metric, entrants = contest.results, contest.metrics[0], [*contest.entrants, PERFECT]
    rows = [
        [
            results.dataset_title(scope.dataset),
            f"{100 * (scope.fraction or 0):g}%",
            *(grid.contest_cell(contest, scope, entrant, metric) for entrant in entrants),
        ]
        for scope in contest.scopes
    ]
    header = ["Data set", "Tail size", *map(results.title, entrants)]
    title, caption = f"Tail {metric} by the size of the tail", "The size is a share of the labels."
    notes = [grid.spread_note(rows), *grid.significance_notes(contest)]
    return Table(contest.name, title, caption, header, rows, notes, contest)


def _draw(contest: Contest, datasets: list[str], canvas: Canvas) -> None:
    results, metric = contest.results, contest.metrics[0]
    others = [entrant for entrant in contest.entrants if entrant.method != "tail"]
    palette = COLOURS[:1] + COLOURS[2:]
    colours = {x: palette[n % len(palette)] for n, x in enumerate(others)}
    width = 0.8 / len(contest.entrants)
    titles = [results.dataset_title(name) for name in datasets]
    for axes, dataset in zip(panels(canvas, titles), datasets, strict=True):
        scopes = [scope for scope in contest.scopes if scope.dataset == dataset]
        places = np.arange(len(scopes))
        for number, entrant in enumerate(contest.entrants):
            values = [results.value(scope, entrant, metric) for scope in scopes]
            means, lows, highs = np.array([x[:3] if x else [None] * 3 for x in values], float).T
            axes.bar(
                places - 0.4 + (number + 0.5) * width,
                means,
                width,
                yerr=np.abs([means - lows, highs - means]),
                error_kw={"lw": 0.8},
                color=colours.get(entrant, COLOURS[1]),
                label=as_plot_text(results.title(entrant)),
            )
        axes.set_xticks(places, [f"{100 * (x.fraction or 0):g}%" for x in scopes])
        axes.set(xlabel="Share of the labels in the tail", ylabel=f"Tail {metric} (%)")
        axes.grid(axis="x", visible=False)
    legend_below(canvas)


TARGETS = [figure("figure3", of("tail-sizes")), table("tail-sizes", of("tail-sizes"))]

EXPERIMENT = Experiment("tail-sizes", trials)
CHAPTER = Chapter(SECTION, show, place=24, targets=TARGETS)
