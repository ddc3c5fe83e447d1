"""Where a trial's search starts and what it may try, from the method and the config."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tailwise.errors import TailwiseError, unknown_name
from tailwise.experiments.contract import Search, Trial
from tailwise.base.method import Method
from tailwise.base.registry import make_method
from tailwise.pipeline import Config
from tailwise.pipeline.plugins import Plugin
from tailwise.model_selection.strategies import Space, space_with


def method_search(method: Method, search: Search) -> Config:
    """The `space` and the `start`, which is the method as it stands; of a list, the first value."""
    ranges = _ranges(method.name, {**method.listed_settings(), **method.ranges()}, search)
    usual = method.with_best_params().get_params()
    search = search if method.reads_features else replace(search, features=[usual["features"]])
    make_method(method.name, usual | ranges)  # Refuses what is not valid.
    return _placed(ranges, usual, search)


class Grid(NamedTuple):
    """The values that a plugin's settings are chosen from, and the labels to judge them on."""

    values: dict[str, list[Any]]
    labels: str


def plugin_for(given: Config, settings: Config, trial: Trial) -> tuple[Plugin, Grid]:
    """The plugin of a trial with these `settings`, at the first of any values to choose from."""
    path, settings = given["class"], given.get("settings", {}) | settings
    if not trial.chooses:
        return Plugin(path, settings), Grid({}, "all")
    labels = settings.pop("choose_on") if "choose_on" in trial.settings else "all"
    if labels not in ("all", "tail"):
        raise unknown_name("choose_on", labels, ("all", "tail"))
    lists = {key: x for key, x in trial.settings.items() if isinstance(x, list)}
    for key in (key for key in lists if not lists[key]):
        raise TailwiseError(f"{trial.method}: {key} has no value to choose from.")
    settings |= {key: values[0] for key, values in lists.items()}
    for key, values in lists.items():
        for value in values:
            if isinstance(value, Mapping) and "class" in value:  # Its code would be in no key.
                raise TailwiseError(f"{trial.method}: compare classes for {key} with `variants`.")
            Plugin(path, settings | {key: value})  # Refuses what is not valid.
    plugin = Plugin(path, settings)
    if lists.get("features", [])[1:] and not plugin.features:
        raise TailwiseError(f"{trial.method}: compare its own `features` with `variants`.")
    return plugin, Grid({key: x for key, x in lists.items() if x[1:]}, labels)


def plugin_search(name: str, plugin: Plugin, features: str, search: Search) -> Config:
    """The same for a plugin. A setting whose value is unknown starts in the middle of its range."""
    ranges, usual = _ranges(name, plugin.search_space, search), {"features": features}
    for key, values in ranges.items():
        for value in values:
            Plugin(plugin.path, plugin.settings | {key: value})  # Refuses what is not valid.
        value = plugin.value_of(key)
        usual[key] = (
            value if isinstance(value, str | int | float) or value in values else _middle(values)
        )
    return _placed(ranges, usual, search)


def _placed(ranges: Space, usual: Config, search: Search) -> Config:
    """A usual value joins a range that the method declares, but not one that the config gives."""
    ranges, start = {"features": search.features, **ranges}, {}
    for key, values in ranges.items():
        is_given = key == "features" or key in search.ranges
        start[key] = _middle(values) if is_given and usual[key] not in values else usual[key]
    return {"space": space_with(ranges, start), "start": start}


def _middle(values: Sequence[Any]) -> Any:
    return values[(len(values) - 1) // 2]


def _ranges(name: str, declared: Any, search: Search) -> dict[str, list[Any]]:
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
