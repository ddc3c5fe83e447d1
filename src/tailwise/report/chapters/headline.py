"""The main finding, as a picture and a table, by method and data set.

It is the precision on the tail, unless the methods were tuned for all labels only.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from tailwise.report import grid, protocols
from tailwise.report.chapter import BEST, Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import PERFECT, Entrant
from tailwise.report.figure import (
    COLOURS,
    GREY,
    Figure,
    grid_shape,
    grid_size,
    legend_below,
    panels,
)
from tailwise.report.metric_names import row_metrics
from tailwise.report.publication import Printed
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table
from tailwise.report.targets import (
    Outline,
    Target,
    competing,
    figure,
    on_equal_terms,
    own,
    ranks_on_equal_terms,
    table,
)
from tailwise.report.terms import contest_notes, short_ranking_notes
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MOST_COLUMNS = 5
_BESIDE = (
    "In the tail's columns, the same models rank only tail labels. A row without one scores 0."
)


@cache
def as_published(results: Results) -> Contest:
    return protocols.as_published(results, "tail-precision", results.at_each_k("P")[:1])


@cache
def equal_terms(results: Results) -> Contest:
    return protocols.on_equal_terms(results, "equal-terms", "tail", results.at_each_k("P")[:1])


@cache
def first(results: Results) -> Contest:
    """The comparison on equal terms that the report opens with. It may have no scope."""
    on_tail = equal_terms(results)
    if not on_tail.scopes or any(protocols.tuned_for(results, x) == "tail" for x in on_tail.scopes):
        return on_tail
    metric = results.config["final"]["metric"]
    metrics = [metric] if metric in row_metrics(results.ks) else on_tail.metrics
    return protocols.on_equal_terms(results, "equal-terms", "all", metrics)


def deciding(results: Results, dataset: str) -> tuple[Contest, Scope]:
    """The comparison that decides a data set's best method, and the data set's scope in it."""
    for scope in (x for x in first(results).scopes if x.dataset == dataset):
        return first(results), scope
    return as_published(results), Scope(dataset)


def measure(contest: Contest) -> str:
    """Such as `tail P@1`."""
    on_all = any(scope.labels == "all" for scope in contest.scopes)
    return f"{contest.metrics[0]} on all labels" if on_all else f"tail {contest.metrics[0]}"


def show_first(results: Results) -> Iterator[Table | Figure]:
    if (contest := first(results)).scopes:
        yield _figure(contest, "on equal terms", protocols.EQUAL_TERMS, {})
        notes = protocols.equal_terms_notes(contest)
        if contest is equal_terms(results):
            yield _table([contest], "On equal terms", protocols.EQUAL_TERMS, {}, notes)
        else:
            terms = f"{protocols.EQUAL_TERMS} {protocols.tuning(contest)}"
            yield _table([contest, equal_terms(results)], "On equal terms", terms, {}, notes)
    elif results.competing:
        yield _figure(
            as_published(results), "as published", protocols.AS_PUBLISHED, results.printed
        )


def show_published(results: Results) -> Iterator[Table]:
    if results.competing:
        contest, notes = as_published(results), grid.not_run_notes(results, results.shown)
        yield _table([contest], "As published", protocols.AS_PUBLISHED, results.printed, notes)


def _table(
    contests: list[Contest], protocol: str, terms: str, printed: Printed, notes: list[str]
) -> Table:
    """A row for each method, best first, and a column for each data set of each contest."""
    contest, results = contests[0], contests[0].results
    columns = [(each, scope) for each in contests for scope in each.scopes]
    rows: list[list[object]] = []
    for entrant in dict.fromkeys([*_best_first(contest), *contest.entrants, PERFECT]):
        rows.append([results.title(entrant)])
        for each, scope in columns:
            published = printed.get((scope.dataset, entrant), {}).get(metric := each.metrics[0])
            rows[-1].append(grid.contest_cell(each, scope, entrant, metric, published))
    header = ["Method"] + [
        results.dataset_title(scope.dataset) + f": {measure(each)}" * (len(contests) > 1)
        for each, scope in columns
    ]
    notes = [*contest_notes(contest), *short_ranking_notes(contests[-1]), *notes]
    notes = [grid.spread_note(rows), *grid.significance_notes(contest), *notes]
    title = f"{protocol}: {' and '.join(map(measure, contests))} of every method"
    caption = f"{terms} {_BESIDE if contests[1:] else grid.PROTOCOL}"
    return Table(contest.name, title, caption, header, rows, notes, contest)


def _figure(contest: Contest, protocol: str, terms: str, printed: Printed) -> Figure:
    title = f"{_heading(contest)} by method and data set, {protocol}"
    caption = (
        f"{terms} The dots are means over the random seeds, and the lines are 95% confidence "
        "intervals. The methods share their test rows, so a paired test can tell two apart even "
        f"if their intervals overlap. {grid.PROTOCOL * (contest.scopes[0].labels == 'tail')}"
    )
    caption, groups = " ".join([caption.strip(), *contest_notes(contest)]), _groups(contest)
    draw = partial(_draw, groups, protocol, printed)
    width, height = grid_size(len(contest.scopes))[0], sum(map(_height, groups)) + 0.3
    return Figure("headline", title, caption, draw, (width, height))


def _heading(contest: Contest) -> str:
    return measure(contest).replace("tail", "Tail", 1)


def _groups(contest: Contest) -> list[Contest]:
    """Group the data sets that can share a row of panels: one of them has all the methods."""
    ran = {x: frozenset(contest.standing(x, contest.metrics[0])) for x in contest.scopes}
    widest = sorted(ran.values(), key=len, reverse=True)
    groups: dict[frozenset[Entrant], list[Scope]] = {}
    for scope, here in ran.items():
        groups.setdefault(next(each for each in widest if each >= here), []).append(scope)
    return [
        replace(contest, scopes=scopes, entrants=[x for x in contest.entrants if x in entrants])
        for entrants, scopes in groups.items()
    ]


def _height(group: Contest) -> float:
    return grid_shape(len(group.scopes), _MOST_COLUMNS)[0] * (0.2 * len(group.entrants) + 0.8)


def _draw(groups: list[Contest], protocol: str, printed: Printed, canvas: Canvas) -> None:
    heights = list(map(_height, groups))
    parts: Any = canvas.subfigures(len(groups), height_ratios=heights) if groups[1:] else [canvas]
    for group, part in zip(groups, parts, strict=True):
        _draw_group(group, protocol, printed, part)
    legend_below(canvas, 5 if len(canvas.axes) > 1 else 2)


def _draw_group(contest: Contest, protocol: str, printed: Printed, canvas: Canvas) -> None:
    order = _best_first(contest)
    names = [contest.results.dataset_title(scope.dataset) for scope in contest.scopes]
    plots = panels(canvas, names, _MOST_COLUMNS, sharey=True)
    plots[0].plot([], [], "o-", color=GREY, label=f"measured {protocol}, with 95% interval")
    for axes, scope in zip(plots, contest.scopes, strict=True):
        _panel(contest, axes, scope, order, printed)
    titles = [contest.results.title(entrant) for entrant in order]
    plots[0].set_yticks(range(len(order)), list(map(as_plot_text, titles)))
    plots[0].set_ylim(len(order) - 0.4, -0.6)
    # The figure is also shown on its own, so it explains its own marks.
    for mark, meaning in (("†", "reconstruction"), ("‡", "own features")):
        if any(mark in title for title in titles):
            plots[0].plot([], [], " ", label=f"{mark} {meaning}")


def _best_first(contest: Contest) -> list[Entrant]:
    """The entrants by their mean share of the best value on each data set."""
    shares: dict[Entrant, list[float]] = {}
    for scope in contest.scopes:
        standing = contest.standing(scope, contest.metrics[0])
        for entrant, value in standing.items():
            shares.setdefault(entrant, []).append(value / (max(standing.values()) or 1))
    return sorted(shares, key=lambda entrant: -sum(shares[entrant]) / len(shares[entrant]))


def _panel(
    contest: Contest, axes: Axes, scope: Scope, order: list[Entrant], printed: Printed
) -> None:
    results, metric = contest.results, contest.metrics[0]
    colours = dict(zip(results.config["compare_with"], COLOURS[:2], strict=False))
    write = partial(axes.text, transform=axes.get_yaxis_transform(), va="center_baseline", size=7)
    for place, entrant in enumerate(order):
        value = results.value(scope, entrant, metric)
        users = protocols.is_users(results, entrant)
        colour = COLOURS[2] if users else colours.get(entrant.method, GREY)
        if value and value.mean is not None and value.low is not None and value.high is not None:
            axes.plot([value.low, value.high], [place, place], color=colour)
            axes.plot(value.mean, place, "o", color=colour)
            write(1, place, f"{value.mean:.2f}", color=colour, ha="right")
        elif value or not results.unasked(scope.dataset):
            write(0.02, place, "undefined" if value else "not run", color=GREY)
        if published := printed.get((scope.dataset, entrant), {}).get(metric):
            axes.plot(
                published, place, "x", color="black", mew=0.9, label="as printed in the paper"
            )
    ceiling = results.mean(scope, PERFECT, metric)
    axes.set_xlabel(
        f"{_heading(contest)} (%)" + ("" if ceiling is None else f"\nperfect: {ceiling:.2f}")
    )
    axes.set_xlim(
        0,
        max(axes.get_xlim()[1], 0.1)
        * (1.04 + 0.06 * grid_shape(len(contest.scopes), _MOST_COLUMNS)[1]),
    )
    axes.grid(visible=False)
    for place in range(0, len(order), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="#F3F3F3", lw=0, zorder=0)
    axes.tick_params(axis="y", length=0)


def first_targets(outline: Outline) -> list[Target]:
    if not any(map(ranks_on_equal_terms("tail"), outline.results)):
        return [figure("headline", competing)]
    return [figure("headline", on_equal_terms, own), table("equal-terms", on_equal_terms, own)]


FIRST = Chapter(BEST, show_first, place=0, targets=first_targets)
PUBLISHED = Chapter(BEST, show_published, place=2, targets=[table("tail-precision", competing)])
