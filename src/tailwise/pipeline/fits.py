"""A fit is one source of rankings: a built-in method, a plugin, or a file of scores."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from tailwise.base.estimator import Estimator
from tailwise.base.fitting import all_stages, trial_cost
from tailwise.base.method import Method
from tailwise.base.narrowing import narrowed
from tailwise.base.registry import make_method, method_class
from tailwise.base.stages import Cost, Size, Stage
from tailwise.base.training import result_settings, stage_keys
from tailwise.data.sources import files_read
from tailwise.experiments.contract import Search, Trial
from tailwise.model_selection.strategies import Space, combinations
from tailwise.pipeline import Config
from tailwise.pipeline.digest import short_digest
from tailwise.pipeline.plugins import Plugin
from tailwise.pipeline.searches import Grid, plugin_for, search_terms
from tailwise.pipeline.study import DataSpec

_SEARCH = "jobs.searching:search_settings"


@dataclass(frozen=True)
class SearchJob:
    """The job that chooses some of a fit's settings. All seeds share it."""

    code: tuple[str, ...]
    settings: Config
    cost: Cost
    #: The stages that are the same whatever it chooses. Fits without a search may share them.
    fixed_stages: tuple[str, ...] = ()


@dataclass
class Fit:
    #: The rule that makes its rankings, and that rule's code.
    rule: str
    code: tuple[str, ...]
    #: All that sets it apart from other fits of the method on the same rows.
    settings: Config
    #: The columns of costs.csv that describe it.
    about: Config
    ranking_cost: Cost
    seeded: bool
    probabilities: bool
    #: The user's files that it reads.
    files: list[str] = field(default_factory=list)
    #: None for a file of scores.
    estimator: Estimator | Plugin | None = None
    search: SearchJob | None = None
    #: The trials that it serves, each with a seed.
    trials: list[tuple[Trial, int]] = field(default_factory=list)

    @property
    def built_in(self) -> Estimator | None:
        """Its estimator, if that is fitted in stages and stored."""
        return self.estimator if isinstance(self.estimator, Estimator) else None

    @property
    def searched(self) -> list[Config]:
        """What sets it apart from a fit with the same settings and no search."""
        return [self.search.settings] if self.search else []

    @property
    def encoders(self) -> list[str]:
        """The pretrained encoder that it asks for, if any."""
        name = self.estimator and self.estimator.encoder_name()
        return [name] if name else []

    def about_for(self, trial: Trial) -> Config:
        """On equal terms, no method has a weighting of its own."""
        shared = trial.search and "own_features" in self.about
        return self.about | ({"own_features": False} if shared else {})

    def unmet_need(self, *, label_text: bool, raw_text: bool) -> str:
        """Why it cannot be made from data with or without these, or "" if it can."""
        has = {"label_text": label_text, "raw_text": raw_text}
        return self.estimator.unmet_need(**has) if self.estimator else ""

    @property
    def reads_label_text(self) -> bool:
        return bool(self.estimator and self.estimator.wants_label_text())


def fit_of(trial: Trial, seed: int, spec: DataSpec, features: str, size: Size) -> Fit:
    """The fit that a trial needs, once its `tail_fraction` is filled in."""
    config, name = spec.setup.config, trial.method
    settings = spec.settings_of(trial)
    if given := config["predictions"].get(name):
        return _scores_fit(given.get("title", name), given, spec.name)
    if given := config["plugins"].get(name):
        plugin, grid = plugin_for(given, settings, trial)
        return _plugin_fit(given.get("title", name), plugin, grid, trial, seed, features, size)
    cls, jpv = method_class(name), spec.propensities
    of_data: Config = {key: jpv[key] for key in ("a", "b") if cls.uses_jpv and key in jpv}
    of_data |= {} if cls.own_features else {"features": features}
    managed = {"random_state": seed, "tail_fraction": trial.tail_fraction}
    return _built_in_fit(make_method(name, of_data | settings | managed), trial, features, size)


def _scores_fit(title: str, given: Config, dataset: str) -> Fit:
    path, options = given["files"][dataset], given.get("options", {})
    job = {"path": path, "options": options, "probabilities": given.get("probabilities", False)}
    return Fit(
        "import_scores",
        ("jobs.outside:import_scores",),
        job,
        {"title": title},
        Cost(10, 2000),
        seeded=False,
        probabilities=job["probabilities"],
        files=list(map(str, files_read([path], options))),
    )


