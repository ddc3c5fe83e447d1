# What the rules ask of `tailwise.pipeline`: which jobs there are, and what each is given.
#
# Rules own the paths. The jobs follow from the config alone, so Snakemake sees them all from the
# start. Each has the param `digest`, of its code, its settings and the content of the user's files.

import atexit
import functools
import os
import re
import sys
from contextlib import contextmanager, suppress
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
    if "name" in job.wildcards:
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
    candidate="[^/]+",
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
    run, dataset = RUNS[wildcards["run"]], wildcards.get("dataset")
    if not jobs_with(wildcards).get(rule) and dataset in run.study.datasets:
        with without_traceback():
            run.final(dataset)  # It may lead to a final model.
    if not (job := jobs_with(wildcards).get(rule)):
        path = output_patterns(rule)[0].format(**wildcards)
        sys.exit(f"error: Today's config does not make {path}.")
    return job


def job_params(rule, **fixed):
    def call(wildcards):
        return RUNS[(fixed or wildcards)["run"]].call(job_of(rule, fixed or wildcards))

    def digest(wildcards):
        return RUNS[(fixed or wildcards)["run"]].digest(job_of(rule, fixed or wildcards))

    return {"digest": digest, "call": call}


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


def in_report(path):
    """Snakemake's own report shows the tables as CSV, and the figures as PNG."""
    kind = {".csv": "tables", ".png": "figures"}.get(Path(path).suffix)
    return report(path, caption=f"../report/{kind}.rst", category=kind.title()) if kind else path


def shared_batches():
    """A config may suit only the run that it is meant for. Using another will say what is wrong."""
    for run, planned in REPORTS.items():
        with suppress(TailwiseError):
            yield from ((run, batch) for batch in planned.batches if len(batch.targets) > 1)


def with_own_resources(rule, plugin):
    """What the statement `use … with` compiles to. That cannot take a computed name."""
    given = {"runtime": minutes, **PLUGINS[plugin]["resources"]}
    given |= {} if given.keys() & {"mem", "mem_mb"} else {"mem_mb": memory}

    @workflow.userule([rule], name_modifier=re.sub(r"\W", "_", f"{plugin}_{rule}"))
    @workflow.register_wildcard_constraints(method=re.escape(plugin))
    @workflow.threads(given.pop("threads", threads))
    @workflow.resources(**given)
    @workflow.run
    def inherited():
        pass
