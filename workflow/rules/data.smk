# From a name or a user's files to prepared data, and the split into head and tail.


rule download:
    input:
        present=present_files,
    output:
        record="results/{run}/work/{dataset}/download-{group}.json",
    log:
        "results/{run}/logs/{dataset}/download-{group}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(small),
    params:
        job=job("pipeline.preparing.download"),
        own_files=own_files,
        mirror=lambda w: STUDIES[w.run].mirror if w.dataset in catalogue.CATALOGUE else None,
        addresses=setting("addresses"),
        attempt=download_attempt,
    script:
        SCRIPT


# A checkpoint, because shards and memory follow from the size of the data.
checkpoint prepare:
    input:
        record=rules.download.output.record,
    output:
        folder=directory("results/{run}/work/{dataset}/prepared-{group}"),
    log:
        "results/{run}/logs/{dataset}/prepare-{group}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(reading),
    params:
        job=job("pipeline.preparing.prepare"),
        kind=lambda w: spec(w).kind,
        own=lambda w: spec(w).own,
        splits=lambda w: [s for s in spec(w).splits if catalogue.group_of(s) == w.group],
    script:
        SCRIPT


rule sample_rows:
    input:
        data=lambda w: f"{prepared(w.run, w.dataset)}/default.data",
    output:
        sample="results/{run}/work/{dataset}/{split}/sample.data",
    log:
        "results/{run}/logs/{dataset}/{split}/sample_rows.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(holding_data),
    params:
        job=job("pipeline.splitting.sample_rows"),
        share=lambda w: ROW_SHARES[w.split],
    script:
        SCRIPT


rule split_head_tail:
    input:
        data=data_file,
    output:
        label_set="results/{run}/work/{dataset}/{split}/labels-{name}.json",
    log:
        "results/{run}/logs/{dataset}/{split}/labels-{name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(small),
    params:
        job=job("pipeline.splitting.split_head_tail"),
        head_sample=lambda w: setting("head_sample")(w) if "head-sample" in w.name else None,
    script:
        SCRIPT


rule audit_data:
    input:
        data=data_file,
        prepared=lambda w: prepared(w.run, w.dataset),
    output:
        findings="results/{run}/work/{dataset}/audit.json",
    log:
        "results/{run}/logs/{dataset}/audit.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(holding_data),
    params:
        job=job("pipeline.auditing.audit_data"),
        tail_fraction=lambda w: plan(w).tail_fraction,
    script:
        SCRIPT
