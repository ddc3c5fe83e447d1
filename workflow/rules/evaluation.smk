# From rankings to the run's tidy tables.


rule evaluate:
    """Judge every ranking of one split against its test labels."""
    input:
        data=planned("data"),
        vector=planned("vector"),
        rankings=planned("rankings"),
    output:
        lines="results/{run}/work/{dataset}/{split}/metrics-{key}.lines",
        hits="results/{run}/work/{dataset}/{split}/metrics-{key}.hits",
        by_label="results/{run}/work/{dataset}/{split}/metrics-{key}.labels",
    log:
        "results/{run}/logs/{dataset}/{split}/evaluate-{key}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        job=job,
    script:
        SCRIPT


rule finish_split:
    """Ask for all results of one split, which go ahead even if another cannot be prepared."""
    input:
        results_of_split,
    output:
        done=touch("results/{run}/work/editions/{edition}/{dataset}/{split}.done"),
    localrule: True


rule gather:
    """Join all results into the tidy tables."""
    input:
        every_split,
        lines=gathered("lines"),
        audits=gathered("audits"),
        usage=gathered("usage"),
        searches=gathered("searches"),
        row_hits=gathered("row_hits"),
        by_label=gathered("by_label"),
    output:
        metrics="results/{run}/metrics.csv",
        propensities="results/{run}/propensities.csv",
        datasets="results/{run}/datasets.csv",
        statistics="results/{run}/data_statistics.csv",
        label_counts="results/{run}/label_counts.csv",
        labels="results/{run}/labels.csv",
        label_samples="results/{run}/label_samples.csv",
        costs="results/{run}/costs.csv",
        trials="results/{run}/trials.csv",
        provenance="results/{run}/provenance.json",
        hits=directory("results/{run}/work/.made/hits"),
    log:
        "results/{run}/logs/gather.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=closing_job("gather"),
    script:
        SCRIPT
