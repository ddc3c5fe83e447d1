# The functions with which rules name their inputs.

from tailwise.pipeline.digest import short_digest
from tailwise.pipeline.manifests import checksum


def files(paths):
    """Mark paths as complete, so that Snakemake does not add a module's `prefix` to them again."""
    return [local(path) for path in paths]


def needed(*patterns, **fixed):
    """An input function: those outputs of the job's upstream jobs that match these patterns."""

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
    """An input function: the user's files. The digest has their content, so dates are ignored."""

    def paths(wildcards):
        checksums = RUNS[wildcards.run].user_files(job_of(rule, wildcards))
        return list(map(ancient, files(path for path in checksums if checksums[path])))

    return paths


def manifest_check(rule, **fixed):
    """An input function that adds no file. It forces a job to run if its manifests show that its
    outputs are stale, even where Snakemake's metadata does not. See `pipeline/manifests.py`."""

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
    """Whether Snakemake has recorded another digest, and so will rerun the job by itself."""
    noted = [workflow.persistence.params(IOFile(path)) for path in outputs_of(job)]
    watches = RerunTrigger.PARAMS in workflow.rerun_triggers
    return watches and all(each and repr(digest) not in each for each in noted)


def downloaded(wildcards):
    """The record of the downloaded files, if the data set is from the catalogue."""
    return {"found": path for path in needed(rules.download.output.found)(wildcards)}


def conda_spec(wildcards):
    """A program's `conda`. Snakemake would look for a relative path beside this file."""
    given = PLUGINS[wildcards.method]["conda"]
    return str(Path(given).absolute()) if Path(given).exists() else given


def conda_environment(wildcards):
    """The file that holds the path of a program's conda environment, if it is to use one."""
    if not (USES_CONDA and "conda" in PLUGINS.get(wildcards.method, ())):
        return []
    version = short_digest([conda_spec(wildcards), checksum(conda_spec(wildcards))])
    (pattern,) = output_patterns("create_environment")
    return [ancient(local(pattern.format(method=wildcards.method, version=version)))]


def results_for(**fixed):
    """The inputs of a table or figure."""
    return {
        "lines": needed(*RESULT_LINES, **fixed),
        "audits": needed(rules.audit_data.output.findings, **fixed),
        "hits": needed(rules.evaluate.output.hits, **fixed),
    }


def known_target(rule):
    """Like `manifest_check`, for a table or figure. A user may keep files of their own in these
    folders. For such a file it returns an impossible input, so that Snakemake skips the rule."""

    def check(wildcards):
        paths = [pattern.format(**wildcards) for pattern in output_patterns(rule)]
        makers = [x for x in workflow.rules if any(map(x.is_producer, paths))]
        with without_traceback():
            if not REPORTS[wildcards.run].makes(paths, is_made_by_others=len(makers) > 1):
                return "a file that no rule makes"
        return manifest_check("write_targets")(wildcards)

    return check


def every_table_and_figure(wildcards):
    return files(x for job in job_of("write_report", wildcards).upstream for x in outputs_of(job))
