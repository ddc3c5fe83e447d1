# From the tidy tables to tables, figures, verdicts and the page; and the committed reference.
#
# Snakemake empties a folder that is an output. So the runner copies the files of those in
# work/.made/ into the run's folder, where a user may keep files beside them.


rule write_tables:
    """Write each table as CSV, Markdown and LaTeX."""
    input:
        outputs_of("gather"),
    output:
        tables=report(
            directory("results/{run}/work/.made/tables"),
            patterns=["{name}.csv"],
            caption="../report/tables.rst",
            category="Tables",
        ),
    log:
        "results/{run}/logs/write_tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=reporting_job("write_tables"),
    script:
        SCRIPT


rule draw_figures:
    """Draw each figure as PDF and PNG."""
    input:
        outputs_of("gather"),
    output:
        figures=report(
            directory("results/{run}/work/.made/figures"),
            patterns=["{name}.png"],
            caption="../report/figures.rst",
            category="Figures",
        ),
    log:
        "results/{run}/logs/draw_figures.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=reporting_job("draw_figures"),
    script:
        SCRIPT


rule judge_claims:
    """Give each claim its verdict."""
    input:
        outputs_of("gather"),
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
        job=reporting_job("judge_claims"),
    script:
        SCRIPT


rule write_report:
    """Put everything on one page."""
    input:
        outputs_of("gather"),
        outputs_of("draw_figures"),
    output:
        page=report("results/{run}/report.html", caption="../report/page.rst", category="Verdicts"),
    log:
        "results/{run}/logs/write_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=reporting_job("write_report"),
    script:
        SCRIPT


rule require_every_dataset:
    """The last job, which runs only if all others succeeded: record that the tables are current."""
    input:
        every_split,
        shown=everything_shown,
    output:
        seal="results/{run}/work/editions/{edition}/seal",
    log:
        "results/{run}/work/editions/{edition}/seal.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=closing_job("require_every_dataset"),
    script:
        SCRIPT


# `verify` and `publish` take results/paper as it stands. They have no output, so they always run.
rule verify:
    """Compare results/paper with results/reference."""
    log:
        "results/paper/logs/verify.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=reporting_job("verify"),
    script:
        SCRIPT


rule publish:
    """Put the data sets of results/paper into results/reference, and keep its others."""
    log:
        "results/paper/logs/publish.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=reporting_job("publish"),
    script:
        SCRIPT


rule republish:
    """Make the report of results/reference again with today's code. It needs no run."""
    log:
        "results/paper/logs/republish.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=reporting_job("republish"),
    script:
        SCRIPT
