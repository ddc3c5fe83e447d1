# What the rules ask of `tailwise.pipeline`: which jobs there are, and what each is given.
#
# Rules own the paths. The jobs follow from the config alone, so Snakemake sees them all from the
# start. Each has the param `digest`, of its code, its settings and the content of the user's files.

import atexit
import functools
import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path

from snakemake.io import IOFile
from snakemake.settings.types import DeploymentMethod, RerunTrigger

import tailwise
from tailwise.errors import TailwiseError
from tailwise.pipeline.config import Defaults
from tailwise.pipeline.report_jobs import Report
from tailwise.pipeline.run import Run
from tailwise.pipeline.study import load_studies
from tailwise.utils.secrets import masked, scrubbed

SCRIPT = "../scripts/run_job.py"
ENVIRONMENT = "../../envs/tailwise.yaml"
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method

# With `--sdm conda`, envs/ installs these pins and links this very package.
os.environ.update(
    TAILWISE_PINS=Path(workflow.source_path("../../envs/pins.txt")).absolute().as_uri(),
    TAILWISE_PACKAGE=str(Path(tailwise.__file__).parent),
)


@contextmanager
def without_traceback():
    try:
        yield
    except TailwiseError as error:
        sys.exit(f"error: {error}")


with without_traceback():
    DEFAULTS = Defaults(workflow.source_path("../../config.yaml"))
    # Snakemake passes `config` on to every job's script, and logs the command line.
    config.update(DEFAULTS.without_secrets(config))
    sys.argv[:] = map(scrubbed, masked(sys.argv, all_settings=True))
    TARGETS = load_studies(DEFAULTS, config)


def one_of(names):
    return "|".join(map(re.escape, sorted(set(names)))) or "[^\\s\\S]"


@functools.cache
def output_patterns(rule):
    return list(map(str, getattr(rules, rule).output))


def outputs_of(job):
    if job.rule == "write_targets":
        batch = REPORTS[job.wildcards["run"]].by_name[job.wildcards["name"]]
        return [f"{folder_of(job.wildcards['run'])}/{file}" for file in batch.files]
    return [pattern.format(**job.wildcards) for pattern in output_patterns(job.rule)]


def folder_of(run):
    """`results/<run>`, after the `prefix` that a module may have."""
    return str(Path(output_patterns("gather")[0].format(run=run)).parent)


RUNS = {x.name: Run(x, folder_of, outputs_of, USES_CONDA) for x in TARGETS.values()}
REPORTS = {name: Report(run) for name, run in RUNS.items()}
# The runs that any job of this invocation belongs to.
IN_USE = set()


wildcard_constraints:
    run=one_of(RUNS),
    dataset="[^/]+",
    split="[^/]+",
    method="[^/]+",
    fit="[^/]+",
    search="[^/]+",
    variant="[^/]+",
    stage="[^/]+",
    shard=r"\d+",
    shards=r"\d+",


def jobs_with(wildcards):
    """The planned jobs that have these wildcards, by rule."""
    with without_traceback():
        found = REPORTS[wildcards["run"]].jobs_with(dict(wildcards.items()))
    IN_USE.add(RUNS[wildcards["run"]])
    return found


def job_of(rule, wildcards):
    if not (job := jobs_with(wildcards).get(rule)):
        path = output_patterns(rule)[0].format(**wildcards)
        sys.exit(f"error: Today's config does not make {path}.")
    return job


def files(paths):
    """Paths to which a module's `prefix` must not be added again."""
    return [local(path) for path in paths]


def needed(*patterns, **fixed):
    """The files of these forms that a job reads, such as each shard of a stage."""

    def paths(wildcards):
        jobs = jobs_with(fixed or wildcards).values()
        upstream = dict.fromkeys(each for job in jobs for each in job.upstream)
        return files(
            pattern.format(**job.wildcards)
            for job in upstream
            if job.rule != "write_targets"
            for pattern in output_patterns(job.rule)
            if pattern.endswith(tuple(map(str, patterns)))
        )

    return paths


def users_files(rule):
    """They count by their content, which is in the digest, and not by their dates."""

    def paths(wildcards):
        checksums = RUNS[wildcards.run].user_files(job_of(rule, wildcards))
        return list(map(ancient, files(path for path in checksums if checksums[path])))

    return paths


def job_params(rule, **fixed):
    def call(wildcards):
        return RUNS[(fixed or wildcards)["run"]].call(job_of(rule, fixed or wildcards))

    def digest(wildcards):
        return RUNS[(fixed or wildcards)["run"]].digest(job_of(rule, fixed or wildcards))

    return {"digest": digest, "call": call}


def manifest_check(rule, **fixed):
    """No input. It has Snakemake run a job whose manifests show what its own notes do not: see
    `tailwise.pipeline.manifests`."""

    def check(wildcards):
        job, run = job_of(rule, fixed or wildcards), RUNS[(fixed or wildcards)["run"]]
        if run.is_outdated(job):
            if not has_other_digest(job, run.digest(job)):
                workflow.dag.forcefiles.update(outputs_of(job))
            if is_running():
                with without_traceback():
                    run.clear(run.foreign_files(job))
        return []

    return check


def has_other_digest(job, digest):
    """Whether Snakemake has noted one, and so will run the job by itself."""
    noted = [workflow.persistence.params(IOFile(path)) for path in outputs_of(job)]
    watches = RerunTrigger.PARAMS in workflow.rerun_triggers
    return watches and all(each and repr(digest) not in each for each in noted)


def is_running():
    return workflow.is_main_process and workflow.execution_settings and not workflow.dryrun


def needs_of(wildcards, rulename):
    first, *_ = jobs = jobs_with(wildcards).values()
    job = next((x for x in jobs if rulename.endswith(x.rule)), first)
    return RUNS[wildcards.run].needs(job)


def threads(wildcards, rulename):
    return needs_of(wildcards, rulename).threads


def memory(wildcards, rulename, threads, attempt):
    return needs_of(wildcards, rulename).mem_mb(threads, attempt)


def minutes(wildcards, rulename, attempt):
    return needs_of(wildcards, rulename).runtime(attempt)


def small_jobs(wildcards):
    """The group of a job on a cluster, if it is small. A group is one submission."""
    if name := RUNS[wildcards.run].group(dict(wildcards.items())):
        settings = workflow.group_settings
        settings.group_components = {name: sys.maxsize, **settings.group_components}
    return name
