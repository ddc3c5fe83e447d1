"""A fit is one source of rankings: a built-in method, a plugin, or a file of scores."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tailwise.data.sources import files_read
from tailwise.experiments.contract import Trial
from tailwise.methods.contract import Method
from tailwise.methods.registry import make_method, method_class
from tailwise.methods.scoring import gives_probabilities, ranking_cost
from tailwise.methods.stages import Cost, Size, Stage
from tailwise.methods.training import plan_stages, result_settings
from tailwise.pipeline import Config
from tailwise.pipeline.digest import short_digest
from tailwise.pipeline.plugins import Plugin
from tailwise.pipeline.study import DataSpec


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
    built_in: Method | None = None
    #: The trials that it serves, each with a seed.
    trials: list[tuple[Trial, int]] = field(default_factory=list)


def fit_of(trial: Trial, seed: int, spec: DataSpec, features: str, size: Size) -> Fit:
    """The fit that a trial needs, once its `tail_fraction` is filled in."""
    config, name = spec.setup.config, trial.method
    settings = spec.settings.get(name, {}) | dict(trial.settings)
    if given := config["predictions"].get(name):
        path, options = given["files"][spec.name], given.get("options", {})
        job = {"path": path, "options": options, "probabilities": given.get("probabilities", False)}
        return Fit(
            "import_scores",
            ("jobs.outside:import_scores",),
            job,
            {"title": given.get("title", name)},
            Cost(10, 2000),
            seeded=False,
            probabilities=job["probabilities"],
            files=list(map(str, files_read([path], options))),
        )
    if given := config["plugins"].get(name):
        plugin = Plugin(given["class"], given.get("settings", {}) | settings)
        job = {"path": plugin.path, "settings": plugin.settings, "features": features}
        return Fit(
            "run_plugin",
            ("jobs.outside:run_plugin", *plugin.modules()),
            job | {"seed": seed if plugin.seeded else None},
            {"title": given.get("title", name), "features": features},
            # Nothing is known of a plugin's cost: allow for a plain one-vs-rest fit.
            Cost(size.labels * size.nonzeros * 2e-8, 4000),
            plugin.seeded,
            plugin.probabilities,
            plugin.files(),
        )
    cls, jpv = method_class(name), spec.propensities
    of_data: Config = {key: jpv[key] for key in ("a", "b") if cls.uses_jpv and key in jpv}
    of_data |= {} if cls.own_features else {"features": features}
    managed = {"random_state": seed, "tail_fraction": trial.tail_fraction}
    method = make_method(name, of_data | settings | managed)
    about = {
        "title": method.title,
        "features": method.features,
        "own_features": method.features != features,
        "reconstruction": method.reconstruction,
    }
    return Fit(
        "rank",
        ("jobs.fitting:rank", cls.__module__),
        _plain(result_settings(method)),
        about,
        ranking_cost(method, size),
        method.seeded,
        gives_probabilities(method),
        built_in=method,
    )


def stages_of(method: Method) -> Iterator[tuple[Stage, str]]:
    """Each stage with a digest of the settings that it depends on. The last depends on all."""
    stages, digest = plan_stages(method), method.name
    for stage in stages:
        whole = stage.depends_on is None or stage is stages[-1]
        settings = result_settings(method) if whole else dict(stage.depends_on or {})
        digest = short_digest([digest, stage.name, method.features, _plain(settings)])
        yield stage, digest


def _plain(settings: Any) -> Config:
    """Settings as JSON holds them, with 1.0 and 1 as the same value."""

    def number(text: str) -> float:
        value = float(text)
        return int(value) if value.is_integer() else value

    return dict(json.loads(json.dumps(settings, sort_keys=True), parse_float=number))
