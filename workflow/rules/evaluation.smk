# From rankings to the run's tidy tables.


use rule groupable_job as evaluate with:
    """Evaluate one variant of a method, with all its seeds, against a split's test labels."""
    input:
        manifest_check("evaluate"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=rules.split_head_tail.output.tail,
        vector=rules.fit_propensities.output.vector,
        rankings=needed(rules.rank.output.rankings, rules.apply_rules.output.rankings),
        costs=needed(rules.rank.output.usage),
    output:
        lines="results/{run}/work/{dataset}/{split}/{method}/{variant}.lines",
        hits="results/{run}/work/{dataset}/{split}/{method}/{variant}.hits",
        by_label="results/{run}/work/{dataset}/{split}/{method}/{variant}.labels",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/evaluate-{variant}.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/evaluate-{variant}.tsv"
    params:
        **job_params("evaluate"),


RESULT_LINES = [
    x.output.lines for x in (rules.evaluate, rules.fit_propensities, rules.run_experiment)
]


use rule basic_job as gather with:
    """Join all results into the tidy tables."""
    input:
        manifest_check("gather"),
        lines=needed(*RESULT_LINES),
        audits=needed(rules.audit_data.output.findings),
        by_label=needed(rules.evaluate.output.by_label),
        summaries=needed(rules.prepare.output.summary),
    output:
        metrics="results/{run}/metrics.csv",
        propensities="results/{run}/propensities.csv",
        datasets="results/{run}/datasets.csv",
        data_statistics="results/{run}/data_statistics.csv",
        label_counts="results/{run}/label_counts.csv",
        labels="results/{run}/labels.csv",
        label_samples="results/{run}/label_samples.csv",
        costs="results/{run}/costs.csv",
        trials="results/{run}/trials.csv",
        provenance="results/{run}/provenance.json",
    log:
        "results/{run}/logs/gather.log",
    localrule: True
    params:
        **job_params("gather"),


use rule basic_job as gather_hits with:
    """Join each method's hits on one split's test rows, for the paired tests."""
    input:
        manifest_check("gather_hits"),
        parts=needed(rules.evaluate.output.hits),
    output:
        hits="results/{run}/hits/{dataset}/{split}.hits",
    log:
        "results/{run}/logs/{dataset}/{split}/hits.log",
    localrule: True
    params:
        **job_params("gather_hits"),
