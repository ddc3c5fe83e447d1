# From rankings to the run's tidy tables.


rule evaluate:
    input:
        data=data_file,
        vector=rules.fit_propensities.output.vector,
        rankings=lambda w: sorted({entry[-2] for entry in entries(w)}),
    output:
        metrics="results/{run}/work/{dataset}/{split}/metrics.csv",
        hits="results/{run}/hits/{dataset}/{split}.hits",
    log:
        "results/{run}/logs/{dataset}/{split}/evaluate.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(holding_data),
    params:
        job=job("pipeline.judging.evaluate"),
        entries=entries,
        ks=setting("ks"),
        beta=setting("beta"),
    script:
        SCRIPT


rule gather:
    input:
        statuses=statuses,
        metric_pieces=pieces("metrics"),
        propensity_pieces=pieces("table"),
        audits=audits,
        usage=usage_files,
    output:
        metrics="results/{run}/metrics.csv",
        propensities="results/{run}/propensities.csv",
        datasets="results/{run}/datasets.csv",
        statistics="results/{run}/data_statistics.csv",
        label_counts="results/{run}/label_counts.csv",
        costs="results/{run}/costs.csv",
        provenance="results/{run}/provenance.json",
    log:
        "results/{run}/logs/gather.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(small),
    params:
        job=job("pipeline.gathering.gather"),
        described=described_datasets,
        fits=described_fits,
        config=lambda w: STUDIES[w.run].config,
    script:
        SCRIPT
