# Propensities for evaluation, the prediction rules, and the poster's experiments.


rule fit_propensities:
    input:
        data=data_file,
        own=lambda w: propensity_files(spec(w).propensities),
    output:
        vector="results/{run}/work/{dataset}/{split}/propensities.json",
        table="results/{run}/work/{dataset}/{split}/propensities.csv",
    log:
        "results/{run}/logs/{dataset}/{split}/propensities.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(holding_data),
    params:
        job=job("pipeline.propensities.fit_propensities"),
        setting=lambda w: spec(w).propensities,
    script:
        SCRIPT


rule apply_rules:
    input:
        source=rules.rank.output.rankings,
        vector=rules.fit_propensities.output.vector,
    output:
        rankings="results/{run}/rankings/{dataset}/{split}/{method}/{key}.rules",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/rules-{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(holding_data),
    params:
        job=job("pipeline.propensities.apply_rules"),
        k=lambda w: max(setting("ks")(w)),
        beta=setting("beta"),
    script:
        SCRIPT


rule sweep_propensities:
    input:
        data=data_file,
        sources=lambda w: [ranking_file(w, each, split="default") for each in swept_fits(w)],
    output:
        metrics="results/{run}/work/{dataset}/propensity-sweep/metrics.csv",
        table="results/{run}/work/{dataset}/propensity-sweep/propensities.csv",
    log:
        "results/{run}/logs/{dataset}/propensity-sweep.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(holding_data),
    params:
        job=job("pipeline.propensity_experiments.sweep_propensities"),
        methods=lambda w: [each.method for each in swept_fits(w)],
        seed=lambda w: spec(w).seeds[0],
    script:
        SCRIPT


rule run_missing_labels:
    input:
        data=data_file,
    output:
        metrics="results/{run}/work/{dataset}/missing-labels/metrics.csv",
        table="results/{run}/work/{dataset}/missing-labels/propensities.csv",
    log:
        "results/{run}/logs/{dataset}/missing-labels.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(missing_label_repeats),
    params:
        job=job("pipeline.propensity_experiments.run_missing_labels"),
        settings=setting("missing_labels"),
        repeats=lambda w: list(range(setting("missing_labels")(w)["repeats"])),
    script:
        SCRIPT


rule run_controlled:
    input:
        record=lambda w: f"{prepared(w.run, w.dataset)}/status.json",
    output:
        metrics="results/{run}/work/{dataset}/controlled/from-{first}/metrics.csv",
        table="results/{run}/work/{dataset}/controlled/from-{first}/propensities.csv",
    log:
        "results/{run}/logs/{dataset}/controlled-from-{first}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(controlled_repeats),
    params:
        job=job("pipeline.propensity_experiments.run_controlled"),
        settings=lambda w: setting("controlled")(w) | {"repeats": None},
        repeats=repeats_from,
    script:
        SCRIPT
