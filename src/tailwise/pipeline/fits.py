"""A fit is one source of rankings: a built-in method, a plugin, or a file of scores.

A fit is planned before the data is read. In its settings, None for `features` or `tail_fraction`
therefore stands for the data set's default, which its jobs fill in.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from tailwise.base.estimator import Estimator
from tailwise.base.fitting import all_stages, trial_cost
from tailwise.base.method import Method
from tailwise.base.narrowing import narrowed
from tailwise.base.plugins import Plugin, completed
from tailwise.base.registry import make_method, method_class
from tailwise.base.stages import Cost, Size, Stage
from tailwise.base.training import result_settings, stage_keys
from tailwise.data.sources import files_read
from tailwise.experiments.contract import Trial
from tailwise.model_selection.strategies import Space, combinations
from tailwise.pipeline import Config
from tailwise.pipeline.digest import short_digest
from tailwise.pipeline.searches import plugin_for, search_terms
from tailwise.pipeline.study import DataSpec


@dataclass(frozen=True)
class Tuning:
    """The search that chooses some of a fit's settings. All seeds share it."""

    settings: Config
    #: The cost of all its trials together. Each trial counts as one task.
    cost: Callable[[Size], Cost]
    #: Whether its trials are known beforehand.
    is_grid: bool = False
    #: The stages that are the same whatever it chooses. Fits without a search may share them.
    fixed_stages: tuple[str, ...] = ()


@dataclass
class Fit:
    #: The Snakemake rule that makes its rankings.
    rule: str
    #: Everything that distinguishes it from the method's other fits on the same rows.
    settings: Config
    #: The columns of costs.csv that describe it.
    about: Config
    ranking_cost: Callable[[Size], Cost]
    #: Whether its scores are probabilities.
    probabilities: bool
    #: None for a file of scores.
    estimator: Estimator | Plugin | None = None
    #: The user's files that it reads.
    files: list[str] = field(default_factory=list)
    search: Tuning | None = None
    #: The trials that it serves, each with a seed.
    trials: list[tuple[Trial, int]] = field(default_factory=list)

    @property
    def identity(self) -> str:
        return short_digest([self.settings, self.search and self.search.settings])


def estimator_of(trial: Trial, spec: DataSpec, seed: int = 0) -> Estimator | Plugin | None:
    """A trial's method before any search, or None for a file of scores."""
    config, settings = spec.setup.config, spec.settings_of(trial)
    if trial.method in config["predictions"]:
        return None
    if entry := config["plugins"].get(trial.method):
        return plugin_for(entry, settings, trial)[0]
    cls, jpv = method_class(trial.method), spec.propensities
    of_data: Config = {key: jpv[key] for key in ("a", "b") if cls.uses_jpv and key in jpv}
    of_data |= {} if cls.own_features else {"features": spec.features}
    managed = {"random_state": seed, "tail_fraction": trial.tail_fraction}
    return make_method(trial.method, of_data | settings | managed)


def fit_of(trial: Trial, seed: int, spec: DataSpec) -> Fit:
    """The fit that a trial needs for one seed."""
    config, name = spec.setup.config, trial.method
    if entry := config["predictions"].get(name):
        return _scores_fit(entry.get("title", name), entry, spec.name)
    if entry := config["plugins"].get(name):
        return _plugin_fit(entry, trial, seed, spec)
    method = estimator_of(trial, spec, seed)
    assert isinstance(method, Estimator)
    return _built_in_fit(method, trial)


def _scores_fit(title: str, entry: Config, dataset: str) -> Fit:
    path, options = entry["files"][dataset], entry.get("options", {})
    probabilities, files = entry.get("probabilities", False), files_read([path], options)
    settings = {"path": path, "options": options, "probabilities": probabilities}
    about, cost = {"title": title}, Cost(10, 2000)
    return Fit(
        "import_scores", settings, about, lambda _: cost, probabilities, None, [*map(str, files)]
    )


def _plugin_cost(size: Size, fits: int = 1) -> Cost:
    """A plugin's cost is unknown, so this allows for `fits` plain one-vs-rest fits."""
    return Cost(fits * size.labels * size.nonzeros * 2e-8, 4000, fits)


