"""How a method's precision depends on one of its settings."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tailwise.base.registry import method_class
from tailwise.errors import TailwiseError
from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.experiments.panels import panel_figure
from tailwise.report.chapter import Chapter
from tailwise.report.entrants import Role
from tailwise.report.figure import COLOURS, GREY, MARKERS, Figure
from tailwise.report.grid import plain_table
from tailwise.report.results import Case, Results
from tailwise.report.table import Table
from tailwise.report.targets import Outline, Target, figure, of, table
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WARNING = "These results are on test rows, so they must not be used to choose a setting."


def trials(setup: Setup) -> Iterator[Trial]:
    for key, given in setup.config["sweeps"].items():
        method, swept = (key, given) if isinstance(given, dict) else ("", {key: given})
        for name in setup.among([method or setup.config["swept_method"]]):
            for setting, values in swept.items():
                # To a built-in method, a list would be values to choose from.
                compound = any(isinstance(value, list | dict) for value in values)
                if compound and name not in setup.config["plugins"]:
                    raise TailwiseError(f"sweeps: {setting} takes a list of single values.")
                named = {_spelled(value): value for value in values}
                for shown, value in named.items():
                    variant, settings = f"{setting}={shown}", {setting: value}
                    yield Trial(
                        name, variant, Role.SWEEP, settings, setting, shown, precision_only=True
                    )


def _spelled(value: Any) -> Any:
    """A value as one cell of a table."""
    return json.dumps(value) if isinstance(value, list | dict) else value


def show(results: Results) -> Iterator[Table | Figure]:
    cases = [case for case in results.cases(EXPERIMENT.name) if case.scope.labels == "tail"]
    cases.sort(key=lambda case: (case.entrant.method, case.parameter, _as_number(case)))
    sweeps: dict[tuple[str, str], dict[str, list[Case]]] = {}
    for case in cases:
        sweep = sweeps.setdefault((case.entrant.method, case.parameter), {})
        sweep.setdefault(case.scope.dataset, []).append(case)
    for (method, setting), points in sweeps.items():
        title = results.title(next(iter(points.values()))[0].entrant._replace(variant="default"))
        yield from panel_figure(
            results,
            points,
            partial(_draw, points),
            _figure_name(results.config, method, setting),
            f"{title}'s sensitivity to {setting}",
            "The lines are means over seeds, and the shading shows 95% intervals. A dotted line "
            f"marks the value that the other tables use. {_WARNING}",
        )
    entrants = list(dict.fromkeys(case.entrant for case in cases))
    title, metrics = "Tail precision at each swept value", results.at_each_k("P")
    yield plain_table(results, "sweeps", title, _WARNING, "tail", entrants, metrics)


def _as_number(case: Case) -> float:
    try:
        return float(case.parameter_value)
    except ValueError:  # A value that is not a number sorts last.
        return np.inf


def _usual_value(config: Mapping[str, Any], case: Case) -> Any:
    """The setting's value outside the sweep. A plugin's is known only if the config gives it."""
    method, own = case.entrant.method, config["data"].get(case.scope.dataset, {})
    plugin = config["plugins"].get(method)
    given = plugin.get("settings", {}) if plugin else method_class(method)().get_params()
    given = given | config["settings"].get(method, {}) | own.get("settings", {}).get(method, {})
    return given.get(case.parameter)


def _draw(points: dict[str, list[Case]], results: Results, dataset: str, axes: Axes) -> None:
    cases = points[dataset]
    names, places = [x.parameter_value or "null" for x in cases], list(map(_as_number, cases))
    usual = _usual_value(results.config, cases[0])
    if not np.isfinite(places).all():  # Space the values evenly if some are not numbers.
        places = list(range(len(cases)))
        usual = names.index(str(usual)) if str(usual) in names else None
    elif places[0] > 0 and places[-1] >= 10 * places[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
    if isinstance(usual, int | float):
        axes.axvline(usual, color=GREY, ls=":", lw=1, label="Default")
    for k, colour, marker in zip(results.ks, COLOURS, MARKERS, strict=False):
        values = [results.value(case.scope, case.entrant, f"P@{k}") for case in cases]
        means, lows, highs = np.array([x[:3] if x else [None] * 3 for x in values], float).T
        axes.plot(places, means, marker=marker, color=colour, label=f"P@{k}")
        axes.fill_between(places, lows, highs, color=colour, alpha=0.15, lw=0)
    axes.set_xticks(places, list(map(as_plot_text, names)))
    axes.set(xlabel=as_plot_text(cases[0].parameter), ylabel="Tail precision (%)", ylim=(0, None))


def targets(outline: Outline) -> Iterator[Target]:
    swept = filter(of("sweeps"), outline.results)
    for method, setting in dict.fromkeys((x.method, x.parameter) for x in swept):
        name = _figure_name(outline.config, method, setting)
        yield figure(name, of("sweeps", [method], parameter=setting))
    yield table("sweeps", of("sweeps"))


def _figure_name(config: Mapping[str, Any], method: str, setting: str) -> str:
    return f"sensitivity-{'' if method == config['swept_method'] else f'{method}-'}{setting}"


EXPERIMENT = Experiment("sweeps", trials)
CHAPTER = Chapter("Sensitivity to settings", show, place=30, targets=targets)
