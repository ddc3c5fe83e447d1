"""The figures of the propensities poster, and of simulated missing labels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tailwise._jpv import jpv
from tailwise.papers.propensities.lookup import SECTION, TITLES, measured
from tailwise.papers.propensities.missing_labels import ASSUMED, REMOVALS, estimator_error
from tailwise.papers.propensities.sweep import JPV_CONSTANTS
from tailwise.report.chapter import Chapter
from tailwise.report.figure import (
    COLOURS,
    GREY,
    MARKERS,
    PAGE_WIDTH,
    Figure,
    grid_size,
    legend_below,
    line_styles,
    panels,
)
from tailwise.report.results import Results
from tailwise.report.targets import AUDIT, Outline, Target, figure, of
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MODELS = "jpv", "jpv-fitted", "power-law", "richards", "pejl-product", "constant", "none"
_COLOURS = dict(zip(_MODELS, COLOURS, strict=True))


def show(results: Results) -> list[Figure]:
    makers = *[long_tails, jpv_curves] * results.with_papers, measured_curves, estimator_errors
    return [made for make in makers if (made := make(results))]


def long_tails(results: Results) -> Figure | None:
    table = results.table("label_counts")
    if not results.ran:
        return None

    def draw(canvas: Canvas) -> None:
        axes = canvas.subplots()
        for dataset, line in zip(results.ran, line_styles(), strict=False):
            counts = np.sort(table["count"][table["dataset"] == dataset].to_numpy())[::-1]
            counts = counts[counts > 0]
            # Only the corners of the steps: a point for every label would bloat the PDF.
            ends = np.flatnonzero(np.diff(counts, append=0))
            ranks = np.union1d(ends, np.append(0, ends[:-1] + 1)) if ends.size else ends
            label = as_plot_text(results.dataset_title(dataset))
            axes.loglog(ranks + 1, counts[ranks], label=label, **line)
        axes.set(xlabel="Labels, from the most frequent", ylabel="Training rows with the label")
        legend_below(canvas, 3)

    caption = "How often each label occurs in the training rows. Labels that never do are left out."
    return Figure("long-tails", "Long-tailed label distributions", caption, draw, (4.6, 3.0))


def jpv_curves(results: Results) -> Figure | None:
    used = measured(results, "evaluation")
    if not used.datasets:
        return None

    def draw(canvas: Canvas) -> None:
        ours, constants, sizes = panels(
            canvas, ["In this run", "JPV's usual A, B", "JPV as n grows"], sharey=True
        )
        for dataset, line in zip(used.datasets, line_styles(), strict=False):
            counts, propensities = used.curve(dataset, used.models(dataset)[0])
            label = as_plot_text(results.dataset_title(dataset))
            ours.plot(counts, propensities, label=label, **line)
        ours.set(ylabel="Propensity", ylim=(0, 1.02))
        _count_axis(ours)
        counts = np.geomspace(1, 1e5, 60)
        for name, (a, b) in JPV_CONSTANTS.items():
            constants.semilogx(counts, jpv(counts, 1e6, a, b), label=f"{a}, {b} ({name})")
        constants.set_xlabel("Training count, of a million rows")
        rows = np.geomspace(1e4, 1e11, 60)
        for one_in in (100, 1000, 10_000):
            curve = [jpv(n / one_in, n, *JPV_CONSTANTS["default"]) for n in rows]
            sizes.semilogx(rows, curve, label=f"On 1 row in {one_in:,}")
        sizes.set_xlabel("Training rows n")
        for axes in (ours, constants, sizes):
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25))

    return Figure(
        "jpv-propensities",
        "Propensities by label frequency",
        "Left: the propensities behind this run's PSP@k. Middle and right: JPV's formula. For a "
        "label of fixed frequency it tends to 1 as rows are added, although labelling more rows "
        "in the same way leaves the share of missing labels as it was.",
        draw,
        (PAGE_WIDTH, 2.5 + 0.16 * max(3, len(used.datasets))),
    )


def measured_curves(results: Results) -> Figure | None:
    found = measured(results, "controlled")
    if not found.datasets:
        return None

    def draw(canvas: Canvas) -> None:
        grid = panels(canvas, [results.dataset_title(each) for each in found.datasets], sharey=True)
        for axes, dataset in zip(grid, found.datasets, strict=True):
            direct = found.curve(dataset, "direct")
            axes.plot(
                *direct, ".", color=GREY, alpha=0.45, markeredgewidth=0, label="Direct estimates"
            )
            for model in ("jpv", "jpv-fitted", "power-law", "richards", "pejl-product"):
                axes.plot(*found.curve(dataset, model), color=_COLOURS[model], label=TITLES[model])
            axes.set_yscale("log")
            _count_axis(axes)
        grid[0].set_ylabel("Propensity")
        legend_below(canvas, 6 if len(grid) > 1 else 3)

    return Figure(
        "controlled-propensities",
        "Measured propensities and the models' curves",
        "Each dot is a label's direct estimate from the validation users of the first repeat. PEJL "
        "sees no controlled rating; its line is the mean of the labels with each count.",
        draw,
        grid_size(len(found.datasets), 2.5),
        "On Yahoo! R3, the poster's default JPV runs from about 0.11 to 0.75. At the most frequent "
        "label its power law is near 0.47, Richards near 0.13 and fitted JPV near 0.04."
        if results.with_papers
        else "",
    )


def estimator_errors(results: Results) -> Figure | None:
    datasets = measured(results, "missing-labels").datasets
    if not datasets:
        return None

    def draw(canvas: Canvas) -> None:
        grid = panels(canvas, [results.dataset_title(dataset) for dataset in datasets])
        places = np.arange(len(REMOVALS))
        for axes, dataset in zip(grid, datasets, strict=True):
            axes.axhline(0, color="black", linewidth=0.6)
            for number, assumed in enumerate(ASSUMED):
                errors = [estimator_error(results, dataset, each, assumed, 1) for each in REMOVALS]
                axes.errorbar(
                    places + 0.14 * (number - 2),
                    [bias for bias, _ in errors],
                    [spread for _, spread in errors],
                    fmt=MARKERS[number],
                    color=_COLOURS[assumed],
                    label=TITLES[assumed],
                )
            axes.set_xticks(places, [TITLES[each] for each in REMOVALS])
            axes.set_xlabel("Labels removed under")
            axes.xaxis.grid(False)
        grid[0].set_ylabel("Estimate minus true P@1, points")
        legend_below(canvas, 5 if len(grid) > 1 else 3)

    return Figure(
        "missing-bias",
        "The error of PSP@1 under matched and mismatched propensities",
        "Unnormalised PSP@1 on artificially thinned test labels, minus P@1 on the complete ones: "
        "the mean and one standard deviation over removals. Markers show the model that the "
        "evaluation assumes.",
        draw,
        grid_size(len(datasets), 2.5),
    )


def _count_axis(axes: Axes) -> None:
    """Logarithmic, but with room for labels that have no training row."""
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set(xlabel="Training count", xlim=(0.7 * axes.dataLim.x0 - 0.3, 1.5 * axes.dataLim.x1))


def targets(outline: Outline) -> Iterator[Target]:
    if outline.config["show"]["papers"]:
        yield from (figure(name, of(AUDIT)) for name in ("long-tails", "jpv-propensities"))
    yield figure("controlled-propensities", of("controlled"))
    yield figure("missing-bias", of("missing-labels"))


CHAPTER = Chapter(SECTION, show, place=60, targets=targets)
