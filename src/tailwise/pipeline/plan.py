"""The fits of one split: each is named by a digest of its settings, so it is made once."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from tailwise.data.split import default_fraction
from tailwise.data.weighting import default_weighting
from tailwise.methods.contract import Method
from tailwise.methods.registry import make_method, method_class
from tailwise.methods.scoring import gives_probabilities, ranking_cost
from tailwise.methods.stages import Cost, Size
from tailwise.methods.training import plan_stages, result_settings
from tailwise.pipeline import Config, resources
from tailwise.pipeline.digest import short_digest
from tailwise.pipeline.plugins import Plugin
from tailwise.pipeline.resources import Needs
from tailwise.pipeline.study import Study
from tailwise.pipeline.trials import Trial, trials


@dataclass(frozen=True)
class StageJobs:
    """The shards of one stage, which several fits may share."""

    method: str
    name: str
    key: str
    settings: Config
    shards: int
    needs: Needs
    earlier: tuple[StageJobs, ...]


@dataclass
class Fit:
    """One source of rankings: a built-in method, a plugin, or a file of scores."""

    method: str
    key: str
    #: What the fitting job is given.
    settings: Config
    #: The columns of costs.csv that describe it.
    about: Config
    seeded: bool
    probabilities: bool
    tail_only: bool = False
    ranking_cost: Cost = Cost(0)
    stages: tuple[StageJobs, ...] = ()
    trials: list[Trial] = field(default_factory=list)

    def judged_on(self, trial: Trial) -> dict[str, str]:
        """The trial's label sets, each with its name in the ranking file."""
        sets = [each for each in trial.label_sets if not (self.tail_only and each == "all")]
        return {each: each if each == "all" else f"{each}@{trial.tail_fraction}" for each in sets}

    @property
    def label_sets(self) -> list[str]:
        return sorted({name for trial in self.trials for name in self.judged_on(trial).values()})


