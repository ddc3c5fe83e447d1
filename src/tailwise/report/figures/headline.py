"""The main finding in one picture: tail precision by method and data set."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from tailwise.report.contest import Contest
from tailwise.report.entrants import PERFECT, POOLED, TAIL, Entrant, is_users
from tailwise.report.figure import (
    COLOURS,
    GREY,
    PAGE_WIDTH,
    Figure,
    grid_shape,
    legend_below,
    panels,
)
from tailwise.report.published import printed
from tailwise.report.results import Scope
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MOST_COLUMNS = 5


def figures(contest: Contest) -> Iterator[Figure]:
    if not contest.scopes or not contest.entrants:
        return
    title = f"Tail {contest.metrics[0]} by method and data set"
    caption = (
        "Means over seeds, with 95% intervals over test rows. Methods share the test rows, so a "
        "paired test can separate two whose intervals overlap. The ceiling is what a perfect "
        "ranker gets."
    )
    height = (
        grid_shape(len(contest.scopes), _MOST_COLUMNS)[0] * (0.2 * len(contest.entrants) + 0.8)
        + 0.3
    )
    yield Figure("headline", title, caption, partial(_draw, contest), (PAGE_WIDTH, height))


def _draw(contest: Contest, canvas: Canvas) -> None:
    order = _best_first(contest)
    names = [contest.results.dataset_title(scope.dataset) for scope in contest.scopes]
    grid = panels(canvas, names, _MOST_COLUMNS, sharey=True)
    for axes, scope in zip(grid, contest.scopes, strict=True):
        _panel(contest, axes, scope, order)
    titles = [contest.results.title(entrant) for entrant in order]
    grid[0].set_yticks(range(len(order)), list(map(as_plot_text, titles)))
    grid[0].set_ylim(len(order) - 0.4, -0.6)
    # The figure is also shown on its own, so it explains its own marks.
    for mark, meaning in (("†", "reconstruction"), ("‡", "own features")):
        if any(mark in title for title in titles):
            grid[0].plot([], [], " ", label=f"{mark} {meaning}")
    legend_below(canvas)


def _best_first(contest: Contest) -> list[Entrant]:
    """The entrants by their mean share of the best value on each data set."""
    shares: dict[Entrant, list[float]] = {}
    for scope in contest.scopes:
        standing = contest.standing(scope, contest.metrics[0])
        for entrant, value in standing.items():
            shares.setdefault(entrant, []).append(value / (max(standing.values()) or 1))
    return sorted(shares, key=lambda entrant: -sum(shares[entrant]) / len(shares[entrant]))


def _panel(contest: Contest, axes: Axes, scope: Scope, order: list[Entrant]) -> None:
    results, metric = contest.results, contest.metrics[0]
    theirs = printed(results, 2, 3)
    axes.plot([], [], "o-", color=GREY, label="measured, with 95% interval")
    for place, entrant in enumerate(order):
        value = results.value(scope, entrant, metric)
        colour = {POOLED: COLOURS[0], TAIL: COLOURS[1]}.get(entrant, GREY)
        colour = COLOURS[2] if is_users(entrant) else colour
        if value and value.mean is not None and value.low is not None and value.high is not None:
            axes.plot([value.low, value.high], [place, place], color=colour)
            axes.plot(value.mean, place, "o", color=colour)
            where = axes.get_yaxis_transform()
            axes.text(
                1,
                place,
                f"{value.mean:.2f}",
                color=colour,
                transform=where,
                ha="right",
                va="center_baseline",
                size=7,
            )
        else:
            words = "undefined" if value else "not run"
            axes.annotate(
                words,
                (0, place),
                (3, 0),
                textcoords="offset points",
                color=GREY,
                va="center",
                size=7,
            )
        if published := theirs.get((scope.dataset, entrant), {}).get(metric):
            axes.plot(
                published, place, "x", color="black", mew=0.9, label="printed in the TAIL paper"
            )
    ceiling = results.mean(scope, PERFECT, metric)
    axes.set_xlabel(f"Tail {metric} (%)" + ("" if ceiling is None else f"\nceiling {ceiling:.2f}"))
    axes.set_xlim(
        0,
        max(axes.get_xlim()[1], 0.1)
        * (1.04 + 0.06 * grid_shape(len(contest.scopes), _MOST_COLUMNS)[1]),
    )
    axes.grid(visible=False)
    for place in range(0, len(order), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="#F3F3F3", lw=0, zorder=0)
    axes.tick_params(axis="y", length=0)
