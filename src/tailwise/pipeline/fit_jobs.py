"""The jobs from a split's rows to one fit's rankings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tailwise.base.label_text import asked_encoder
from tailwise.base.method import Method
from tailwise.base.narrowing import narrowed
from tailwise.base.stages import Size
from tailwise.experiments.contract import Trial
from tailwise.pipeline import Config, resources
from tailwise.pipeline.encodings import Encodings
from tailwise.pipeline.fits import Fit, stages_of
from tailwise.pipeline.job import Job, Needs
from tailwise.pipeline.ledger import Ledger
from tailwise.text.encoder import Encoder
from tailwise.text.label_sets import WITH_UNSEEN

_MERGE = "tailwise.base.shards:merge_shards"


@dataclass(frozen=True)
class Place:
    """One split of one data set, where jobs are planned."""

    ledger: Ledger
    config: Config
    dataset: str
    split: str
    #: The path of its prepared data.
    data: str
    size: Size
    encodings: Encodings

    def add(
        self,
        rule: str,
        code: Sequence[str],
        inputs: Config,
        settings: Config,
        needs: Needs | None = None,
        what: Any = "",
        **wildcards: Any,
    ) -> Job:
        """Plan a job here. By default it needs little more than to hold the data."""
        wildcards = {"dataset": self.dataset, "split": self.split, **wildcards}
        needs = needs or resources.holding_data(self.size)
        return self.ledger.add(rule, wildcards, code, inputs, settings, needs, what)

    def key(self, what: Any, version: Any, code: Sequence[str], inputs: Config) -> str:
        return self.ledger.key([self.dataset, self.split, what], version, code, inputs)

    def encoded(self, fit: Fit, output: str = "vectors") -> list[str]:
        """One output of each job that encodes texts for a fit."""
        return [job.outputs[output] for x in _encoders(fit) for job in self.encodings.jobs(x)]


def search_jobs(place: Place, fit: Fit) -> list[Job]:
    """The job that chooses the fit's settings, if one does."""
    if not (search := fit.search):
        return []
    needs = resources.shard_needs(place.size, search.cost, 1, place.config["threads"])
    needs = replace(needs, estimated=bool(fit.built_in))
    inputs, method = {"data": place.data, "files": fit.files}, fit.trials[0][0].method
    inputs["vectors"], settings = place.encoded(fit), search.settings
    return [
        place.add("search_settings", search.code, inputs, settings, needs, settings, method=method)
    ]


def ranking_job(place: Place, fit: Fit, searches: Sequence[Job]) -> Job:
    """The job that ranks the test rows within every label set that the fit's trials use."""
    config, (first, _) = place.config, fit.trials[0]
    sets = {name_of(x, trial): (x, trial) for trial, _ in fit.trials for x in trial.label_sets}
    cuts = [_label_set(place, *sets[name]) for name in sorted(sets) if name != "all"]
    inputs: Config = {"data": place.data, "label_sets": cuts}
    settings = {"with_all": "all" in sets, "depth": config["depth"]}
    cells = len(sets) * min(config["depth"], place.size.labels)
    needs = resources.ranking_needs(place.size, fit.ranking_cost, cells, config["threads"])
    what = [first.method, fit.settings, *fit.searched]
    search = [job.outputs["usage"] for job in searches]
    if fit.built_in:
        shards = _shards(place, fit.built_in, fit, search)
        inputs["vectors"] = place.encoded(fit)
        parts = {"shards": [job.outputs["parts"] for job in shards]}
        carried = {"settings": {"tail_fraction": first.tail_fraction}}
        # A model and its rankings have one key, which covers the code of both jobs.
        key = place.key(what, [settings, carried], [*fit.code, _MERGE], inputs | parts)
        merged = place.add(
            "merge", [_MERGE], parts, carried, Needs(), method=first.method, model=key
        )
        inputs["model"] = merged.outputs["model"]
        fitting = (job.outputs["usage"] for job in shards)
        inputs["fitting"] = [*place.encoded(fit, "usage"), *search, *fitting]
    else:
        inputs["files"], settings = fit.files, settings | fit.settings
        inputs |= {"search": search} if fit.rule == "run_plugin" else {}
        threads = needs.threads if fit.rule == "run_plugin" else None
        needs = replace(needs, threads=threads, estimated=False)
        key = f"{'plugin' if threads else 'scores'}-{place.key(what, settings, fit.code, inputs)}"
    return place.add(fit.rule, fit.code, inputs, settings, needs, method=first.method, key=key)


def name_of(labels: str, trial: Trial) -> str:
    """A label set's name in a ranking file."""
    return labels if labels in ("all", *WITH_UNSEEN) else f"{labels}@{trial.tail_fraction}"


def _encoders(fit: Fit) -> list[Encoder]:
    return [asked_encoder(fit.built_in)] if fit.built_in and fit.encoders else []


def _shards(place: Place, method: Method, fit: Fit, search: list[str]) -> list[Job]:
    """The jobs of every stage. Fits that agree on what a stage depends on share its jobs."""
    config, code = place.config, ["jobs.fitting:fit_shard", *fit.code[1:]]
    jobs: list[Job] = []
    for stage, digest in stages_of(method):
        cost = stage.cost(narrowed(place.size))
        count = resources.count_shards(cost, config["shards"], config["shard_seconds"])
        needs = resources.shard_needs(place.size, cost, count, config["threads"])
        waits = fit.search is not None and stage.name not in fit.search.fixed_stages
        inputs = {
            "data": place.data,
            "earlier": [job.outputs["parts"] for job in jobs],
            "search": search if waits else [],
            "vectors": place.encoded(fit),
        }
        marks = [*(fit.searched if waits else ()), *_encoders(fit)]
        what = [digest, *marks] if marks else digest
        key = place.key(what, None, code, inputs)  # Sharding cannot change a result.
        for shard in range(count):
            part: Config = {
                "method": method.name,
                "stage": stage.name,
                "shard": shard,
                "shards": count,
            }
            settings = part | {"settings": fit.settings}
            jobs.append(place.add("fit_shard", code, inputs, settings, needs, key=key, **part))
    return jobs


def _label_set(place: Place, labels: str, trial: Trial) -> str:
    settings = {
        "name": name_of(labels, trial),
        "tail_fraction": None if labels in WITH_UNSEEN else trial.tail_fraction,
        "head_sample": trial.head_sample if labels == "head-sample" else None,
    }
    code, inputs = ["jobs.splitting:split_head_tail"], {"data": place.data}
    return place.add("split_head_tail", code, inputs, settings, what=settings).outputs["label_set"]
