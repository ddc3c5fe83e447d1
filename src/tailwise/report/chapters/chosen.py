"""The tables and figures that the user chose in the config."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tailwise.report import grid, protocols
from tailwise.report.chapter import Chapter
from tailwise.report.choices import EQUAL_TERMS, Choice, choices
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant, Role
from tailwise.report.figure import COLOURS, GREY, Figure, grid_shape, grid_size, panels
from tailwise.report.metric_names import lower_is_better, row_metrics
from tailwise.report.results import Results, Scope
from tailwise.report.table import Cell, Table
from tailwise.report.targets import Outline, Result, Target, competing, on_equal_terms, own
from tailwise.report.terms import contest_notes, short_ranking_notes
from tailwise.report.text import as_plot_text, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_NAME_LETTERS = 28


def show(results: Results) -> Iterator[Table | Figure]:
    for choice in choices(results.config):
        view = _View(results, choice)
        if view.entrants and view.datasets:
            yield view.table() if choice.kind == "table" else view.figure()


class _View:
    """A choice with its defaults filled in: the cells that its table or figure shows."""

    def __init__(self, results: Results, choice: Choice) -> None:
        self.results, self.choice = results, choice
        self.datasets = list(choice.datasets or results.ran)
        self.metrics = list(choice.metrics or results.at_each_k("P"))
        self.columns = [(labels, metric) for labels in choice.labels for metric in self.metrics]
        tuned = choice.terms == EQUAL_TERMS
        usual = protocols.equal_entrants(results) if tuned else results.competing
        named = list(map(self._entrant, choice.named))
        self.entrants = list(dict.fromkeys([*([] if choice.methods else usual), *named]))
        self.against = named[-1] if choice.against else None
        self.contest = Contest(
            results,
            choice.file_name,
            [Scope(dataset, labels) for dataset in self.datasets for labels in choice.labels],
            self.entrants,
            [metric for metric in self.metrics if metric in row_metrics(results.ks)],
            [self.against] if self.against else [],
        )

    def _entrant(self, text: str) -> Entrant:
        method, variant = self.choice.method_and_variant(text, self.results.config)
        found = (x for x in self.results.entrants() if x[:2] == (method, variant))
        role = Role.EQUAL_TERMS if variant == EQUAL_TERMS else Role.METHOD
        return next(found, Entrant(method, variant, role))

    def _name(self, entrant: Entrant, dataset: str | None = None) -> str:
        """Other tables have one kind of entrant, so their titles leave these variants out."""
        title = self.results.title(entrant, dataset)
        if entrant.role is Role.EQUAL_TERMS and self.choice.terms != EQUAL_TERMS:
            return f"{title} (equal terms)"
        if self.choice.terms == EQUAL_TERMS and entrant.variant == "default":
            return f"{title} (no search)"
        return f"{title} ({entrant.variant})" if entrant.role is Role.PROBE else title

    def _cell(self, scope: Scope, entrant: Entrant, metric: str) -> Cell:
        cell = grid.contest_cell(self.contest, scope, entrant, metric, asked=True)
        if lower_is_better(metric):  # There, to be above all others is to be worst.
            cell = replace(cell, bold=False)
        return cell if self.choice.intervals else replace(cell, low=None, high=None, spread=None)

    def _difference(self, scope: Scope, entrant: Entrant, metric: str) -> Cell:
        found = self.against and self.contest.compare(scope, metric, entrant, self.against)
        return Cell(*found.difference[:3], digits=found.digits) if found else Cell()

    # The words.

    def _title(self) -> str:
        label_sets = listed(f"{labels} labels" for labels in self.choice.labels)
        return self.choice.title or f"{listed(self.metrics)} on {label_sets}"

    def _caption(self) -> str:
        tuned = [entrant.role is Role.EQUAL_TERMS for entrant in self.entrants]
        terms = protocols.EQUAL_TERMS * all(tuned) + protocols.AS_PUBLISHED * (not any(tuned))
        if all(tuned) and "all" in self.choice.labels:
            on_all = [scope for scope in self.contest.scopes if scope.labels == "all"]
            terms += f" {protocols.tuning(replace(self.contest, scopes=on_all))}"
        # What it says of a perfect ranker is not true of every metric, such as PSP@k.
        bounded = all(metric.startswith(("P@", "nDCG@")) for metric in self.metrics)
        scope = grid.PROTOCOL if bounded else "Only tail labels are ranked and judged."
        scope *= list(self.choice.labels) == ["tail"]
        return self.choice.caption or f"{terms} {scope}".strip()

    def _test_notes(self) -> list[str]:
        untested = [metric for metric in self.metrics if metric not in self.contest.metrics]
        notes = [f"There is no paired test of {listed(untested)}."] if untested else []
        notes += contest_notes(self.contest) + short_ranking_notes(self.contest)
        reference = self._name(self.against) if self.against else ""
        return [*grid.significance_notes(self.contest, reference), *notes]

    def _heading(self, labels: str, metric: str) -> str:
        return f"{labels.capitalize()} {metric}"

    # The table.

    def table(self) -> Table:
        parts = [
            (place, difference)
            for place in self.columns
            for difference in (False, True)
            if not difference or (self.choice.differences and place[1] in self.contest.metrics)
        ]
        rows = [
            [self.results.dataset_title(dataset), self._name(entrant, dataset)]
            + [
                (self._difference if difference else self._cell)(Scope(dataset, x), entrant, metric)
                for (x, metric), difference in parts
            ]
            for dataset in self.datasets
            for entrant in self.entrants
        ]
        header = ["Data set", "Method"]
        header += [self._heading(*place) + " difference" * flag for place, flag in parts]
        without_intervals = "Values are in percent, and are means over the random seeds."
        notes = [grid.spread_note(rows) if self.choice.intervals else without_intervals]
        notes += self._test_notes()
        if self.choice.differences and self.against:
            notes += [
                f"A difference is the method's value minus that of {self._name(self.against)}, in "
                "percentage points, with its corrected confidence interval."
            ]
        notes += grid.not_run_notes(self.results, self.datasets)
        name = self.choice.file_name
        return Table(name, self._title(), self._caption(), header, rows, notes, self.contest)

    # The figure.

    def figure(self) -> Figure:
        notes = ["The dots are means over the random seeds."]
        notes += ["The lines are 95% confidence intervals."] * self.choice.intervals
        notes += [*self._test_notes(), *grid.not_run_notes(self.results, self.datasets)]
        lines = max(len(textwrap.wrap(self._name(x), _NAME_LETTERS)) for x in self.entrants)
        count, height = len(self.datasets) * len(self.columns), 0.08 + 0.13 * lines
        rows = grid_shape(count, self._across)[0]
        size = grid_size(count)[0], rows * (height * len(self.entrants) + 0.75)
        caption = " ".join([self._caption(), *notes]).strip()
        return Figure(self.choice.file_name, self._title(), caption, self._draw, size)

    @property
    def _across(self) -> int:
        """Where the page allows it, a data set has a row of panels to itself."""
        return len(self.columns) if 1 < len(self.columns) < 3 else 3

    def _draw(self, canvas: Canvas) -> None:
        places = [(Scope(name, x), metric) for name in self.datasets for x, metric in self.columns]
        titles = [self.results.dataset_title(scope.dataset) for scope, _ in places]
        plots = panels(canvas, titles, self._across, sharey=True)
        for axes, place in zip(plots, places, strict=True):
            self._panel(axes, *place)
        names = (textwrap.fill(as_plot_text(self._name(x)), _NAME_LETTERS) for x in self.entrants)
        plots[0].set_yticks(range(len(self.entrants)), list(names))
        plots[0].set_ylim(len(self.entrants) - 0.5, -0.5)

    def _panel(self, axes: Axes, scope: Scope, metric: str) -> None:
        for place, entrant in enumerate(self.entrants):
            cell = self._cell(scope, entrant, metric)
            colour = COLOURS[1] if entrant == self.against else COLOURS[0]
            if isinstance(cell.value, float):
                if cell.low is not None and cell.high is not None:
                    axes.plot([cell.low, cell.high], [place, place], color=colour)
                axes.plot(cell.value, place, "o", color=colour)
            axes.text(
                1.02,
                place,
                replace(cell, spread=None).lines()[0],
                transform=axes.get_yaxis_transform(),
                va="center_baseline",
                size=7,
                color=colour if isinstance(cell.value, float) else GREY,
                weight="bold" if cell.bold else "normal",
            )
        axes.set_xlim(left=0)
        axes.set_xlabel(f"{self._heading(scope.labels, metric)} (%)")
        axes.tick_params(axis="y", length=0)


def targets(outline: Outline) -> Iterator[Target]:
    for choice in choices(outline.config):
        needs = partial(_is_shown, choice, outline.config)
        yield Target(choice.file_name, (needs,), choice.kind == "figure")


def _is_shown(choice: Choice, config: Mapping[str, Any], result: Result) -> bool:
    tuned = choice.terms == EQUAL_TERMS
    usual = (on_equal_terms(result) or own(result)) if tuned else competing(result)
    named = (result.method, result.variant) in (
        choice.method_and_variant(text, config) for text in choice.named
    )
    here = result.split == "default" and result.dataset in (choice.datasets or [result.dataset])
    return here and (named or (usual and not choice.methods))


CHAPTER = Chapter("Your tables and figures", show, place=0, targets=targets)
