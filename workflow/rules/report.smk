# Each table and figure, from just the results that it needs; the verdicts; and the page.


use rule basic_job as write_tables with:
    """Write one table as CSV, Markdown and LaTeX."""
    input:
        known_target("write_tables"),
        **results_for(),
    output:
        written=[in_report(f"results/{{run}}/tables/{{name}}.{x}") for x in ("csv", "md", "tex")],
    log:
        "results/{run}/logs/tables/{name}.log",
    localrule: True
    params:
        **job_params("write_targets"),


use rule basic_job as draw_figures with:
    """Draw one figure as PDF and PNG."""
    input:
        known_target("draw_figures"),
        **results_for(),
    output:
        written=[in_report(f"results/{{run}}/figures/{{name}}.{x}") for x in ("pdf", "png")],
    log:
        "results/{run}/logs/figures/{name}.log",
    localrule: True
    params:
        **job_params("write_targets"),


# Tables and figures that need the same results are made by one job, which saves its start-up time.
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


use rule basic_job as judge_claims with:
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
    params:
        **job_params("judge_claims"),


use rule basic_job as write_report with:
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
    params:
        **job_params("write_report"),
