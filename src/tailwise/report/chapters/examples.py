"""How many training rows a label needs: recall by label frequency, as a curve and as a table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import cycle, takewhile
from typing import TYPE_CHECKING, NamedTuple

from tailwise.report.chapter import Chapter
from tailwise.report.chapters.metrics import by_frequency
from tailwise.report.entrants import Entrant
from tailwise.report.figure import (
    MARKERS,
    Figure,
    grid_size,
    legend_below,
    line_styles,
    panels,
)
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table
from tailwise.report.targets import figure, on_all_labels, table
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_GOALS = 25, 50, 75
_MOST_CURVES = 3
_CAVEAT = (
    "Each group holds different labels, so giving one label more rows may help it less or more "
    "than this suggests."
)


class Point(NamedTuple):
    """The recall of the labels whose training rows number from `start`, as `name` says."""

    start: int
    name: str
    recall: float
    low: float
    high: float


#: Each data set's curves, by entrant.
Curves = dict[str, dict[Entrant, list[Point]]]


def show(results: Results) -> Iterator[Table | Figure]:
    k = results.ks[-1]
    bins = by_frequency(results, f"recall@{k}-micro")
    curves = {name: found for name in results.ran if (found := _curves(results, name, bins))}
    if not curves:
        return
    yield Figure(
        "examples-curve",
        "How many examples a label needs",
        f"The labels are grouped by their number of training rows. The curves show how often a "
        f"true label is among a test row's first {k} suggestions, with 95% confidence intervals. "
        f"They are those of the best untuned methods, up to {_MOST_CURVES}, going by the mean over "
        f"the groups. {_CAVEAT}",
        partial(_draw, results, curves),
        grid_size(len(curves), 2.4, 0.5),
    )
    rows = [
        [results.dataset_title(name), results.title(x, name), *(needed(curve, y) for y in _GOALS)]
        for name in curves
        for x, curve in curves[name].items()
    ]
    caption = (
        f"Each cell gives the number of training rows from which labels reliably reach that "
        f"recall@{k}: the whole 95% confidence interval of every such group of labels is at or "
        f"above it. The groups are those of the curve. {_CAVEAT}"
    )
    header = ["Data set", "Method", *(f"For {goal}%" for goal in _GOALS)]
    yield Table("examples-needed", "Training rows needed for a recall", caption, header, rows)


def needed(curve: list[Point], goal: float) -> str:
    reached = list(takewhile(lambda point: point.low >= goal, reversed(curve)))
    return f"{reached[-1].start:,} or more" if reached else "not reached"


def _curves(results: Results, dataset: str, bins: list[str]) -> dict[Entrant, list[Point]]:
    """Best first. Labels with no training row are left out, since they rank last by rule."""
    curves: dict[Entrant, list[Point]] = {}
    for entrant in results.competing:
        for metric in bins:
            name, start = re.findall(r"\[count ((\d+).*)\]", metric)[0]
            value = results.value(Scope(dataset, "all"), entrant, metric)
            recall, low, high = value[:3] if value else (None, None, None)
            if int(start) and recall is not None and low is not None and high is not None:
                curves.setdefault(entrant, []).append(Point(int(start), name, recall, low, high))
    return dict(sorted(curves.items(), key=lambda item: -sum(x.recall for x in item[1])))


def _draw(results: Results, curves: Curves, canvas: Canvas) -> None:
    drawn = {name: list(found)[:_MOST_CURVES] for name, found in curves.items()}
    entrants = dict.fromkeys(entrant for each in drawn.values() for entrant in each)
    styles = dict(zip(entrants, zip(line_styles(), cycle(MARKERS)), strict=False))
    plots = panels(canvas, list(map(results.dataset_title, curves)), sharey=True)
    for axes, dataset in zip(plots, curves, strict=True):
        for entrant in drawn[dataset]:
            _, names, recalls, lows, highs = zip(*curves[dataset][entrant], strict=True)
            places, (line, marker) = range(len(names)), styles[entrant]
            label = as_plot_text(results.plain_title(entrant))
            axes.plot(places, recalls, marker=marker, label=label, clip_on=False, **line)
            axes.fill_between(places, lows, highs, color=line["color"], alpha=0.15, lw=0)
            axes.set_xticks(places, names, rotation=35, ha="right", rotation_mode="anchor")
        axes.set(xlabel="Training rows of the label", ylim=(0, 100))
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel(f"Recall@{results.ks[-1]} (%)")
    legend_below(canvas, 3 if len(curves) == 1 else 5)


TARGETS = [figure("examples-curve", on_all_labels), table("examples-needed", on_all_labels)]

CHAPTER = Chapter("Results by training rows", show, place=10, targets=TARGETS)
