# The studies, and the way from a job's wildcards to its settings and plan.

import atexit
import functools
import os
import sys
from pathlib import Path

import tailwise
from tailwise._files import read_json, sha256
from tailwise.data import catalogue
from tailwise.errors import TailwiseError
from tailwise.pipeline.digest import code_digest
from tailwise.pipeline.plan import Plan
from tailwise.pipeline.plugins import module_of
from tailwise.pipeline.propensity_settings import propensity_files
from tailwise.pipeline.study import load_studies
from tailwise.pipeline.trials import ROW_SHARES, splits_of

ROOT = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parents[1]
SCRIPT = "../scripts/run_job.py"
ENVIRONMENT = "../../envs/tailwise.yaml"
PUBLISHED = Path(ROOT, "workflow", "published")

# With `--sdm conda`, envs/ installs these pins and links this very package.
os.environ.update(
    TAILWISE_PINS=Path(ROOT, "envs", "pins.txt").absolute().as_uri(),
    TAILWISE_PACKAGE=str(Path(tailwise.__file__).parent),
)

try:
    TARGETS = load_studies(ROOT, config)
except TailwiseError as error:
    sys.exit(f"error: {error}")
STUDIES = {study.name: study for study in TARGETS.values()}
REPORTS = set()


wildcard_constraints:
    run="[^/]+",
    dataset="[^/]+",
    group="default|xc",
    split="[^/]+",
    method="[^/]+",
    key="[^/]+",
    shard=r"\d+",
    shards=r"\d+",


def job(function, *modules):
    """A function of tailwise, with a digest of its code so that an edit reruns the job."""
    function = f"tailwise.{function}"
    return f"{function} {code_digest(function.rpartition('.')[0], *modules)}"


def method_job(function):
    return lambda w: job(function, f"tailwise.methods.{w.method}")


def target(name):
    def files(wildcards):
        run = TARGETS[name].name
        REPORTS.add(Path(rules.write_report.output.page.format(run=run)).absolute())
        return rules.require_every_dataset.output.done.format(run=run)

    return files


@atexit.register
def print_reports():
    """Unlike `onsuccess`, this also runs when there was nothing to do."""
    if workflow.is_main_process and workflow.execution_settings and not workflow.dryrun:
        for page in filter(Path.exists, REPORTS):
            print(f"Report: {page}")


onerror:
    REPORTS.clear()


def setting(key):
    return lambda w: STUDIES[w.run].config[key]


def spec(w):
    return STUDIES[w.run].datasets[w.dataset]


def prepared(run, dataset, group="default"):
    """The folder of a prepared data set. Whatever asks for it is planned once it is there."""
    return checkpoints.prepare.get(run=run, dataset=dataset, group=group).output.folder


def status(run, dataset, group="default"):
    return read_json(Path(prepared(run, dataset, group), "status.json"))


@functools.cache
def plan_of(run, dataset, split):
    return Plan(STUDIES[run], dataset, split, status(run, dataset))


def plan(w):
    return plan_of(w.run, w.dataset, w.get("split", "default"))


def fit(w):
    return plan(w).fits[w.method, w.key]


def stage(w):
    return plan(w).stages[w.key]


def available(run, kind):
    """The (data set, split) pairs of a run that could be prepared."""
    specs = [each for each in STUDIES[run].datasets.values() if each.kind == kind]
    return [
        (each.name, split)
        for each in specs
        for group in each.groups
        if not (status(run, each.name)["reason"] or status(run, each.name, group)["reason"])
        for split in splits_of(each, group)
    ]


include: "lookups/files.smk"
include: "lookups/gathered.smk"
include: "lookups/needs.smk"
