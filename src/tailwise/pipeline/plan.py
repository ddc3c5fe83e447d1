"""Plan the jobs of one data set: its fits, their evaluation, and its experiments' tasks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tailwise.base.stages import Size
from tailwise.experiments.contract import Experiment, Trial
from tailwise.pipeline import Config, resources
from tailwise.pipeline.data_jobs import Split
from tailwise.pipeline.fit_jobs import FitPlanner
from tailwise.pipeline.fits import Fit, fit_of
from tailwise.pipeline.graph import Graph, Job
from tailwise.pipeline.job import Needs
from tailwise.pipeline.outline import DataOutline, Source, result_of, source_of
from tailwise.report.targets import AUDIT, Result

_TRIAL_COLUMNS = "method", "variant", "experiment", "role", "parameter", "parameter_value"


class Plan:
    """Adds the jobs of one data set to the graph. `default` is its default split."""

    def __init__(self, outline: DataOutline, graph: Graph) -> None:
        self._spec, self._config = outline.spec, outline.spec.setup.config
        self.graph, self.default = graph, Split(outline.spec, graph)
        #: The jobs that the run's tables are made from, by the `source_of` their results.
        self.sources: dict[Source, list[Job]] = defaultdict(list)
        #: Each method's ranking of all labels, as published and with the first seed.
        self._usual_rankings: dict[str, Job] = {}

        by_split: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
        for trial in outline.trials:
            by_split[trial.split][trial.method].append(trial)
        for name, by_method in by_split.items():
            share = next(iter(by_method.values()))[0].row_share
            split = Split(self._spec, graph, name, share)
            for method, trials in sorted(by_method.items()):
                self._plan_method(split, method, trials)
        if self._spec.kind == "labels":
            audits = [self.default.audit, self.default.propensities]
            self.sources[source_of(Result(self._spec.name, AUDIT))] = audits
        for experiment in self._spec.setup.experiments.values():
            self._plan_tasks(experiment)

    def _fits(self, trials: list[Trial]) -> list[Fit]:
        """The distinct fits that these trials need. The method's default fit comes first."""
        fits: dict[str, Fit] = {}
        for trial in sorted(trials, key=lambda each: each.variant != "default"):
            for seed in self._spec.setup.seeds:
                fit = fit_of(trial, seed, self._spec)
                if fit.probabilities or not trial.rule:
                    fits.setdefault(fit.identity, fit).trials.append((trial, seed))
                if trial.first_seed_only or not (fit.estimator and fit.estimator.seeded):
                    break
        return list(fits.values())

    def _plan_method(self, split: Split, method: str, trials: list[Trial]) -> None:
        """Plan a method's fits, and for each of its variants one job that evaluates all seeds."""
        planner = FitPlanner(split, method)
        entries: dict[Source, list[tuple[Job, Config]]] = defaultdict(list)
        for fit in self._fits(trials):
            ranking = planner.ranking(fit)
            for trial, seed in fit.trials:
                job = self._with_rules(split, fit, ranking) if trial.rule else ranking
                result = result_of(self._spec.name, trial)
                entries[source_of(result)] += [(job, x) for x in _entries(fit, trial, seed)]
                usual = trial.experiment == "methods" and seed == self._spec.setup.seeds[0]
                if usual and "all" in trial.label_sets:
                    self._usual_rankings[method] = ranking
        for source, evaluated in entries.items():
            jobs = list(dict.fromkeys(job for job, _ in evaluated))
            settings = {key: self._config[key] for key in ("ks", "beta")}
            settings |= {"dataset": self._spec.name, "split": split.name}
            settings["entries"] = [entry | {"file": jobs.index(job)} for job, entry in evaluated]
            evaluation = split.graph.within(method=method).named("variant", source[-1], source[-1])
            self.sources[source] += [
                evaluation.add(
                    "evaluate",
                    ["evaluation:evaluate"],
                    settings | {"features": self._spec.features},
                    upstream=[split.data, split.tail, split.propensities, *jobs],
                    needs=partial(self._holding_rankings, len(evaluated) * 1e-5),
                )
            ]

    def _with_rules(self, split: Split, fit: Fit, ranking: Job) -> Job:
        """The job that applies all of a fit's prediction rules to its ranking."""
        rules = {trial.variant: _path_of(trial.rule) for trial, _ in fit.trials if trial.rule}
        return split.graph.within(**ranking.wildcards).add(
            "apply_rules",
            ["propensities:apply_rules", *sorted(rules.values())],
            {"rules": rules, "k": max(self._config["ks"]), "beta": self._config["beta"]},
            upstream=[ranking, split.propensities],
            needs=partial(self._holding_rankings, 1e-3),
        )

    def _plan_tasks(self, experiment: Experiment) -> None:
        spec, rankings = self._spec, self._usual_rankings

        def needs(number: int, size: Size) -> Needs:
            task = list(experiment.tasks(spec.setup, size))[number]
            return resources.holding_data(size, task.seconds, task.megabytes)

        for number, task in enumerate(experiment.tasks(spec.setup, self.default.size)):
            settings = {
                "measure": _path_of(task.measure),
                "settings": dict(task.settings),
                "shared": {"dataset": spec.name, "experiment": experiment.name},
                "kind": spec.kind,
                "methods": list(rankings) if task.takes_rankings else None,
            }
            self.sources[source_of(Result(spec.name, experiment.name))] += [
                self.graph.within(experiment=experiment.name, task=number).add(
                    "run_experiment",
                    ["experiments:run_experiment", _path_of(task.measure)],
                    settings,
                    upstream=[
                        self.default.data,
                        *(rankings.values() if task.takes_rankings else ()),
                    ],
                    needs=partial(needs, number),
                )
            ]

    def _holding_rankings(self, seconds_per_row: float, size: Size) -> Needs:
        cells = size.test_rows * 4 * min(self._config["depth"], size.labels)
        return resources.holding_data(size, seconds_per_row * size.test_rows, 300 + cells * 8 / 1e6)


def _entries(fit: Fit, trial: Trial, seed: int) -> Iterator[Config]:
    """The entries that tell `evaluate` about a trial, one for each of its label sets."""
    line = {column: getattr(trial, column) for column in _TRIAL_COLUMNS} | {"seed": seed}
    # On equal terms, no method has a weighting of its own.
    about = fit.about | ({"own_features": False} if trial.search else {})
    for labels in trial.label_sets:
        yield line | {
            "labels": labels,
            "tail_fraction": trial.tail_fraction,
            "precision_only": trial.precision_only,
            "about": None if trial.rule else about,
        }


def _path_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"
