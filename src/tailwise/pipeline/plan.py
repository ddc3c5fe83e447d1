"""The jobs that follow from one prepared split: fits, evaluation and experiments' tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.base.stages import Size
from tailwise.data.split import papers_fraction, split_labels
from tailwise.data.weighting import default_weighting
from tailwise.errors import TailwiseError
from tailwise.experiments.contract import Trial
from tailwise.pipeline import Config, resources
from tailwise.pipeline.digest import short_digest
from tailwise.pipeline.encodings import Encodings
from tailwise.pipeline.fit_jobs import Place, name_of, ranking_job, search_jobs
from tailwise.pipeline.fits import Fit, fit_of
from tailwise.pipeline.job import Job, Needs
from tailwise.pipeline.ledger import Ledger
from tailwise.pipeline.propensity_settings import propensity_files
from tailwise.pipeline.study import DataSpec
from tailwise.text.label_sets import WITH_UNSEEN

_TRIAL_COLUMNS = "method", "variant", "experiment", "role", "parameter", "parameter_value"


class Plan:
    """The jobs of one split, given the path of its `data` and the `status` that `prepare` wrote.

    A further split has the encoded texts and the share of tail labels of the `default` one.
    """

    def __init__(
        self,
        ledger: Ledger,
        spec: DataSpec,
        split: str,
        data: str,
        status: Config,
        default: Plan | None = None,
    ) -> None:
        self._spec, self._config, self.status = spec, dict(spec.setup.config), status
        #: The jobs that the run's tables are made from.
        self.measurements: list[Job] = []
        self.evaluations: list[Job] = []
        self.audits: list[Job] = []
        self.searches: list[Job] = []
        #: Each ranking job, with its lines of costs.csv.
        self.rankings: list[tuple[Job, list[Config]]] = []
        #: Whether `finished_only` left any job out.
        self.incomplete = False
        #: The trials that the data lacks the text for, by the reason.
        self.unfit: dict[str, list[Trial]] = {}
        self.features = ""
        self.tail_fraction: float | None = None

        ledger.identities[data] = status["sha256"]
        where = ledger, self._config, spec.name, split, data
        self._encodings: Encodings = Encodings(
            *where, status, default._encodings if default else None
        )
        place = Place(*where, Size(**status["size"]), self._encodings)
        if spec.kind == "labels":
            self.features = spec.features or default_weighting(text=status["text"])
            self.tail_fraction = default.tail_fraction if default else _tail_fraction(spec, status)
            trials = [trial for trial in spec.trials if spec.source_of(trial.split) == split]
            for name in dict.fromkeys(trial.split for trial in trials):
                self._plan_split(replace(place, split=name), [x for x in trials if x.split == name])
        if split == "default":
            self._plan_tasks(place)

    @property
    def results(self) -> list[Job]:
        rankings = (job for job, _ in self.rankings)
        return [*self.measurements, *self.evaluations, *self.audits, *self.searches, *rankings]

    @property
    def has_results(self) -> bool:
        return bool(self.evaluations and self.audits if self.features else self.measurements)

    def _counted(self, job: Job) -> list[Job]:
        """The job, unless the tables are to do without it."""
        # An evaluation waits for all its rankings, so only its own failure counts against it.
        done = not job.failure.exists() if job.rule == "evaluate" else job.finished
        left_out = self._config["finished_only"] and not done
        self.incomplete |= left_out
        return [] if left_out else [job]

    def _plan_split(self, place: Place, trials: list[Trial]) -> None:
        if share := trials[0].row_share:
            code = ["jobs.splitting:sample_rows"]
            job = place.add("sample_rows", code, {"data": place.data}, {"share": share})
            place = replace(place, data=job.outputs["sample"])
        data, named = {"data": place.data}, {"dataset": place.dataset}
        setting, code = self._spec.propensities, ["jobs.propensities:fit_propensities"]
        inputs = data | {"files": propensity_files(setting)}
        job = place.add("fit_propensities", code, inputs, named | {"setting": setting})
        if fitted := self._counted(job):
            self._plan_evaluation(place, trials, job.outputs["vector"])
        if place.split == "default":
            settings = named | {"tail_fraction": self.tail_fraction}
            job = place.add("audit_data", ["jobs.splitting:audit_data"], data, settings)
            self.audits += self._counted(job)
            self.measurements += fitted

    def _plan_evaluation(self, place: Place, trials: list[Trial], vector: str) -> None:
        entries: list[Config] = []
        for fit in self._with_text(self._fits(trials, place.size), place):
            searches = search_jobs(place, fit)
            for ranking in self._counted(ranking_job(place, fit, searches)):
                if any(trial.search for trial, _ in fit.trials):  # Only those on equal terms.
                    self.searches += [job for job in searches if job not in self.searches]
                entries += self._entries(place, fit, ranking, vector)
        files = list(dict.fromkeys(entry["file"] for entry in entries))
        entries = [entry | {"file": files.index(entry["file"])} for entry in entries]
        job = place.add(
            "evaluate",
            ["jobs.evaluation:evaluate"],
            {"data": place.data, "vector": vector, "rankings": files},
            {"dataset": place.dataset, "split": place.split, "entries": sorted(entries, key=str)}
            | {key: self._config[key] for key in ("ks", "beta")},
            self._holding_rankings(place, len(entries) * place.size.test_rows * 1e-5),
        )
        self.evaluations += self._counted(job) if entries else []

    def _fits(self, trials: list[Trial], size: Size) -> list[Fit]:
        """The fits that the trials need, each once, in an order that the config cannot change."""
        fits: dict[tuple[str, str], Fit] = {}
        # The usual trial comes first, so that a model carries the data set's own tail.
        for trial in sorted(trials, key=lambda each: each.tail_fraction is not None):
            trial = replace(trial, tail_fraction=trial.tail_fraction or self.tail_fraction)
            for seed in self._spec.setup.seeds:
                fit = fit_of(trial, seed, self._spec, self.features, size)
                trial = replace(trial, label_sets=self._within_reach(trial, fit))
                if not trial.label_sets:
                    break
                if fit.probabilities or not trial.rule:
                    name = trial.method, short_digest([fit.settings, *fit.searched])
                    fit = fits.setdefault(name, fit)
                    fit.trials.append((trial, seed))
                if trial.first_seed_only or not fit.seeded:
                    break
        return [fits[name] for name in sorted(fits)]

    def _within_reach(self, trial: Trial, fit: Fit) -> tuple[str, ...]:
        """The trial's label sets that its fit can rank."""
        beyond = set[str]()
        if fit.estimator and fit.estimator.tail_only:
            beyond |= {"all", *WITH_UNSEEN}
        if not (fit.reads_label_text and self.status.get("unseen_labels")):
            beyond |= {*WITH_UNSEEN}
        return tuple(labels for labels in trial.label_sets if labels not in beyond)

    def _with_text(self, fits: list[Fit], place: Place) -> list[Fit]:
        """The fits that the data has the text for. If none, all go on to fail and say why."""
        has = {"label_text": place.size.named_labels > 0, "raw_text": place.size.characters > 0}
        needs = [fit.unmet_need(**has) for fit in fits]
        if all(needs) and place.split == "default":
            return fits
        for fit, need in zip(fits, needs, strict=True):
            if need:
                self.unfit.setdefault(need, []).extend(trial for trial, _ in fit.trials)
        return [fit for fit, need in zip(fits, needs, strict=True) if not need]

    def _entries(self, place: Place, fit: Fit, ranking: Job, vector: str) -> Iterator[Config]:
        """What `evaluate` is to judge of a fit: an entry for each trial, seed and label set."""
        ruled: list[Job] = []
        if rules := {x.variant: _path_of(x.rule) for x, _ in fit.trials if x.rule}:
            job = place.add(
                "apply_rules",
                ["jobs.propensities:apply_rules", *sorted(rules.values())],
                {"source": ranking.outputs["rankings"], "vector": vector},
                {"rules": rules, "k": max(self._config["ks"]), "beta": self._config["beta"]},
                self._holding_rankings(place, place.size.test_rows * 1e-3),
                what=fit.settings,
                method=ranking.wildcards["method"],
            )
            ruled = self._counted(job)
        self.rankings.append((ranking, costs := []))
        costed = {trial.variant for trial, _ in fit.trials if not trial.adds_unseen}
        for trial, seed in fit.trials:
            line = {column: getattr(trial, column) for column in _TRIAL_COLUMNS} | {"seed": seed}
            if not (trial.rule or (trial.adds_unseen and trial.variant in costed)):
                costs.append(line | fit.about_for(trial))
            prefix = f"{trial.variant}/" if trial.rule else ""
            for job in ruled if trial.rule else [ranking]:
                for labels in trial.label_sets:
                    yield line | {
                        "labels": labels,
                        "tail_fraction": trial.tail_fraction,
                        "file": job.outputs["rankings"],
                        "ranking": prefix + name_of(labels, trial),
                        "precision_only": trial.precision_only,
                    }

    def _plan_tasks(self, place: Place) -> None:
        setup = self._spec.setup
        usual = {"experiment": "methods", "seed": setup.seeds[0]}.items()
        rankings = {
            job.wildcards["method"]: job.outputs["rankings"]
            for job, lines in self.rankings
            if job.settings["with_all"] and any(usual <= line.items() for line in lines)
        }
        for name, experiment in setup.experiments.items():
            for number, task in enumerate(experiment.tasks(setup, place.size)):
                given = rankings if task.takes_rankings else {}
                settings = {
                    "measure": _path_of(task.measure),
                    "settings": dict(task.settings),
                    "shared": {"dataset": place.dataset, "experiment": name},
                    "kind": self._spec.kind,
                    "methods": list(rankings) if task.takes_rankings else None,
                }
                job = place.add(
                    "run_experiment",
                    ["jobs.measuring:run_experiment", _path_of(task.measure)],
                    {"data": place.data, "rankings": list(given.values())},
                    settings,
                    resources.holding_data(place.size, task.seconds, task.megabytes),
                    what=number,
                    experiment=name,
                )
                self.measurements += self._counted(job)

    def _holding_rankings(self, place: Place, seconds: float) -> Needs:
        cells = place.size.test_rows * 4 * min(self._config["depth"], place.size.labels)
        return resources.holding_data(place.size, seconds, 300 + cells * 8 / 1e6)


def _tail_fraction(spec: DataSpec, status: Config) -> float:
    """The demo keeps the paper's share, and so does a forecast, which knows no label's count."""
    if spec.tail_fraction or not ((spec.own or spec.tail_at_most) and "labels_by_count" in status):
        return spec.tail_fraction or papers_fraction(status["seen_labels"])
    try:
        counts = np.repeat(*status["labels_by_count"])
        return split_labels(counts, at_most=spec.tail_at_most).fraction
    except TailwiseError as error:
        raise TailwiseError(f"data.{spec.name}: {error}") from None


def _path_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"
