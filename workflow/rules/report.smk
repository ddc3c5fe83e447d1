# From the tidy tables to tables, figures, verdicts and the page; and the committed reference.

# The published figures enter by their digest: as inputs, a fresh install would rerun these rules.
REPORTED = {
    "run": lambda w: str(Path(fill(rules.gather.output.metrics, w)).parent),
    "published": str(PUBLISHED),
    "published_digest": [sha256(path) for path in sorted(PUBLISHED.glob("*.csv"))],
}


rule write_tables:
    input:
        tidy=rules.gather.output,
        hits=all_hits,
    output:
        tables=report(
            directory("results/{run}/tables"),
            patterns=["{name}.csv"],
            caption="../report/tables.rst",
            category="Tables",
        ),
    log:
        "results/{run}/logs/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(small),
    params:
        **REPORTED,
        job=job("report.jobs.write_tables"),
    script:
        SCRIPT


use rule write_tables as draw_figures with:
    output:
        figures=report(
            directory("results/{run}/figures"),
            patterns=["{name}.png"],
            caption="../report/figures.rst",
            category="Figures",
        ),
    log:
        "results/{run}/logs/figures.log",
    params:
        **REPORTED,
        job=job("report.jobs.write_figures"),


use rule write_tables as judge_claims with:
    output:
        claims=report(
            "results/{run}/claims.csv", caption="../report/claims.rst", category="Verdicts"
        ),
    log:
        "results/{run}/logs/claims.log",
    params:
        **REPORTED,
        job=job("report.jobs.write_claims"),


use rule write_tables as write_report with:
    input:
        tables=rules.write_tables.output.tables,
        figures=rules.draw_figures.output.figures,
        claims=rules.judge_claims.output.claims,
    output:
        page=report("results/{run}/report.html", caption="../report/page.rst", category="Verdicts"),
    log:
        "results/{run}/logs/report.log",
    params:
        **REPORTED,
        job=job("report.jobs.write_report"),


use rule write_tables as require_every_dataset with:
    input:
        page=rules.write_report.output.page,
        datasets=rules.gather.output.datasets,
    output:
        done="results/{run}/work/done.txt",
    log:
        "results/{run}/logs/require_every_dataset.log",
    params:
        job=job("pipeline.gathering.require_every_dataset"),
        asked=setting("datasets"),


# `verify` and `publish` take results/paper as it stands. They have no output, so they always run.
rule verify:
    log:
        "results/paper/logs/verify.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(small),
    params:
        job=job("pipeline.reference.verify_run"),
        run="results/paper",
        reference="results/reference",
    script:
        SCRIPT


use rule verify as publish with:
    log:
        "results/paper/logs/publish.log",
    params:
        job=job("pipeline.reference.publish_run"),
        run="results/paper",
        reference="results/reference",
