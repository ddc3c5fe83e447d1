"""Work out where a search for settings starts and what it may try."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tailwise.base.estimator import Estimator
from tailwise.base.plugins import Plugin, completed, make_plugin
from tailwise.errors import TailwiseError, unknown_name
from tailwise.experiments.contract import Search, Trial
from tailwise.model_selection.strategies import Space, middle, space_with
from tailwise.pipeline import Config


def search_terms(name: str, estimator: Estimator | Plugin, search: Search) -> Config:
    """The `space` of a search, and its `start`, which is the estimator's own settings.

    A setting that lists several values starts at the first. If a range that the estimator declares
    lacks the starting value, the value is added to it. If a range from the config lacks it, the
    search starts in the middle of that range instead.
    """
    ranges = _ranges(name, estimator.ranges(), search)
    usual, start = estimator.starting_point(ranges), {}
    weightings = list(search.features) if estimator.reads_features else [usual["features"]]
    ranges = {"features": weightings, **ranges}
    for key, values in ranges.items():
        is_given = key == "features" or key in search.ranges
        start[key] = middle(values) if is_given and usual[key] not in values else usual[key]
    return {"space": space_with(ranges, start), "start": start}


class Grid(NamedTuple):
    """The listed values of a plugin's settings, and the label set on which they are compared."""

    values: dict[str, list[Any]]
    labels: str


def plugin_for(given: Config, settings: Config, trial: Trial) -> tuple[Plugin, Grid]:
    """Make a trial's plugin, and the grid of any values that the trial lists for its settings.

    The plugin has the first value of each list.
    """
    settings = completed(given).get("settings", {}) | settings
    if not trial.chooses:
        return make_plugin(given, settings), Grid({}, "all")
    labels = settings.pop("choose_on") if "choose_on" in trial.settings else "all"
    if labels not in ("all", "tail"):
        raise unknown_name("choose_on", labels, ("all", "tail"))
    lists = {key: x for key, x in trial.settings.items() if isinstance(x, list)}
    if empty := [key for key in lists if not lists[key]]:
        raise TailwiseError(f"{trial.method}: {empty[0]} has no value to choose from.")
    settings |= {key: values[0] for key, values in lists.items()}
    for key, values in lists.items():
        for value in values:
            make_plugin(given, settings | {key: value})  # Refuses what is not valid.
    plugin = make_plugin(given, settings)
    if len(lists.get("features", [])) > 1 and not plugin.own_features:
        raise TailwiseError(f"{trial.method}: compare its own `features` with `variants`.")
    return plugin, Grid({key: x for key, x in lists.items() if len(x) > 1}, labels)


def _ranges(name: str, declared: Any, search: Search) -> dict[str, list[Any]]:
    """The declared ranges with those of the config in their place, after checking them."""
    if not isinstance(declared, Mapping):
        raise TailwiseError(f"{name}: search_space must give a list of values for each setting.")
    ranges: Space = {**declared, **search.ranges}
    for key, values in ranges.items():
        if key in ("features", "random_state", "n_jobs"):
            raise TailwiseError(f"{name}: {key} is the same for all methods, and has no range.")
        if not (isinstance(values, Sequence) and not isinstance(values, str) and values):
            raise TailwiseError(f"{name}: the range of {key} must be a list, not {values!r}.")
        for value in values:
            if not isinstance(value, str | int | float | None):
                raise TailwiseError(
                    f"{name}: the range of {key} may hold numbers, texts, true, false and null, "
                    f"but not {value!r}."
                )
    return {key: list(values) for key, values in ranges.items()}
