"""The TAIL paper's three figures."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tailwise.report.contest import Contest
from tailwise.report.entrants import BR, HEAD_BR, HEAD_TAIL, PERFECT, TAIL
from tailwise.report.figure import COLOURS, Figure, grid_size, legend_below, panels
from tailwise.report.results import Results, Scope, is_true
from tailwise.report.tables.grid import numbered
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


def label_frequencies(results: Results) -> Iterator[Figure]:
    table = results.read("label_counts")
    datasets = [] if table is None else [x for x in results.ran if (table["dataset"] == x).any()]
    if table is None or not datasets:
        return

    def draw(canvas: Canvas) -> None:
        titles = [results.dataset_title(name) for name in datasets]
        for axes, dataset in zip(panels(canvas, titles), datasets, strict=True):
            labels = table[(table["dataset"] == dataset) & (table["count"] > 0)]
            counts, places = np.unique(labels["count"], return_counts=True)
            edges = np.concatenate([[0], np.cumsum(places)])
            cut = int(labels["tail"].map(is_true).sum())
            axes.stairs(counts, edges, baseline=None, color=COLOURS[0], lw=1.3)
            axes.axvspan(0, cut, color=COLOURS[1], alpha=0.12, lw=0)
            axes.axvline(cut, color=COLOURS[1], lw=0.9)
            at_cut = counts[np.searchsorted(edges, cut) - 1]
            words = f"tail: {cut:,}\nlabels with\n≤ {at_cut:,} row{'s' * int(at_cut != 1)}"
            share = cut / edges[-1]
            left = 0.03 + (share if share < 0.45 else 0)
            axes.text(left, 0.97, words, transform=axes.transAxes, va="top", size=7)
            axes.set(yscale="log", xlim=(0, edges[-1] * 1.02), ylabel="Training rows")
            axes.set_ylim(10 ** np.floor(np.log10(counts[0])) * 0.8, max(counts[-1] * 1.5, 12))
            axes.yaxis.set_major_formatter("{x:,.0f}")
            axes.yaxis.set_minor_formatter("")
            axes.set_xlabel("Labels, rarest first")

    yield Figure(
        "figure1",
        numbered(results, "Figure 1", "How often each label occurs"),
        "The line marks the cut between tail and head. Labels without a training row are left out.",
        draw,
        grid_size(len(datasets), extra=0),
        "It shows Wiki10, where over 70% of the labels have at most 15 training rows.",
    )


def _with_head_sample(results: Results) -> list[str]:
    """The data sets on which both kinds of feature were tried on both kinds of label."""
    return [
        name
        for name in results.ran
        if {HEAD_BR, HEAD_TAIL} <= set(results.entrants(Scope(name, "head-sample")))
        and {BR, TAIL} <= set(results.entrants(Scope(name)))
    ]


def feature_kinds(results: Results) -> Iterator[Figure]:
    datasets = _with_head_sample(results)
    if datasets:
        yield Figure(
            "figure2",
            numbered(results, "Figure 2", "Raw against label-specific features"),
            "The same kind of linear learner on each kind of feature, with 95% intervals. A seeded "
            "sample of head labels is ranked and judged on its own, as the tail labels are.",
            partial(_draw_feature_kinds, results, datasets),
            grid_size(len(datasets)),
            "By its caption, raw features usually help head labels rather than tail labels, and "
            "label-specific features clearly raise P@1 on the tail. It prints no values.",
        )


def _draw_feature_kinds(results: Results, datasets: list[str], canvas: Canvas) -> None:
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


def tail_sizes(contest: Contest) -> Iterator[Figure]:
    datasets = list(dict.fromkeys(scope.dataset for scope in contest.scopes))
    if datasets:
        yield Figure(
            "figure3",
            numbered(contest.results, "Figure 3", "Precision by the size of the tail"),
            "Means over seeds; a whisker is one standard deviation over seeds. A larger tail gives "
            "more test rows a tail label, so the ceiling rises with it.",
            partial(_draw_tail_sizes, contest, datasets),
            grid_size(len(datasets)),
            "By its text, P@5 rises with the size of the tail, and TAIL is above LEML, FastXML and "
            "SLEEC at every size. It prints no values.",
        )


def _draw_tail_sizes(contest: Contest, datasets: list[str], canvas: Canvas) -> None:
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
            axes.bar(
                places - 0.4 + (number + 0.5) * width,
                np.array([x and x.mean for x in values], float),
                width,
                yerr=np.array([x and x.spread for x in values], float),
                error_kw={"lw": 0.8},
                color=colours.get(entrant, COLOURS[1]),
                label=as_plot_text(results.title(entrant)),
            )
        ticks = [
            f"{100 * (x.fraction or 0):g}%\n({results.mean(x, PERFECT, metric) or 0:.1f})"
            for x in scopes
        ]
        axes.set_xticks(places, ticks)
        axes.set(xlabel="Share of labels in the tail (and ceiling)", ylabel=f"Tail {metric} (%)")
        axes.grid(axis="x", visible=False)
    legend_below(canvas)
