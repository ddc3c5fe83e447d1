"""Plan the jobs that make a run's tidy tables, tables, figures, verdicts and page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from tailwise.data import catalogue
from tailwise.errors import TailwiseError, unknown_name
from tailwise.pipeline import Config, discovery, run_folder
from tailwise.pipeline.choices import check_choices
from tailwise.pipeline.graph import Job
from tailwise.pipeline.job import FAILURES, Call, failures_in
from tailwise.pipeline.outline import Batch, Source, batches, declared_targets
from tailwise.pipeline.run import Run, code_of_job
from tailwise.pipeline.study import DataSpec
from tailwise.report.results import NOT_ASKED_FOR
from tailwise.report.targets import Outline
from tailwise.utils.secrets import masked


class Report:
    """Plans the jobs that follow evaluation, and finds any job of a run by its wildcards.

    Under `finished_only`, these jobs read only the results that exist and are current.
    """

    def __init__(self, run: Run) -> None:
        self._run, self._study, self._config = run, run.study, run.study.config
        self._sources, self._plan_hits = cache(self._sources_of), cache(self._hits_of)

    @cached_property
    def _outline(self) -> Outline:
        results = [x for name in self._study.datasets for x in self._run.outline(name).results]
        check_choices(self._config, results)
        return Outline(self._config, results)

    @cached_property
    def batches(self) -> list[Batch]:
        return batches(self._outline)

    @cached_property
    def by_name(self) -> dict[str, Batch]:
        """The batch of each table and figure, by the name of that table or figure."""
        return {target.name: batch for batch in self.batches for target in batch.targets}

    def batch_job(self, batch: Batch) -> Job:
        settings = self._described | {"targets": [(x.name, x.is_figure) for x in batch.targets]}
        code = ["reporting:write_targets", *discovery.module_names()]
        graph, jobs = self._run.graph.within(name=batch.name), self._jobs_of(batch.sources)
        return graph.add("write_targets", code, settings, upstream=jobs)

    def jobs_with(self, wildcards: Config) -> dict[str, Job]:
        """The run's jobs with these wildcards, by rule.

        Only as much is planned as that takes, since on a cluster each job's process plans again.
        """
        if "name" in wildcards:
            batch = self.by_name.get(wildcards["name"])
            return {"write_targets": self.batch_job(batch)} if batch else {}
        if "dataset" not in wildcards:
            return self._closing_jobs
        if wildcards["dataset"] in self._study.datasets:
            self._plan_hits(wildcards["dataset"])
        return self._run.graph.jobs.get(frozenset(wildcards.items()), {})

    def makes(self, paths: list[str], is_made_by_others: bool) -> bool:
        """Whether these are the files of a table or figure that is alone in its batch.

        A table that today's config does not make is refused, so that no one reads an old one. Files
        that belong to the user, or to a rule of theirs, just give False.
        """
        manifests, (first, *_) = self._run.manifests, map(Path, paths)
        names, batch = list(map(manifests.name, paths)), self.by_name.get(first.stem)
        if batch and names[0] in batch.files:
            return len(batch.targets) == 1
        is_ours = any(run_folder.is_as_written(manifests, name) for name in names)
        if is_made_by_others or (any(Path(x).exists() for x in paths) and not is_ours):
            return False
        kind, is_figure = first.parent.name[:-1], first.parent.name == "figures"
        valid = [x.name for each in self.batches for x in each.targets if x.is_figure == is_figure]
        error = unknown_name(f"{kind} of {self._run.folder}:", first.stem, valid)
        raise TailwiseError(
            f"{error} The config's `methods` and `experiments` decide which there are."
        )

    def clear_dropped(self) -> None:
        """Remove the tables and figures that only an earlier config asked for."""
        run, closing = self._run, self._closing_jobs
        jobs = *closing.values(), *closing["write_report"].upstream
        wanted = {run.manifests.name(path) for job in jobs for path in run.outputs_of(job)}
        written = {*run.manifests.names(), *run_folder.earlier_checksums(run.folder)}
        written = {name for name in written if not name.startswith(run_folder.FINAL)}
        dropped = sorted(filter(run_folder.is_user_facing, written - wanted))
        run.clear(dropped)
        for name in dropped:
            run.manifests.forget(name)

    def reference_call(self, rule: str) -> Call:
        """The call for the rule `verify`, `publish` or `republish`."""
        folder = self._run.folder
        settings: Config = {"reference": str(folder.with_name("reference"))}
        settings |= {} if rule == "republish" else {"run": str(folder)}
        settings |= {"unstable": self._config["unstable_methods"]} if rule == "verify" else {}
        return self._run.call(Job(rule, {}, [f"reference:{rule}_run"], settings))

    @cached_property
    def _closing_jobs(self) -> dict[str, Job]:
        """The jobs that need every result, by rule."""
        graph, names = self._run.graph, self._study.datasets
        results = self._jobs_of(source for name in names for source in self._sources(name))
        behind = self._closure(results)
        prepared = [job for job in behind if job.rule == "prepare"]
        settings = self._described | {"origin": self._origin(behind)}
        settings["prepared"] = [job.wildcards["dataset"] for job in prepared]
        gather = graph.add("gather", ["gathering:gather"], settings, upstream=[*results, *prepared])
        hits = [job for name in self._study.datasets for job in self._plan_hits(name)]
        upstream, code = [gather, *hits], discovery.module_names()
        settings = {"written": list(self.by_name)}
        claims = graph.add(
            "judge_claims", ["reporting:judge_claims", *code], settings, upstream=upstream
        )
        upstream = [*upstream, *map(self.batch_job, self.batches)]
        settings = {"declared": [target.name for target in declared_targets(self._outline)]}
        page = graph.add(
            "write_report", ["reporting:write_report", *code], settings, upstream=upstream
        )
        return {job.rule: job for job in (gather, claims, page)}

    def _hits_of(self, dataset: str) -> list[Job]:
        """For each split of a data set, the job that joins its methods' hits."""
        by_split: dict[str, list[Job]] = defaultdict(list)
        for job in self._jobs_of(self._sources(dataset)):
            if job.rule == "evaluate":
                by_split[job.wildcards["split"]].append(job)
        return [
            self._run.graph.within(dataset=dataset, split=split).add(
                "gather_hits", ["gathering:gather_hits"], {}, upstream=evaluations
            )
            for split, evaluations in by_split.items()
        ]

    def _sources_of(self, dataset: str) -> dict[Source, list[Job]]:
        """The jobs whose results are shown, or {} if the data set has no usable result."""
        sources, spec = self._run.plan(dataset).sources, self._study.datasets[dataset]
        if self._config["finished_only"]:
            sources = {x: list(filter(self._run.is_finished, sources[x])) for x in sources}
        rules = {job.rule for jobs in sources.values() for job in jobs}
        needed = {"audit_data", "evaluate"} if spec.kind == "labels" else {"run_experiment"}
        return sources if needed <= rules else {}

    def _jobs_of(self, sources: Iterable[Source]) -> list[Job]:
        order = list(self._study.datasets)
        in_order = sorted(sources, key=lambda source: (order.index(source[0]), source))
        return [job for source in in_order for job in self._sources(source[0]).get(source, ())]

    def _closure(self, jobs: list[Job]) -> list[Job]:
        """These jobs, and every job upstream of them."""
        found, waiting = dict.fromkeys(jobs), list(jobs)
        while waiting:
            new = [job for job in waiting.pop().upstream if job not in found]
            found |= dict.fromkeys(new)
            waiting += new
        return list(found)

    @cached_property
    def _described(self) -> Config:
        """The lines of datasets.csv before the statistics are added, and the config without
        secrets.
        """
        lines = []
        for name, spec in self._study.datasets.items():
            counted = self._sources(name)
            whole = counted == self._run.plan(name).sources
            reason = "" if whole else self._why_incomplete(spec, bool(counted))
            left_out = self._run.outline(name).left_out if counted else ""
            lines.append(_line(spec, bool(counted), reason) | {"left_out": left_out})
        lines += [_line(spec, False, _why_left_out(spec)) for spec in self._study.left_out]
        config = {key: value for key, value in masked(self._config).items() if key != "mirror"}
        return {"described": lines, "config": config}

    def _why_incomplete(self, spec: DataSpec, has_results: bool) -> str:
        private = bool(spec.own) and not self._config["show"]["texts"]
        notes = failures_in(self._run.folder / FAILURES / spec.name)
        reason = " ".join(sorted({note["summary" if private else "cause"] for note in notes}))
        reason = reason or "Its jobs have not all finished."
        return f"Some results are missing. {reason}" if has_results else reason

    def _origin(self, jobs: list[Job]) -> Config:
        """The checksums of the user's files and of the code behind the results."""
        files: Config = {job.wildcards["dataset"]: {} for job in jobs}
        for job in jobs:
            for path, checksum in self._run.user_files(job).items():
                files[job.wildcards["dataset"]][path] = {"sha256": checksum, "origin": "own file"}
        code = {" ".join(each.roots): each.digest for each in map(code_of_job, jobs)}
        return {"data": files, "seeds": self._config["seeds"], "code": dict(sorted(code.items()))}


def _line(spec: DataSpec, has_results: bool, reason: str) -> Config:
    about = ("title", "kind", "synthetic", "tail_fraction", "credit")
    line = {"dataset": spec.name} | {key: getattr(spec, key) for key in about}
    return line | {"status": "ok" if has_results else "not run", "reason": reason}


def _why_left_out(spec: DataSpec) -> str:
    if not spec.own and catalogue.CATALOGUE[spec.name].user_supplied:
        return f"It is never downloaded. {catalogue.how_to_supply(spec.name, None)}"
    return NOT_ASKED_FOR
