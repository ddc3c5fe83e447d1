"""A run: the jobs of a study, their digests and resources, and the folder that they write."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tailwise.base.stages import Size
from tailwise.errors import TailwiseError
from tailwise.pipeline import run_folder, sizes
from tailwise.pipeline.digest import Code, code_of, short_digest
from tailwise.pipeline.final_jobs import plan_final
from tailwise.pipeline.graph import Graph, Job
from tailwise.pipeline.job import FAILURES, MOST_GROUPED_MB, Call, Needs, title_of
from tailwise.pipeline.manifests import Manifests, checksum
from tailwise.pipeline.outline import DataOutline
from tailwise.pipeline.plan import Plan
from tailwise.pipeline.records import read_record
from tailwise.pipeline.study import Study


class Run:
    """Answers the Snakemake rules' questions about the jobs of one study.

    Only the rules know the paths, so they pass in `folder_of` (for a run's name) and `outputs_of`
    (for a job). Each data set is planned when it is first needed.
    """

    def __init__(
        self,
        study: Study,
        folder_of: Callable[[str], str],
        outputs_of: Callable[[Job], list[str]],
        uses_conda: bool = False,
    ) -> None:
        self.study, self._folder_of, self.outputs_of = study, folder_of, outputs_of
        self.graph, self._uses_conda = Graph({"run": study.name}), uses_conda
        self.outline = functools.cache(lambda name: DataOutline(study.datasets[name]))
        self._checksum = functools.cache(checksum)
        self.plan = functools.cache(self._plan)
        self.final = functools.cache(self._final)
        self.digest = functools.cache(self._digest)
        self.is_finished = functools.cache(self._is_finished)
        self._large_kinds = functools.cache(self._find_large_kinds)

    @functools.cached_property
    def folder(self) -> Path:
        return Path(self._folder_of(self.study.name))

    @functools.cached_property
    def manifests(self) -> Manifests:
        return Manifests(self.folder)

    def _plan(self, dataset: str) -> Plan:
        return Plan(self.outline(dataset), self.graph.within(dataset=dataset))

    def _final(self, dataset: str) -> Job | None:
        """Plan a final model. The groups are fixed first, as these jobs exist only if asked for."""
        self._large_kinds(dataset)
        return plan_final(self.outline(dataset), self.plan(dataset).default)

    def final_jobs(self) -> list[Job]:
        """The job that writes the final model of each data set."""
        if self.study.config["finished_only"]:
            return []
        names = [name for name, spec in self.study.datasets.items() if spec.kind == "labels"]
        jobs = {name: job for name in names if (job := self.final(name))}
        if lacking := [name for name in names or self.study.datasets if name not in jobs]:
            raise TailwiseError(
                f"No method can be the final model of {lacking[0]}. That takes a built-in method "
                f"that ranks {self.study.config['final']['labels']} labels, such as br or pooled. "
                "See the config keys `methods` and `final`."
            )
        return list(jobs.values())

    # What is current.

    def _digest(self, job: Job) -> str:
        """A digest of a job's code, its settings, the user's files and its upstream jobs' names."""
        given = job.identity or [job.settings, self.user_files(job)]
        upstream = [[each.rule, each.wildcards | {"run": ""}] for each in job.upstream]
        return short_digest(
            [code_of_job(job).digest, given, upstream, job.runs_plugin and self._uses_conda]
        )

    def user_files(self, job: Job) -> dict[str, str | None]:
        """The checksum of each file of the user's that a job reads, as the run began.

        It is None for a file that cannot be read, and the job will then report the cause.
        """
        return {path: self._checksum(path) for path in job.files}

    def is_outdated(self, job: Job) -> bool:
        """Whether a job has left an output that today's inputs would not give.

        A job without upstream jobs that has never run counts too, so that nothing after it is taken
        for done.
        """
        manifests, paths = self.manifests, self.outputs_of(job)
        names = list(map(manifests.name, paths))
        if not any(map(manifests.of, names)) and not any(Path(x).exists() for x in paths):
            return not job.upstream and self.folder.exists()
        # Snakemake would leave a model missing if all that was made from it is current.
        is_lost = any(
            x.startswith(run_folder.FITS) and not (self.folder / x).exists() for x in names
        )
        holds = all(manifests.holds(x, self.digest(job)) for x in names)
        return is_lost or not holds or bool(self.foreign_files(job))

    def foreign_files(self, job: Job) -> list[str]:
        """The names of a job's tables and figures that someone has edited or put there."""
        shown = filter(run_folder.is_user_facing, map(self.manifests.name, self.outputs_of(job)))
        there = (name for name in shown if (self.folder / name).exists())
        return [name for name in there if not run_folder.is_as_written(self.manifests, name)]

    def _is_finished(self, job: Job) -> bool:
        """Whether the outputs of a job and of all jobs before it exist and are current."""
        there = all(Path(path).exists() for path in self.outputs_of(job))
        return there and not self.is_outdated(job) and all(map(self.is_finished, job.upstream))

    # What a job gets.

    def call(self, job: Job) -> Call:
        title, place = title_of(job.rule, job.wildcards), job.wildcards.get("dataset", "")
        failure = FAILURES / place / f"{short_digest([job.rule, job.wildcards])}.failure"
        return Call(
            title,
            str(self.folder),
            str(self.folder / failure),
            code_of_job(job),
            job.settings,
            self.user_files(job),
            self.digest(job),
            self.needs(job),
            job.runs_plugin,
        )

    def needs(self, job: Job) -> Needs:
        """A job's resources, from the size of the prepared data, or from a guess until then."""
        if not (dataset := job.wildcards.get("dataset")):
            return Needs()
        split = self.plan(dataset).default
        with suppress(OSError, TailwiseError):
            _, summary = self.outputs_of(split.data)
            return job.needs(_size_in(summary, Path(summary).stat().st_mtime_ns))
        needs = job.needs(split.size)
        return needs if sizes.listed_size(split.spec) else replace(needs, estimated=False)

    @property
    def unsized(self) -> list[str]:
        """The data sets whose size is still a guess."""
        planned = (self.plan(x).default for x in self.study.datasets)
        guessed = (x for x in planned if not sizes.listed_size(x.spec))
        return [x.spec.name for x in guessed if not self.needs(x.tail).estimated]

    def group(self, wildcards: Mapping[str, str]) -> str | None:
        """The name of the group in which a small job goes to a cluster, or None for a large job."""
        dataset, kind = wildcards["dataset"], _kind_of(wildcards)
        return None if kind in self._large_kinds(dataset) else f"{dataset}-{kind}"

    def _find_large_kinds(self, dataset: str) -> set[str]:
        """The kinds of job (see `_kind_of`) of which any is long, large, sharded or a plugin's.

        No job of such a kind is grouped, since a group must not wait for a job that in turn waits
        for the group.
        """
        size, most_seconds = self.plan(dataset).default.size, self.study.config["shard_seconds"]

        def is_large(job: Job) -> bool:
            needs, is_sharded = job.needs(size), job.settings.get("shards", 1) > 1
            is_heavy = needs.seconds > most_seconds or needs.mem_mb(1) > MOST_GROUPED_MB
            return job.runs_plugin or is_sharded or is_heavy

        jobs = (job for job in self.planned if job.wildcards.get("dataset") == dataset)
        return {_kind_of(job.wildcards) for job in jobs if is_large(job)}

    @property
    def planned(self) -> list[Job]:
        return [job for by_rule in self.graph.jobs.values() for job in by_rule.values()]

    # The folder.

    def remove_superseded_shards(self) -> None:
        """Remove the old shards of each stage that has since been fitted in another number of
        shards.
        """
        for job in (x for x in self.planned if x.wildcards.get("shard") == "0"):
            first = Path(self.outputs_of(job)[0])
            for path in first.parent.glob("*-of-*") if first.exists() else ():
                name, current = self.manifests.name(path), f"-of-{job.wildcards['shards']}."
                if current not in path.name and self.manifests.of(name):
                    path.unlink()
                    self.manifests.forget(name)

    def clear(self, names: Iterable[str]) -> None:
        """Remove these tables and figures. Any that someone has edited is moved to `kept/`."""
        inputs = {path for job in self.planned for path in job.files}
        for name in filter(run_folder.is_user_facing, names):
            run_folder.clear(self.manifests, name, inputs)


def _kind_of(wildcards: Mapping[str, str]) -> str:
    """What a group is made of: one method's jobs, the experiments' jobs, or those on the data."""
    return wildcards.get("method") or ("experiments" if "experiment" in wildcards else "data")


def code_of_job(job: Job) -> Code:
    function, *others = job.code
    return code_of(f"tailwise.pipeline.jobs.{function}", *others)


@functools.cache
def _size_in(summary: str, modified: int) -> Size:
    """The size of prepared data. The time at which it was `modified` only keys the cache."""
    return Size(**read_record(summary)["size"])
