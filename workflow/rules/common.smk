# The bridge between the rules and the plan.
#
# A rule says which files its jobs read and write. Which jobs there are, and their settings and
# resources, follow from the config and the size of the data: `tailwise.pipeline` plans them.
# The wildcard `key` is a digest of all that a file depends on, so dates decide nothing.

import atexit
import os
import sys
from pathlib import Path

import tailwise
from tailwise.utils.secrets import masked, scrubbed
from tailwise.errors import TailwiseError
from tailwise.pipeline.choices import check_choices
from tailwise.pipeline.config import Defaults, without_secrets
from tailwise.pipeline.progress import UNDER_WAY
from tailwise.pipeline.run import Run
from tailwise.pipeline.study import load_studies

SCRIPT = "../scripts/run_job.py"
ENVIRONMENT = "../../envs/tailwise.yaml"

# With `--sdm conda`, envs/ installs these pins and links this very package.
os.environ.update(
    TAILWISE_PINS=Path(workflow.source_path("../../envs/pins.txt")).absolute().as_uri(),
    TAILWISE_PACKAGE=str(Path(tailwise.__file__).parent),
)


wildcard_constraints:
    run="[^/]+",
    dataset="[^/]+",
    split="[^/]+",
    method="[^/]+",
    key="[0-9a-f]{10}-[0-9a-f]{10}",


def locate(rule, wildcards):
    """The paths of a job's outputs, by name."""
    return {
        name: str(path).format(**wildcards) for name, path in getattr(rules, rule).output.items()
    }


def logs_of(job):
    return [str(path).format(**job.wildcards) for path in getattr(rules, job.rule).log]


try:
    DEFAULTS = Defaults(
        workflow.source_path("../../config.yaml"),
        workflow.source_path("../schemas/config.schema.yaml"),
    )
    # Snakemake passes `config` on to every job's script, and logs the command line.
    config.update(without_secrets(config, DEFAULTS.schema))
    sys.argv[:] = map(scrubbed, masked(sys.argv, all_settings=True))
    TARGETS = load_studies(DEFAULTS, config)
except TailwiseError as error:
    sys.exit(f"error: {error}")
RUNS = {study.name: Run(study, locate) for study in TARGETS.values()}
# The runs that have jobs, those whose tables are asked for, and the pages to point to at the end.
IN_USE, OPENED, PAGES = set(), set(), set()


def as_inputs(run, paths):
    """Paths of the plan, to which a module's `prefix` must not be added again.

    They are `ancient` only if nothing is left to do. With a job to run, Snakemake would stop at an
    ancient file on the way from that job to the target, and end as if it had reached it.
    """
    if not isinstance(paths, str):
        return [as_inputs(run, path) for path in paths]
    settled = run in OPENED and run.sealed_edition and not workflow.dag_settings.forcerun
    return ancient(local(paths)) if settled else local(paths)


# ---- The jobs of one split ----


def job(wildcards):
    IN_USE.add(RUNS[wildcards.run])
    return RUNS[wildcards.run].job(wildcards)


def planned(name):
    """The files that a job reads under this name."""
    return lambda wildcards: as_inputs(RUNS[wildcards.run], job(wildcards).inputs[name])


def users_files(wildcards):
    return [ancient(local(x)) for x, checksum in job(wildcards).user_files.items() if checksum]


def sources(wildcards):
    """The user's files, and for a catalogue's data set the record of its download."""
    found = {"found": planned("found")(wildcards)} if "found" in job(wildcards).inputs else {}
    return {"files": users_files(wildcards)} | found


def threads(wildcards):
    return job(wildcards).needs.threads


def memory(wildcards, threads, attempt):
    return job(wildcards).needs.mem_mb(threads, attempt)


def minutes(wildcards, attempt):
    return job(wildcards).needs.runtime(attempt)


def results_of_split(wildcards):
    """What the tables need of a split. It is planned once the checkpoint `prepare` has run."""
    run, split = RUNS[wildcards.run], (wildcards.dataset, wildcards.split)
    for needed in ("default", wildcards.split):
        checkpoints.prepare.get(**run.preparation(wildcards.dataset, needed).wildcards)
    announce(run)
    jobs = [run.preparation(*split), *run.plan(*split).results]
    run.align_dates(wildcards.dataset)  # It sees only the jobs that are planned by now.
    models = [each.inputs["model"] for each in jobs if "model" in each.inputs]
    return as_inputs(run, [*models, *(path for each in jobs for path in each.outputs.values())])


# ---- The jobs of a whole run ----


def target(name):
    def files(wildcards):
        run = opened(TARGETS[name].name)
        PAGES.add(Path(run.outputs("write_report")["page"]).absolute())
        if run.study.config["finished_only"]:
            return as_inputs(run, run.shown)
        place = {"run": run.study.name, "edition": run.edition}
        return as_inputs(run, locate("require_every_dataset", place)["seal"])

    return files


def opened(name):
    """A run whose tables are asked for. Those that are not current go before any job starts."""
    run = RUNS[name]
    if run not in OPENED:
        OPENED.add(run)
        IN_USE.add(run)
        try:
            check_choices(run.study)
            announce(run)
            if is_running():
                run.withdraw()
                UNDER_WAY.append(run)
        except TailwiseError as error:
            sys.exit(f"error: {error}")
    return run


def announce(run):
    if text := run.announcement():
        print(text, file=sys.stderr)


def is_running():
    return workflow.is_main_process and workflow.execution_settings and not workflow.dryrun


def every_split(wildcards):
    run = opened(wildcards.run)
    places = [
        dict(run=wildcards.run, edition=run.edition, dataset=x, split=y) for x, y in run.splits
    ]
    return as_inputs(run, [locate("finish_split", place)["done"] for place in places])


def prepared(wildcards):
    """The run, once the checkpoint `prepare` has run for every split."""
    run = opened(wildcards.run)
    for split in run.splits:
        checkpoints.prepare.get(**run.preparation(*split).wildcards)
    return run


def gathered(name):
    def files(wildcards):
        run = prepared(wildcards)
        return as_inputs(run, run.gathering[0][name])

    return files


def outputs_of(rule):
    def files(wildcards):
        run = opened(wildcards.run)
        return {name: as_inputs(run, x) for name, x in run.outputs(rule).items()}

    return unpack(files)


def everything_shown(wildcards):
    run = prepared(wildcards)
    return as_inputs(run, run.shown)


def closing_job(rule):
    return lambda wildcards: prepared(wildcards).closing_job(rule)


def reporting_job(rule):
    return lambda wildcards: RUNS[wildcards.get("run", "paper")].closing_job(rule)


@atexit.register
def print_pages():
    """Unlike `onsuccess`, this also runs when there was nothing to do."""
    for page in filter(Path.exists, PAGES if is_running() else ()):
        print(f"Report: {page}")
