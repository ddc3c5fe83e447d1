# The files of a whole run, and what is done and said as Snakemake starts and ends.

from snakemake.logging import logger

from tailwise.pipeline.forecast import expected_seconds, forecast
from tailwise.pipeline.run_folder import take_over

# The reports and final models that were asked for, whose paths are printed at the end.
PAGES, MODELS = set(), set()


def whole_run(target):
    """An input function: the page, the verdicts and every table and figure of a target."""

    def paths(wildcards):
        run = TARGETS[target].name
        page = job_of("write_report", {"run": run})
        if (path := Path(outputs_of(page)[0]).absolute()) not in PAGES:
            PAGES.add(path)
            logger.info(f"The results go to {path.parent}.", extra={"results": str(path.parent)})
            if config.get("name", run) != run:
                logger.warning(
                    f"warning: `name: {config['name']}` is not used, because the run `{run}` always "
                    f"goes to {RUNS[run].folder}. `name` is for a run on data sets that you list, "
                    "with no target or the target `final`."
                )
        jobs = page, job_of("judge_claims", {"run": run}), *page.upstream
        return files(path for job in jobs for path in outputs_of(job))

    return paths


def final_models(wildcards):
    run = RUNS[TARGETS["default"].name]
    with without_traceback():
        paths = [outputs_of(job) for job in run.final_jobs()]
    MODELS.update(Path(model).absolute() for model, _ in paths)
    return files(path for each in paths for path in each)


def pending_jobs():
    """Those of Snakemake's jobs that are ours and still have to run."""
    return [job for job in workflow.dag.needrun_jobs() if "call" in job.params.keys()]


def forecast_of_pending_jobs():
    """The sentences of the forecast, and the expected seconds of each job by Snakemake's id."""
    calls = {job.jobid: job.params.call for job in pending_jobs()}
    text = forecast(list(calls.values()), [name for run in IN_USE for name in run.unsized])
    return text, expected_seconds(calls)


def start():
    """Remove the tables that are about to be made again, so that a failure leaves no old one."""
    remade = [str(path) for job in pending_jobs() for path in job.output]
    with without_traceback():
        for run in IN_USE:
            take_over(run.folder, keep_failures=run.study.config["finished_only"])
            run.clear(map(run.manifests.name, remade))
            if f"{run.folder}/metrics.csv" in remade:
                REPORTS[run.study.name].clear_dropped()
    text, seconds = forecast_of_pending_jobs()
    logger.info(text, extra={"expected_seconds": seconds})


@atexit.register
def end():
    """Print the last lines. Unlike `onsuccess`, this also runs when there was nothing to do."""
    if IN_USE and workflow.is_main_process and workflow.execution_settings and workflow.dryrun:
        print(forecast_of_pending_jobs()[0])
    if is_running() and not any(workflow.dag.needrun_jobs() if PAGES else ()):
        for title, paths in (("Report", PAGES), ("Final model", MODELS)):
            for path in sorted(filter(Path.exists, paths)):
                print(f"{title}: {path}")