def _plugin_fit(entry: Config, trial: Trial, seed: int, spec: DataSpec) -> Fit:
    plugin, grid = plugin_for(entry, spec.settings_of(trial), trial)
    features, files, search = plugin.own_features or spec.features, plugin.files(), None
    source = {key: x for key, x in entry.items() if key not in ("title", "settings", "resources")}
    settings: Config = {"plugin": source, "settings": plugin.settings, "features": features}
    if trial.search:
        budget = trial.search.budget
        search = Tuning(
            settings | _terms(trial, plugin.ranges()), partial(_plugin_cost, fits=budget)
        )
    elif grid.values:
        points = combinations(grid.values)
        files = sorted({x for point in points for x in plugin.with_params(**point).files()})
        terms: Config = {"labels": grid.labels, "tail_fraction": trial.tail_fraction}
        terms["grid"] = list(grid.values.items())  # As pairs, since their order counts.
        search = Tuning(settings | terms, partial(_plugin_cost, fits=len(points)), is_grid=True)
    about = {"title": completed(entry).get("title", trial.method), "features": features}
    about |= {"own_features": True} if "features" in grid.values else {}
    settings = settings | {"seed": seed if plugin.seeded else None}
    probabilities = plugin.gives_probabilities()
    return Fit("run_plugin", settings, about, _plugin_cost, probabilities, plugin, files, search)


def _built_in_fit(method: Estimator, trial: Trial) -> Fit:
    search = None
    if trial.search:
        unseeded = _plain(result_settings(replace(method, random_state=0)))
        declared, terms = method.ranges(), search_terms(method.name, method, trial.search)
        method, space = method.with_best_params().with_params(**terms["start"]), terms["space"]
        if any(len(values) > 1 for values in space.values()):
            settings = {"method": method.name, "settings": unseeded} | _terms(trial, declared)
            cost = partial(_search_cost, method, space, trial.search.budget)
            search = Tuning(settings, cost, fixed_stages=_fixed_stages(method, space))
    about = {key: getattr(method, key) for key in ("title", "features", "reconstruction")}
    best, settings = method.with_best_params(), _plain(result_settings(method))

    def ranking_cost(size: Size) -> Cost:
        return best.ranking_cost(narrowed(size))

    return Fit(
        "rank", settings, about, ranking_cost, best.gives_probabilities(), method, [], search
    )


def _terms(trial: Trial, declared: Space) -> Config:
    """The settings of a search on equal terms, as its jobs take them."""
    assert trial.search
    labels, terms = trial.label_sets[0], asdict(trial.search)
    # The order of the ranges changes what is tried, and a digest ignores that of a mapping's keys.
    terms |= {"ranges": list(trial.search.ranges.items()), "order": list(declared)}
    return {"labels": labels, "tail_fraction": trial.tail_fraction, "terms": terms}


def _search_cost(method: Method, space: Space, budget: int, size: Size) -> Cost:
    """The total time of a search's trials, and the memory of the largest one."""
    varied = [method.with_params(**{key: x}) for key, values in space.items() for x in values]
    n_trials = min(budget, math.prod(map(len, space.values())))
    megabytes = max(trial_cost(each, size).megabytes for each in varied)
    return Cost(trial_cost(method, size).seconds * n_trials, megabytes, n_trials)


def _fixed_stages(method: Method, space: Space) -> tuple[str, ...]:
    """The names of the stages that are the same at every point of the search space."""
    if len(space["features"]) > 1:  # Every stage depends on the weighting.
        return ()
    fixed = {stage.name: digest for stage, digest in stages_of(method)}
    for point in combinations(space):
        digests = {digest for _, digest in stages_of(replace(method, **point))}
        if not (fixed := {name: digest for name, digest in fixed.items() if digest in digests}):
            break
    return tuple(fixed)


def stages_of(method: Method) -> Iterator[tuple[Stage, str]]:
    """Each stage of a method, with a digest of the settings that it depends on.

    The last stage depends on every setting, because its shards carry them into the model.
    """
    stages = all_stages(method)
    for stage, key in stage_keys(method, stages):
        carried = result_settings(method) if stage is stages[-1] else None
        yield stage, short_digest(_plain({"key": key, "carried": carried}))


def _plain(settings: Any) -> Config:
    """Settings as JSON holds them, with 1.0 and 1 as the same value."""

    def number(text: str) -> float:
        value = float(text)
        return int(value) if value.is_integer() else value

    return dict(json.loads(json.dumps(settings, sort_keys=True), parse_float=number))
