"""The paper's Figure 2: raw against label-specific features, on head labels and on the tail."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.papers.tail.published import BR, TAIL, numbered
from tailwise.papers.tail.tables import SECTION
from tailwise.report.chapter import Chapter
from tailwise.report.entrants import Entrant, Role
from tailwise.report.figure import COLOURS, Figure, grid_size, legend_below, panels
from tailwise.report.results import Results, Scope
from tailwise.report.targets import figure, of

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

HEAD_BR, HEAD_TAIL = (Entrant(method, "head-sample", Role.PROBE) for method in ("br", "tail"))


def trials(setup: Setup) -> Iterator[Trial]:
    size = setup.config["head_sample"]
    if {"tail", "br"} <= set(setup.methods):
        for entrant, settings in ((HEAD_TAIL, {"head_sample": size}), (HEAD_BR, {})):
            yield Trial(
                *entrant,
                settings,
                "head_sample",
                size,
                label_sets=("head-sample",),
                head_sample=size,
                precision_only=True,
            )


def _with_head_sample(results: Results) -> list[str]:
    """The data sets on which both kinds of feature were tried on both kinds of label."""
    return [
        name
        for name in results.ran
        if {HEAD_BR, HEAD_TAIL} <= set(results.entrants(Scope(name, "head-sample")))
        and {BR, TAIL} <= set(results.entrants(Scope(name)))
    ]


def show(results: Results) -> Iterator[Figure]:
    datasets = _with_head_sample(results)
    if datasets:
        yield Figure(
            "figure2",
            numbered(results, "Figure 2", "Raw against label-specific features"),
            "The same kind of linear learner on each kind of feature, with 95% intervals. A seeded "
            "sample of head labels is ranked and judged on its own, as the tail labels are.",
            partial(_draw, results, datasets),
            grid_size(len(datasets)),
            "By its caption, raw features usually help head labels rather than tail labels, and "
            "label-specific features clearly raise P@1 on the tail. It prints no values.",
        )


def _draw(results: Results, datasets: list[str], canvas: Canvas) -> None:
    metric = f"P@{results.ks[0]}"
    kinds = (
        (-0.19, (HEAD_BR, BR), "#9A9A9A", "Raw features (BR)"),
        (0.19, (HEAD_TAIL, TAIL), COLOURS[1], "Label-specific features (TAIL)"),
    )
    titles = [results.dataset_title(name) for name in datasets]
    for axes, dataset in zip(panels(canvas, titles), datasets, strict=True):
        for shift, entrants, colour, label in kinds:
            for place, labels in enumerate(("head-sample", "tail")):
                value = results.value(Scope(dataset, labels), entrants[place], metric)
                if value and value.mean is not None:
                    x, low, high = place + shift, value.low or 0, value.high or 0
                    axes.bar(x, value.mean, 0.36, color=colour, label=label)
                    axes.plot([x, x], [low, high], color="black", lw=0.9)
                    axes.annotate(
                        f"{value.mean:.2f}",
                        (x, high),
                        (0, 2),
                        textcoords="offset points",
                        ha="center",
                        size=7,
                    )
        axes.set_xticks([0, 1], ["Sample of head labels", "Tail labels"])
        axes.set(ylabel=f"{metric} (%)", ylim=(0, axes.get_ylim()[1] * 1.08))
        axes.grid(axis="x", visible=False)
    legend_below(canvas)


TARGETS = [figure("figure2", of("head-labels"), of("methods", [BR.method, TAIL.method]))]

EXPERIMENT = Experiment("head-labels", trials)
CHAPTER = Chapter(SECTION, show, place=22, targets=TARGETS)
