# Each table and figure, from just the results that it needs; the verdicts; and the page.

from contextlib import suppress


def results_for(**fixed):
    """The inputs of a table or figure."""
    return {
        "lines": needed(*RESULT_LINES, **fixed),
        "audits": needed(rules.audit_data.output.findings, **fixed),
        "hits": needed(rules.evaluate.output.hits, **fixed),
    }


def in_report(path):
    """Snakemake's own report shows the tables as CSV, and the figures as PNG."""
    kind = {".csv": "tables", ".png": "figures"}.get(Path(path).suffix)
    return report(path, caption=f"../report/{kind}.rst", category=kind.title()) if kind else path


def known_target(rule):
    """As `manifest_check`. A file in these folders that is the user's, or their rule's, is left to
    them: asking for an input that nothing makes tells Snakemake that this rule does not apply."""

    def check(wildcards):
        paths = [pattern.format(**wildcards) for pattern in output_patterns(rule)]
        makers = [x for x in workflow.rules if any(map(x.is_producer, paths))]
        with without_traceback():
            if not REPORTS[wildcards.run].makes(paths, is_made_by_others=len(makers) > 1):
                return "a file that no rule makes"
        return manifest_check("write_targets")(wildcards)

    return check


rule write_tables:
    """Write one table as CSV, Markdown and LaTeX."""
    input:
        known_target("write_tables"),
        **results_for(),
    output:
        written=[in_report(f"results/{{run}}/tables/{{name}}.{x}") for x in ("csv", "md", "tex")],
    log:
        "results/{run}/logs/tables/{name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job_params("write_targets"),
    script:
        SCRIPT


rule draw_figures:
    """Draw one figure as PDF and PNG."""
    input:
        known_target("draw_figures"),
        **results_for(),
    output:
        written=[in_report(f"results/{{run}}/figures/{{name}}.{x}") for x in ("pdf", "png")],
    log:
        "results/{run}/logs/figures/{name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job_params("write_targets"),
    script:
        SCRIPT


def shared_batches():
    """A config may suit only the run that it is meant for. Using another will say what is wrong."""
    for run, planned in REPORTS.items():
        with suppress(TailwiseError):
            yield from ((run, batch) for batch in planned.batches if len(batch.targets) > 1)


for run, batch in shared_batches():

    rule:
        name:
            re.sub(r"\W", "_", f"show_{run}_{batch.name}")
        input:
            manifest_check("write_targets", run=run, name=batch.name),
            **results_for(run=run, name=batch.name),
        output:
            written=[in_report(f"results/{run}/{file}") for file in batch.files],
        log:
            f"results/{run}/logs/tables/{batch.name}-and-others.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            **job_params("write_targets", run=run, name=batch.name),
        script:
            SCRIPT


def every_table_and_figure(wildcards):
    return files(x for job in job_of("write_report", wildcards).upstream for x in outputs_of(job))


rule judge_claims:
    """Give each claim its verdict."""
    input:
        manifest_check("judge_claims"),
        tidy=rules.gather.output,
        hits=needed(rules.gather_hits.output.hits),
    output:
        claims=report(
            "results/{run}/claims.csv", caption="../report/claims.rst", category="Verdicts"
        ),
    log:
        "results/{run}/logs/judge_claims.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job_params("judge_claims"),
    script:
        SCRIPT


rule write_report:
    """Put everything on one page."""
    input:
        manifest_check("write_report"),
        tidy=rules.gather.output,
        hits=needed(rules.gather_hits.output.hits),
        shown=every_table_and_figure,
    output:
        page=report("results/{run}/report.html", caption="../report/page.rst", category="Verdicts"),
    log:
        "results/{run}/logs/write_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job_params("write_report"),
    script:
        SCRIPT
