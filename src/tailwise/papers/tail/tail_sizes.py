"""The paper's Figure 3: precision at other cuts between head and tail."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.experiments.panels import panel_figure
from tailwise.papers.tail.published import SECTION, numbered
from tailwise.report import grid
from tailwise.report.chapter import Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import PERFECT, Entrant, Role
from tailwise.report.figure import COLOURS, Figure
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.targets import figure, of, table
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def resized(method: str) -> Entrant:
    """Return the method's variant in this experiment."""
    return Entrant(method, "tail-size", Role.PROBE)


def trials(setup: Setup) -> Iterator[Trial]:
    config, sizes = setup.config, setup.config["tail_sizes"]
    compared = dict.fromkeys([*sizes["methods"], *config["plugins"], *config["predictions"]])
    for method in setup.among(compared):
        for fraction in dict.fromkeys(sizes["fractions"]):
            yield Trial(
                *resized(method),
                # The default limit suits the usual tail. A larger tail needs more negatives.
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
    datasets = dict.fromkeys(scope.dataset for scope in contest.scopes)
    title = numbered(results, "Figure 3", "Precision by the size of the tail")
    caption = (
        "The bars are means over seeds, with 95% intervals over test rows. With a larger tail, "
        "more test rows have a tail label, so precision rises. Here TAIL has no limit on the "
        "number of negative rows that it samples."
    )
    theirs = (
        "Its text says that P@5 rises with the size of the tail, and that TAIL beats LEML, FastXML "
        "and SLEEC at every size. It prints no values."
    )
    yield from panel_figure(results, datasets, _draw, "figure3", title, caption, theirs)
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
    title = f"Tail {metric} by the size of the tail"
    caption = "The size is the share of the labels, from the rarest up, that count as the tail."
    notes = [grid.spread_note(rows), *grid.significance_notes(contest)]
    return Table(contest.name, title, caption, header, rows, notes, contest)


def _draw(results: Results, dataset: str, axes: Axes) -> None:
    contest = by_size(results)
    scopes = [scope for scope in contest.scopes if scope.dataset == dataset]
    metric, places, width = contest.metrics[0], np.arange(len(scopes)), 0.8 / len(contest.entrants)
    other_colours = cycle(COLOURS[:1] + COLOURS[2:])
    for number, entrant in enumerate(contest.entrants):
        values = [results.value(scope, entrant, metric) for scope in scopes]
        means, lows, highs = np.array([x[:3] if x else [None] * 3 for x in values], float).T
        axes.bar(
            places - 0.4 + (number + 0.5) * width,
            means,
            width,
            yerr=np.abs([means - lows, highs - means]),
            error_kw={"lw": 0.8},
            color=COLOURS[1] if entrant.method == "tail" else next(other_colours),
            label=as_plot_text(results.title(entrant)),
        )
    axes.set_xticks(places, [f"{100 * (x.fraction or 0):g}%" for x in scopes])
    axes.set(xlabel="Share of the labels in the tail", ylabel=f"Tail {metric} (%)")
    axes.grid(axis="x", visible=False)


TARGETS = [figure("figure3", of("tail-sizes")), table("tail-sizes", of("tail-sizes"))]

EXPERIMENT = Experiment("tail-sizes", trials)
CHAPTER = Chapter(SECTION, show, place=24, targets=TARGETS)
