"""Plan a run without Snakemake, and without any file."""

from tailwise.base.stages import Size
from tailwise.pipeline.report_jobs import Report
from tailwise.pipeline.run import Run
from tailwise.pipeline.study import load_studies
from tests.support import DEFAULTS

SMALL = Size(5000, 2000, 150, 300_000, 12_000, 2500)
LARGE = Size(490_000, 136_000, 670_000, 37 * 10**6, 3 * 10**6, 2500)


def run_of(dataset="bibtex", **overrides):
    """The run `paper` on one data set, by default with one seed and no experiment."""
    usual = {"datasets": [dataset], "experiments": [], "seeds": [0]}
    study = load_studies(DEFAULTS, usual | overrides)["paper"]
    run = Run(study, lambda name: f"absent/{name}", lambda job: ["absent/data", "absent/summary"])
    run.plan(dataset)
    return run


def jobs(rule=None, dataset="bibtex", **overrides):
    return of_rule(run_of(dataset, **overrides).planned, rule)


def of_rule(jobs, rule, split=None):
    return [x for x in jobs if rule in (None, x.rule) and split in (None, x.wildcards.get("split"))]


def of_stage(jobs, stage):
    return [x for x in jobs if x.wildcards.get("stage") == stage]


def digests(rule=None, **overrides):
    """Those of a rule's jobs, each with the place of its outputs."""
    run = run_of(**overrides)
    return {(x.rule, *x.wildcards.values(), run.digest(x)) for x in of_rule(run.planned, rule)}


def judged(jobs, split="default"):
    entries = (x for job in of_rule(jobs, "evaluate", split) for x in job.settings["entries"])
    return sorted((x["method"], x["variant"], x["labels"]) for x in entries)


def leading_to(*jobs):
    """The jobs, with all that they need."""
    return {*jobs, *(x for job in jobs for x in leading_to(*job.upstream))}


def job_of_target(run, name):
    return Report(run).jobs_with({"run": run.study.name, "name": name})["write_targets"]