def _plugin_fit(
    title: str, plugin: Plugin, grid: Grid, trial: Trial, seed: int, usual: str, size: Size
) -> Fit:
    features, files = plugin.own_features or usual, plugin.files()
    own = features != usual or "features" in grid.values
    named = {"path": plugin.path, "settings": plugin.settings}
    # Nothing is known of a plugin's cost: allow for a plain one-vs-rest fit.
    cost, search = Cost(size.labels * size.nonzeros * 2e-8, 4000), None
    if trial.search or grid.values:
        if trial.search:
            terms = _terms(title, plugin.with_params(features), trial, trial.search)
        else:
            points = combinations(grid.values)
            files = sorted({x for point in points for x in plugin.with_params(**point).files()})
            terms = {"labels": grid.labels, "tail_fraction": trial.tail_fraction}
            terms |= {"space": list(grid.values.items()), "budget": len(points)}
        source = {"method": plugin.path, "settings": plugin.settings, "features": features}
        total = replace(cost, seconds=cost.seconds * terms["budget"])
        search = SearchJob((_SEARCH, *plugin.modules()), source | terms, total)
    return Fit(
        "run_plugin",
        ("jobs.outside:run_plugin", *plugin.modules()),
        named | {"features": features, "seed": seed if plugin.seeded else None},
        {"title": title, "features": features} | ({"own_features": True} if own else {}),
        cost,
        plugin.seeded,
        plugin.gives_probabilities(),
        files,
        estimator=plugin,
        search=search,
    )


def _built_in_fit(method: Estimator, trial: Trial, features: str, size: Size) -> Fit:
    module, search = type(method).__module__, None
    if trial.search:
        terms = _terms(method.name, method, trial, trial.search)
        method = method.with_best_params().with_params(**terms["start"])
        if any(len(values) > 1 for _, values in terms["space"]):
            search = _method_search_job(method, terms, size)
    about = {
        "title": method.title,
        "features": method.features,
        "own_features": method.features != features,
        "reconstruction": method.reconstruction,
    }
    return Fit(
        "rank",
        ("jobs.fitting:rank", module),
        _plain(result_settings(method)),
        about,
        method.with_best_params().ranking_cost(narrowed(size)),
        method.seeded,
        method.with_best_params().gives_probabilities(),
        estimator=method,
        search=search,
    )


def _method_search_job(method: Method, terms: Config, size: Size) -> SearchJob:
    space, unseeded = dict(terms["space"]), result_settings(replace(method, random_state=0))
    return SearchJob(
        (_SEARCH, type(method).__module__),
        {"method": method.name, "settings": _plain(unseeded)} | terms,
        _search_cost(method, space, terms["budget"], size),
        _fixed_stages(method, space),
    )


def _search_cost(method: Method, space: Space, budget: int, size: Size) -> Cost:
    """The time of trials that share nothing, and the memory of the largest."""
    varied = [method.with_params(**{key: x}) for key, values in space.items() for x in values]
    n_trials = min(budget, math.prod(map(len, space.values())))
    megabytes = max(trial_cost(each, size).megabytes for each in varied)
    return Cost(trial_cost(method, size).seconds * n_trials, megabytes)


def _fixed_stages(method: Method, space: Space) -> tuple[str, ...]:
    if len(space["features"]) > 1:  # Every stage depends on the weighting.
        return ()
    fixed = {stage.name: digest for stage, digest in stages_of(method)}
    for point in combinations(space):
        digests = {digest for _, digest in stages_of(replace(method, **point))}
        if not (fixed := {name: digest for name, digest in fixed.items() if digest in digests}):
            break
    return tuple(fixed)


def _terms(name: str, estimator: Estimator | Plugin, trial: Trial, search: Search) -> Config:
    (labels,), where = trial.label_sets, search_terms(name, estimator, search)
    judged = {"labels": labels, "tail_fraction": trial.tail_fraction, "budget": search.budget}
    return judged | {"space": list(where["space"].items()), "start": where["start"]}


def stages_of(method: Method) -> Iterator[tuple[Stage, str]]:
    """Each stage with a digest of the settings that it depends on. The last stage's shards give
    the model its settings, so they depend on all."""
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
