"""The paper's Figure 2: raw against label-specific features, on head labels and on the tail."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.experiments.panels import panel_figure
from tailwise.papers.tail.published import BR, SECTION, TAIL, numbered
from tailwise.report.chapter import Chapter
from tailwise.report.entrants import Entrant, Role
from tailwise.report.figure import COLOURS, Figure
from tailwise.report.results import Results, Scope
from tailwise.report.targets import figure, of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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


def show(results: Results) -> Iterator[Figure]:
    datasets = (
        name
        for name in results.ran
        if {HEAD_BR, HEAD_TAIL} <= set(results.entrants(Scope(name, "head-sample")))
        and {BR, TAIL} <= set(results.entrants(Scope(name)))
    )
    title = numbered(results, "Figure 2", "Raw against label-specific features")
    caption = (
        "The same kind of linear classifier is trained on each kind of feature, and the lines are "
        "95% intervals. A random sample of head labels is ranked and evaluated on its own, just as "
        "the tail labels are."
    )
    theirs = (
        "Its caption says that raw features usually help head labels rather than tail labels, and "
        "that label-specific features clearly raise P@1 on the tail. It prints no values."
    )
    return panel_figure(results, datasets, _draw, "figure2", title, caption, theirs)


def _draw(results: Results, dataset: str, axes: Axes) -> None:
    metric = f"P@{results.ks[0]}"
    for shift, entrants, colour, label in (
        (-0.19, (HEAD_BR, BR), "#9A9A9A", "Raw features (BR)"),
        (0.19, (HEAD_TAIL, TAIL), COLOURS[1], "Label-specific features (TAIL)"),
    ):
        for place, labels in enumerate(("head-sample", "tail")):
            value = results.value(Scope(dataset, labels), entrants[place], metric)
            if value and value.mean is not None:
                error = np.abs([[value.mean - (value.low or 0)], [(value.high or 0) - value.mean]])
                bar = axes.bar(
                    place + shift, value.mean, 0.36, yerr=error, color=colour, label=label
                )
                axes.bar_label(bar, fmt="%.2f", padding=2, size=7)
    axes.set_xticks([0, 1], ["Sample of head labels", "Tail labels"])
    axes.set(ylabel=f"{metric} (%)", ylim=(0, axes.get_ylim()[1] * 1.08))
    axes.grid(axis="x", visible=False)


TARGETS = [figure("figure2", of("head-labels"), of("methods", [BR.method, TAIL.method]))]

EXPERIMENT = Experiment("head-labels", trials)
CHAPTER = Chapter(SECTION, show, place=22, targets=TARGETS)
