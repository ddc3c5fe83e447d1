# Connects the rules to `tailwise.pipeline`, which plans the jobs with their settings and resources.
#
# The rules define the paths, and look a planned job up by its rule's name and its wildcards. The
# plan follows from the config alone, so Snakemake sees every job from the start.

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

# With `--sdm conda`, the files in envs/ install these pins and link to this very package.
os.environ.update(
    TAILWISE_POST_DEPLOY=str(workflow.source_path("../../envs/tailwise.post-deploy.sh")),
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
    """A wildcard constraint that matches just these names, and nothing if there are none."""
    return "|".join(map(re.escape, sorted(set(names)))) or "[^\\s\\S]"


@functools.cache
def output_patterns(rule):
    return list(map(str, getattr(rules, rule).output))


def outputs_of(job):
    """The paths that a planned job writes. A batch of tables and figures lists its own."""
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
    """The planned job of a rule. The run stops if the config asks for no such job."""
    run, dataset = RUNS[wildcards["run"]], wildcards.get("dataset")
    if not jobs_with(wildcards).get(rule) and dataset in run.study.datasets:
        with without_traceback():
            run.final(dataset)  # These jobs are planned only when one of them is asked for.
    if not (job := jobs_with(wildcards).get(rule)):
        path = output_patterns(rule)[0].format(**wildcards)
        sys.exit(f"error: Today's config does not make {path}.")
    return job


def job_params(rule, **fixed):
    """A rule's params: what its script calls, and the digest whose change reruns the job.

    A rule without wildcards gives the job's own as `fixed`.
    """

    def call(wildcards):
        return RUNS[(fixed or wildcards)["run"]].call(job_of(rule, fixed or wildcards))

    def digest(wildcards):
        return RUNS[(fixed or wildcards)["run"]].digest(job_of(rule, fixed or wildcards))

    return {"digest": digest, "call": call}


def is_running():
    """Whether this is the main process of a real run, and not a dry run or a cluster job."""
    return workflow.is_main_process and workflow.execution_settings and not workflow.dryrun


def needs_of(wildcards, rulename):
    """A module or a plugin puts a prefix on `rulename`, and an inheriting rule has a new name."""
    first, *_ = jobs = jobs_with(wildcards).values()
    job = next((x for x in jobs if rulename.endswith(x.rule)), first)
    return RUNS[wildcards.run].needs(job)


def threads(wildcards, rulename):
    return needs_of(wildcards, rulename).threads or 1


def memory(wildcards, rulename, threads, attempt):
    return needs_of(wildcards, rulename).mem_mb(threads, attempt)


def memory_in_group(wildcards, rulename, threads, attempt):
    """A group asks for the memory of all its jobs at once, so a retry must not double it freely."""
    needs = needs_of(wildcards, rulename)
    is_grouped = RUNS[wildcards.run].group(dict(wildcards.items()))
    return needs.mem_mb_in_group(threads, attempt) if is_grouped else needs.mem_mb(threads, attempt)


def minutes(wildcards, rulename, attempt):
    return needs_of(wildcards, rulename).runtime(attempt)


def small_jobs(wildcards):
    """The name of a small job's group. All jobs of a group go to a cluster as one submission."""
    if name := RUNS[wildcards.run].group(dict(wildcards.items())):
        settings = workflow.group_settings
        settings.group_components = {name: sys.maxsize, **settings.group_components}
    return name


def in_report(path):
    """Snakemake's own report shows the tables as CSV, and the figures as PNG."""
    kind = {".csv": "tables", ".png": "figures"}.get(Path(path).suffix)
    return report(path, caption=f"../report/{kind}.rst", category=kind.title()) if kind else path


def shared_batches():
    """The batches of several tables or figures. A config may be invalid for a run that it is not
    meant for, and that error is reported only if the run is asked for."""
    for run, planned in REPORTS.items():
        with suppress(TailwiseError):
            yield from ((run, batch) for batch in planned.batches if len(batch.targets) > 1)


def with_own_resources(rule, plugin):
    """Copy a rule for one plugin, with the `resources` that its config gives.

    This is what a `use rule` statement compiles to. The statement cannot take a computed name.
    """
    given = {"runtime": minutes, **PLUGINS[plugin]["resources"]}
    given |= {} if given.keys() & {"mem", "mem_mb"} else {"mem_mb": memory}

    @workflow.userule([rule], name_modifier=re.sub(r"\W", "_", f"{plugin}_{rule}"))
    @workflow.register_wildcard_constraints(method=re.escape(plugin))
    @workflow.threads(given.pop("threads", threads))
    @workflow.resources(**given)
    @workflow.run
    def inherited():
        pass