class Plan:
    """All fits on one split of a prepared data set, whose `status` gives its size."""

    def __init__(self, study: Study, dataset: str, split: str, status: Config) -> None:
        self.config, self.spec, self.split = study.config, study.datasets[dataset], split
        self.size = Size(**status["size"])
        self.features = self.spec.features or default_weighting(text=status["text"])
        self.tail_fraction = self.spec.tail_fraction or default_fraction(status["seen_labels"])
        self.fits: dict[tuple[str, str], Fit] = {}
        self.stages: dict[str, StageJobs] = {}
        for trial in trials(self.spec, split, self.tail_fraction, self.config):
            fit = self._fit(trial)
            if fit.seeded or trial.seed == self.spec.seeds[0]:
                self.fits.setdefault((fit.method, fit.key), fit).trials.append(trial)
        self.fits = dict(sorted(self.fits.items()))  # The order of `methods` must rerun nothing.

    @property
    def data_needs(self) -> Needs:
        """What a job needs that reads the data set and a few rankings."""
        cells = 4 * self.config["depth"]
        return resources.ranking_needs(self.size, Cost(self.size.test_rows * 2e-3, 300), cells, 1)

    @property
    def with_rules(self) -> list[Fit]:
        """The fits that the prediction rules apply to."""
        wanted = "rules" in self.spec.experiments and self.split == "default"
        return [fit for fit in self.headline_fits() if wanted and fit.probabilities]

    def headline_fits(self, seed: int | None = None) -> list[Fit]:
        """The fits of the default variant, with any seed or with one."""
        return [
            fit
            for fit in self.fits.values()
            if any(
                trial.variant == "default" and seed in (None, trial.seed) for trial in fit.trials
            )
        ]

    def ranking_needs(self, fit: Fit) -> Needs:
        cells = len(fit.label_sets) * self.config["depth"]
        return resources.ranking_needs(self.size, fit.ranking_cost, cells, self.config["threads"])

    def _fit(self, trial: Trial) -> Fit:
        settings = self.spec.settings.get(trial.method, {}) | trial.settings
        if trial.method in self.config["predictions"]:
            return self._score_file(trial.method)
        if trial.method in self.config["plugins"]:
            return self._plugin(trial, settings)
        return self._built_in(trial, settings)

    def _score_file(self, name: str) -> Fit:
        given = self.config["predictions"][name]
        settings = {"probabilities": given.get("probabilities", False)}
        about = {"title": given.get("title", name)}
        cost = Cost(60, 2000)
        return Fit(name, "scores", settings, about, False, settings["probabilities"], False, cost)

    def _plugin(self, trial: Trial, settings: Config) -> Fit:
        given = self.config["plugins"][trial.method]
        plugin = Plugin(given["class"], given.get("settings", {}) | settings)
        seed = trial.seed if plugin.seeded else None
        job = {"class": plugin.path, "settings": plugin.settings, "seed": seed}
        job["features"] = self.features
        about = {"title": given.get("title", trial.method), "features": self.features}
        # Nothing is known of a plugin's cost: allow for a plain one-vs-rest fit.
        cost = Cost(self.size.labels * self.size.nonzeros * 2e-8, 4000)
        key = f"plugin-{short_digest(job)}"
        return Fit(trial.method, key, job, about, plugin.seeded, plugin.probabilities, False, cost)

    def _built_in(self, trial: Trial, settings: Config) -> Fit:
        shared = {"random_state": trial.seed, "tail_fraction": trial.tail_fraction}
        # A method takes the data set's weighting, and its JPV constants if it has a use for them.
        cls, jpv = method_class(trial.method), self.spec.propensities
        of_data: Config = {key: jpv[key] for key in ("a", "b") if key in jpv and cls.uses_jpv}
        of_data |= {} if cls.own_features else {"features": self.features}
        method = make_method(trial.method, of_data | settings | shared)
        settings = _plain(result_settings(method))
        stages: tuple[StageJobs, ...] = ()
        for at, (key, stage) in enumerate(
            zip(_stage_keys(method), plan_stages(method), strict=True)
        ):
            if key not in self.stages:
                cost = stage.cost(self.size)
                config = self.config
                shards = resources.count_shards(cost, config["shards"], config["shard_seconds"])
                needs = resources.shard_needs(self.size, cost, shards, config["threads"])
                needed = _needed_settings(trial.method, settings, at, key)
                self.stages[key] = StageJobs(
                    method.name, stage.name, key, needed, shards, needs, stages
                )
            stages += (self.stages[key],)
        about = {
            "title": method.title,
            "features": method.features,
            "own_features": method.features != self.features,
            "reconstruction": method.reconstruction,
        }
        return Fit(
            method.name,
            stages[-1].key,
            settings,
            about,
            seeded=method.seeded,
            probabilities=gives_probabilities(method),
            tail_only=method.tail_only,
            ranking_cost=ranking_cost(method, self.size),
            stages=stages,
        )


def _stage_keys(method: Method) -> list[str]:
    """A digest of all that each stage depends on. The last one names the whole model."""
    stages, keys = plan_stages(method), [method.name]
    for stage in stages:
        whole = stage.depends_on is None or stage is stages[-1]
        settings = result_settings(method) if whole else dict(stage.depends_on or {})
        keys.append(short_digest([keys[-1], stage.name, method.features, _plain(settings)]))
    return keys[1:]


def _needed_settings(name: str, settings: Config, stage: int, key: str) -> Config:
    """Those settings that a stage's key depends on, so that changing others does not rerun it."""
    cls = method_class(name)
    defaults = _plain(cls().get_params())
    needed = {each: value for each, value in settings.items() if value != defaults[each]}
    for each in list(needed):
        without = {other: needed[other] for other in needed if other != each}
        if _stage_keys(cls(**without))[stage : stage + 1] == [key]:
            needed = without
    return needed


def _plain(settings: Any) -> Config:
    """Settings as JSON holds them, with 1.0 and 1 as the same value."""

    def number(text: str) -> float:
        value = float(text)
        return int(value) if value.is_integer() else value

    return dict(json.loads(json.dumps(settings, sort_keys=True), parse_float=number))
