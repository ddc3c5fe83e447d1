"""The figures of the propensities poster, and of simulated missing labels."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tailwise._jpv import jpv
from tailwise.experiments.panels import panel_figure
from tailwise.papers.propensities.lookup import SECTION, TITLES, measured
from tailwise.papers.propensities.missing_labels import ASSUMED, REMOVALS, estimator_error
from tailwise.papers.propensities.sweep import JPV_CONSTANTS
from tailwise.report import figure as style
from tailwise.report.chapter import Chapter
from tailwise.report.figure import COLOURS, GREY, MARKERS, Figure, line_styles
from tailwise.report.results import Results
from tailwise.report.targets import AUDIT, Outline, Target, figure, of
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MODELS = "jpv", "jpv-fitted", "power-law", "richards", "pejl-product", "constant", "none"
_COLOURS = dict(zip(_MODELS, COLOURS, strict=True))
_POSTERS_CURVES = (
    "On Yahoo! R3, the poster's default JPV runs from about 0.11 to 0.75. At the most frequent "
    "label its power law is near 0.47, Richards near 0.13 and fitted JPV near 0.04."
)


def show(results: Results) -> Iterator[Figure]:
    if results.with_papers and results.ran:
        title, draw = "Long-tailed label distributions", partial(_draw_long_tails, results)
        caption = "How often each label occurs in the training rows, if it occurs at all."
        yield Figure("long-tails", title, caption, draw, (4.6, 3.0))
    if results.with_papers and (used := measured(results, "evaluation").datasets):
        yield Figure(
            "jpv-propensities",
            "Propensities by label frequency",
            "The left panel shows the propensities behind this run's PSP@k, and the other two show "
            "JPV's formula. For a label of fixed frequency, the formula tends to 1 as rows are "
            "added, although labelling more rows in the same way does not change the share of "
            "missing labels.",
            partial(_draw_jpv, results),
            (style.PAGE_WIDTH, 2.5 + 0.16 * max(3, len(used))),
        )
    yield from panel_figure(
        results,
        measured(results, "controlled").datasets,
        _draw_measured,
        "controlled-propensities",
        "Measured propensities and the models' curves",
        "Each dot is a label's direct estimate from the validation users of the first repeat. PEJL "
        "does not use the random ratings, and its line is the mean over the labels with each "
        "count.",
        _POSTERS_CURVES if results.with_papers else "",
        sharey=True,
    )
    yield from panel_figure(
        results,
        measured(results, "missing-labels").datasets,
        _draw_bias,
        "missing-bias",
        "The error of PSP@1 under the right and the wrong propensities",
        "Unnormalised PSP@1 after test labels were removed artificially, minus P@1 on the complete "
        "labels. Each marker is one propensity model that the evaluation assumes, and shows the "
        "mean and one standard deviation over the removals.",
    )


def _draw_long_tails(results: Results, canvas: Canvas) -> None:
    table, axes = results.table("label_counts"), canvas.subplots()
    for dataset, line in zip(results.ran, line_styles(), strict=False):
        counts = np.sort(table["count"][table["dataset"] == dataset].to_numpy())[::-1]
        counts = counts[counts > 0]
        # Draw only the corners of the steps. A point for every label would bloat the PDF.
        ends = np.flatnonzero(np.diff(counts, append=0))
        ranks = np.union1d(ends, np.append(0, ends[:-1] + 1)) if ends.size else ends
        label = as_plot_text(results.dataset_title(dataset))
        axes.loglog(ranks + 1, counts[ranks], label=label, **line)
    axes.set(xlabel="Labels, from the most frequent", ylabel="Training rows with the label")
    style.legend_below(canvas, 3)


def _draw_jpv(results: Results, canvas: Canvas) -> None:
    used, titles = (
        measured(results, "evaluation"),
        ["In this run", "JPV's usual A, B", "JPV as n grows"],
    )
    ours, constants, sizes = style.panels(canvas, titles, sharey=True)
    for dataset, line in zip(used.datasets, line_styles(), strict=False):
        label = as_plot_text(results.dataset_title(dataset))
        ours.plot(*used.curve(dataset, used.models(dataset)[0]), label=label, **line)
    ours.set(ylabel="Propensity", ylim=(0, 1.02))
    _count_axis(ours)
    counts, rows = np.geomspace(1, 1e5, 60), np.geomspace(1e4, 1e11, 60)
    for name, (a, b) in JPV_CONSTANTS.items():
        constants.semilogx(counts, jpv(counts, 1e6, a, b), label=f"{a}, {b} ({name})")
    constants.set_xlabel("Training count, of a million rows")
    for one_in in (100, 1000, 10_000):
        sizes.semilogx(rows, [jpv(n / one_in, n) for n in rows], label=f"On 1 row in {one_in:,}")
    sizes.set_xlabel("Training rows n")
    for axes in (ours, constants, sizes):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25))


def _draw_measured(results: Results, dataset: str, axes: Axes) -> None:
    found = measured(results, "controlled")
    direct = found.curve(dataset, "direct")
    axes.plot(*direct, ".", color=GREY, alpha=0.45, markeredgewidth=0, label="Direct estimates")
    for model in ("jpv", "jpv-fitted", "power-law", "richards", "pejl-product"):
        axes.plot(*found.curve(dataset, model), color=_COLOURS[model], label=TITLES[model])
    axes.set(yscale="log", ylabel="Propensity")
    _count_axis(axes)


def _draw_bias(results: Results, dataset: str, axes: Axes) -> None:
    places = np.arange(len(REMOVALS))
    axes.axhline(0, color="black", linewidth=0.6)
    for number, assumed in enumerate(ASSUMED):
        bias, sd = np.transpose(
            [estimator_error(results, dataset, x, assumed, 1) for x in REMOVALS]
        )
        x, colour = places + 0.14 * (number - 2), _COLOURS[assumed]
        axes.errorbar(x, bias, sd, fmt=MARKERS[number], color=colour, label=TITLES[assumed])
    axes.set_xticks(places, [TITLES[each] for each in REMOVALS])
    axes.set(xlabel="Model that removed the labels", ylabel="Estimate minus true P@1, points")
    axes.xaxis.grid(False)


def _count_axis(axes: Axes) -> None:
    """Make the x axis logarithmic, but with room for labels that have no training row."""
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set(xlabel="Training count", xlim=(0.7 * axes.dataLim.x0 - 0.3, 1.5 * axes.dataLim.x1))


def targets(outline: Outline) -> Iterator[Target]:
    if outline.config["show"]["papers"]:
        yield from (figure(name, of(AUDIT)) for name in ("long-tails", "jpv-propensities"))
    yield figure("controlled-propensities", of("controlled"))
    yield figure("missing-bias", of("missing-labels"))


CHAPTER = Chapter(SECTION, show, place=60, targets=targets)
