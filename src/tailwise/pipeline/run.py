"""A run: all jobs of a study, and the state of its folder. The rules ask this for everything."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from tailwise.errors import TailwiseError
from tailwise.pipeline import Config, discovery, written
from tailwise.pipeline.digest import code_of, short_digest
from tailwise.pipeline.forecast import forecast
from tailwise.pipeline.job import FAILURES, LEASES, SHOWING, Job
from tailwise.pipeline.ledger import KEY, Ledger, Locate
from tailwise.pipeline.plan import Plan
from tailwise.pipeline.preparation import discard_if_damaged, listed_status, preparation_job
from tailwise.pipeline.records import read_record
from tailwise.pipeline.seal import seal_holds
from tailwise.pipeline.study import Study
from tailwise.pipeline.summary import gathering
from tailwise.utils.files import remove

_JOBS = "tailwise.pipeline.jobs"
#: The names of a run's own passing files. A user's file with any other name is left alone.
_HALF_WRITTEN = r"\.([0-9a-f]{8}-\d+-)?[0-9a-f]{12}\.partial(\..*)?"
_LEASE = r"[0-9a-f]{12}"
_FAILURE = r"[a-z_]+-[a-z0-9-]*-\d*(\.failure)?"
_OF_AN_EDITION = r"seal|seal\.log|.+\.done"
_SHARD = re.compile(r"-\d+-of-\d+(?=\.[a-z.]+$)")


class Run:
    def __init__(self, study: Study, locate: Locate) -> None:
        self.study, self._locate = study, locate
        self._preparations: dict[tuple[str, str], Job] = {}
        self._plans: dict[tuple[str, str], Plan] = {}
        self._forecast_lacks: list[str] | None = None

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.study.name, self._locate)

    # The jobs of each split.

    @cached_property
    def splits(self) -> list[tuple[str, str]]:
        """Each data set and split to prepare; with `finished_only`, those that are prepared."""
        every = [(name, x) for name, spec in self.study.datasets.items() for x in spec.splits]
        return [x for x in every if not self.study.config["finished_only"] or self.plan(*x)]

    def preparation(self, dataset: str, split: str) -> Job:
        if (dataset, split) not in self._preparations:
            spec = self.study.datasets[dataset]
            job = preparation_job(self.ledger, self.study, spec, split)
            self._preparations[dataset, split] = job
            discard_if_damaged(job)
        return self._preparations[dataset, split]

    def plan(self, dataset: str, split: str) -> Plan | None:
        """The plan of a split, once it and the default split are prepared."""
        job, spec = self.preparation(dataset, split), self.study.datasets[dataset]
        if (dataset, split) not in self._plans and job.finished:
            default = None if split == "default" else self.plan(dataset, "default")
            if split != "default" and not default:
                return None
            data, status = job.outputs["data"], read_record(job.outputs["status"])
            self._plans[dataset, split] = Plan(self.ledger, spec, split, data, status, default)
        return self._plans.get((dataset, split))

    @property
    def all_planned(self) -> bool:
        """Whether every split has been read, so that no more jobs will be added."""
        return all(split in self._plans for split in self.splits)

    def job(self, wildcards: Mapping[str, str]) -> Job:
        """The job with these wildcards. On a cluster, each job's own process plans it anew."""
        wanted, spec = frozenset(wildcards.items()), self.study.datasets.get(wildcards["dataset"])
        if spec and wanted not in self.ledger.jobs:
            # Only a further split may need the default split's texts encoded.
            for split in (spec.source_of(wildcards.get("split", "default")), *spec.splits):
                self.plan(spec.name, split)
                if wanted in self.ledger.jobs:
                    break
        if wanted not in self.ledger.jobs:
            raise TailwiseError(
                "This job is not in today's plan. If the code, the config or a file has changed "
                "since the run began, start it again."
            )
        return self.ledger.jobs[wanted]

    def announcement(self) -> str:
        """The forecast, when it is new: at the start, and once a user's data has been read."""
        if self._forecast_lacks == [] or self.study.config["finished_only"]:
            return ""
        unread = [each for each in self.splits if not self.plan(*each)]
        specs = [(self.study.datasets[dataset], split) for dataset, split in unread]
        unsized = [x.name for x, _ in specs if x.kind == "labels" and not listed_status(x)]
        if unsized == self._forecast_lacks:
            return ""
        self._forecast_lacks = unsized
        foreseen = Ledger(self.study.name, self._locate)
        for spec, split in specs:
            if status := listed_status(spec, split):
                Plan(foreseen, spec, split, "", status)
        jobs = [*self.ledger.jobs.values(), *foreseen.jobs.values()]
        return forecast([job for job in jobs if not job.finished], unsized)

    # The jobs of the whole run.

    def outputs(self, rule: str) -> dict[str, str]:
        return self._locate(rule, {"run": self.study.name})

    @property
    def shown(self) -> list[str]:
        return [path for rule in SHOWING for path in self.outputs(rule).values()]

    @cached_property
    def gathering(self) -> tuple[Config, Config]:
        """The inputs and settings of `gather`, once every split is prepared."""
        assert all(self.plan(*each) for each in self.splits), "A split is not prepared."
        datasets = self.study.datasets.items()
        plans = {name: [self.plan(name, x) for x in spec.splits] for name, spec in datasets}
        return gathering(self.study, plans, self.ledger)

    def closing_job(self, rule: str) -> Job:
        """The job of a rule that runs once."""
        folder, settings = self.ledger.folder, Config()
        if rule == "gather":
            code, settings = [f"{_JOBS}.gathering:gather"], self.gathering[1]
        elif rule == "require_every_dataset":
            code, settings = ["tailwise.pipeline.seal:write_seal"], {"key": self._key}
        elif rule in ("verify", "publish", "republish"):
            code = [f"{_JOBS}.reference:{rule}_run"]
            settings = {"reference": str(folder.with_name("reference"))}
            if rule != "republish":
                settings["run"] = str(folder)
            if rule == "verify":
                settings["unstable"] = self.study.config["unstable_methods"]
            else:
                settings["tidy"] = {key: Path(x).name for key, x in self.outputs("gather").items()}
        else:
            code = [f"{_JOBS}.reporting:{rule}", *discovery.module_names()]
        return Job(rule, {"run": self.study.name}, folder, code_of(*code), settings)

    @cached_property
    def _key(self) -> str:
        """A digest of all that the files with fixed names follow from."""
        inputs, settings = self.gathering
        code = code_of(f"{_JOBS}.gathering", f"{_JOBS}.reporting", *discovery.module_names())
        keys = [self.ledger.identities[path] for paths in inputs.values() for path in paths]
        return short_digest([keys, settings, code.digest])

    @cached_property
    def sealed_edition(self) -> str | None:
        """The edition of the tables in the folder, if they are current and nothing is missing."""
        plans = [self.plan(*each) for each in self.splits]
        if self.study.config["finished_only"] or not all(plans):
            return None
        kept = (job for job in self.ledger.jobs.values() if job.rule in ("merge", "rank"))
        if not all(job.finished for job in (*kept, *(x for p in plans if p for x in p.results))):
            return None
        seals = self.ledger.folder.glob("work/editions/*/seal")
        holding = (x for x in seals if seal_holds(x, self.ledger.folder, self.shown, self._key))
        return next((seal.parent.name for seal in holding), None)

    @cached_property
    def edition(self) -> str:
        """A name for this making of the tables. No file has a new one, so Snakemake makes them."""
        return self.sealed_edition or uuid.uuid4().hex[:10]

    # The folder.

    def withdraw(self) -> None:
        """Take away tables that are not current, so that a failure leaves no old number."""
        if not self.sealed_edition:
            inputs = [path for job in self.ledger.jobs.values() for path in job.user_files]
            written.withdraw(self.ledger.folder, self.shown, inputs)
            _clear(self.ledger.folder / "work" / "editions", _OF_AN_EDITION)

    def align_dates(self, dataset: str) -> None:
        """Date each finished job's files no earlier than those that it read.

        Snakemake would run it again otherwise, as after a copy of the folder, or when the same
        data has been prepared anew. Jobs are planned after those whose files they read.
        """
        for job in self.ledger.jobs.values():
            if job.wildcards["dataset"] == dataset and job.finished:
                read = (Path(path) for path in job.read if Path(path).exists())
                latest = max((path.stat().st_mtime_ns for path in read), default=0)
                for path in job.outputs.values():
                    if Path(path).stat().st_mtime_ns < latest:
                        os.utime(path, ns=(latest, latest))

    def take_over(self) -> None:
        """Stop the jobs that a killed run left, and remove what they had half written."""
        folder = self.ledger.folder
        _clear(folder / LEASES, _LEASE)
        remove(*_named(folder, _HALF_WRITTEN))
        if not self.study.config["finished_only"]:
            _clear(folder / FAILURES, _FAILURE)

    def tidy(self, logs_of: Callable[[Job], Iterable[str]]) -> None:
        """Remove each file that a newer version of the same thing has replaced.

        Its path is that of a job's output or log in all but the version and the shard.
        """
        paths = (
            x for job in self.ledger.jobs.values() for x in (*job.outputs.values(), *logs_of(job))
        )
        current = {_thing(path): KEY.findall(path.name) for path in map(Path, paths)}
        for path in self.ledger.folder.rglob("*-*"):
            if (keys := KEY.findall(path.name)) and current.get(_thing(path), keys) != keys:
                remove(path)


def _thing(path: Path) -> Path:
    return path.with_name(_SHARD.sub("", KEY.sub(r"\1", path.name)))


def _named(folder: Path, pattern: str) -> list[Path]:
    return [path for path in folder.rglob("*") if re.fullmatch(pattern, path.name)]


def _clear(folder: Path, pattern: str) -> None:
    remove(*filter(Path.is_file, _named(folder, pattern)))
    written.remove_empty(folder)
