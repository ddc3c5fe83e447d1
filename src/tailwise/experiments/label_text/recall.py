"""The figure of recall by label frequency, with label text and without it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tailwise.experiments.label_text import NAME, TITLE, WITHOUT
from tailwise.report import figure, targets
from tailwise.report.chapter import Chapter
from tailwise.report.chapters.metrics import recall_by_frequency
from tailwise.report.entrants import Entrant
from tailwise.report.results import Results, Scope
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


def show(results: Results) -> Iterator[figure.Figure]:
    for without in (x for x in results.entrants() if x.variant == WITHOUT):
        datasets = [x for x in results.ran if without in results.entrants(Scope(x, "all"))]
        for full in results.plain(without.method) if datasets else ():
            k, title = results.ks[-1], results.title(full)
            yield figure.Figure(
                f"{full.method}-{NAME}-recall",
                f"How many true labels {title} finds, with label text and without it",
                f"All labels are ranked together. Each point is the share of true labels that are "
                f"among a test row's top {k}, for the labels with that many training rows. The "
                "bars are 95% intervals.",
                partial(_draw, results, datasets, full, without),
                figure.grid_size(len(datasets), height=2.0),
            )


def _draw(
    results: Results, datasets: list[str], full: Entrant, without: Entrant, canvas: Canvas
) -> None:
    k, title = results.ks[-1], as_plot_text(results.title(full))
    metrics = recall_by_frequency(results, k)
    buckets = [metric.rpartition(" ")[2].rstrip("]") for metric in metrics]
    panels = figure.panels(canvas, [results.dataset_title(x) for x in datasets], sharey=True)
    for axes, dataset in zip(panels, datasets, strict=True):
        for entrant, words, colour, marker in (
            (full, "with", figure.COLOURS[0], "o"),
            (without, "without", figure.GREY, "s"),
        ):
            values = (results.value(Scope(dataset, "all"), entrant, x) for x in metrics)
            points = {at: x for at, x in enumerate(values) if x and x.mean is not None}
            means, lows, highs = np.array([x[:3] for x in points.values()], float).reshape(-1, 3).T
            label = f"{title} {words} label text"
            axes.plot(list(points), means, marker=marker, color=colour, label=label)
            axes.vlines(list(points), lows, highs, color=colour, linewidth=0.8)
        axes.set_xticks(range(len(buckets)), buckets, fontsize=6)
        axes.set(xlabel="Training rows of the label", ylim=(0, 100))
    canvas.supylabel(f"True labels found in the top {k} (%)", fontsize=8)
    figure.legend_below(canvas)


def _targets(outline: targets.Outline) -> Iterator[targets.Target]:
    compared = filter(targets.of(NAME, variant=WITHOUT, split="default"), outline.results)
    for method in sorted({result.method for result in compared}):
        without = targets.of(NAME, [method], variant=WITHOUT, split="default")
        yield targets.figure(f"{method}-{NAME}-recall", without, targets.of("methods", [method]))


CHAPTER = Chapter(TITLE, show, place=19, targets=_targets)
