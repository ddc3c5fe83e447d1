# From prepared data to rankings. `key` is a digest of the settings that a file depends on.


# One shard of a method's own stage: TAIL's tail labels, BR's labels, FastXML's trees.
rule fit_shard:
    input:
        data=data_file,
        earlier=lambda w: shard_files(w, stage(w).earlier),
    output:
        parts="results/{run}/work/{dataset}/{split}/{method}/{stage}/{key}-{shard}-of-{shards}.shard",
        usage="results/{run}/work/{dataset}/{split}/{method}/{stage}/{key}-{shard}-of-{shards}.json",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{stage}/{key}-{shard}-of-{shards}.log",
    wildcard_constraints:
        stage="(?!(?:heads|choice)/)[^/]+",
    conda:
        ENVIRONMENT
    threads: threads_for(fitting)
    resources:
        **resources_for(fitting),
    params:
        job=method_job("pipeline.fitting.fit_shard"),
        settings=lambda w: stage(w).settings,
    script:
        SCRIPT


# One shard of TAIL's head classifiers, which its seeds and sweeps share.
use rule fit_shard as fit_heads with:
    wildcard_constraints:
        stage="heads",


# One shard of the candidates among which validation chooses a method's settings.
use rule fit_shard as choose_settings with:
    wildcard_constraints:
        stage="choice",


rule merge:
    input:
        shards=lambda w: shard_files(w, fit(w).stages),
    output:
        model="results/{run}/models/{dataset}/{split}/{method}/{key}.model",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/merge-{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_for(small),
    params:
        job=job("methods.model_file.merge_shards"),
        settings=lambda w: {"tail_fraction": fit(w).trials[0].tail_fraction},
    script:
        SCRIPT


# One pass over the model ranks the test rows within every label set.
rule rank:
    input:
        data=data_file,
        cuts=label_set_files,
        model=rules.merge.output.model,
    output:
        rankings="results/{run}/rankings/{dataset}/{split}/{method}/{key}.ranking",
        usage="results/{run}/work/{dataset}/{split}/{method}/rank-{key}.json",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/rank-{key}.log",
    wildcard_constraints:
        key="[0-9a-f]+",
    conda:
        ENVIRONMENT
    threads: threads_for(ranking)
    resources:
        **resources_for(ranking),
    params:
        job=method_job("pipeline.fitting.rank"),
        label_sets=lambda w: fit(w).label_sets,
        depth=setting("depth"),
    script:
        SCRIPT


# A user's own class, fitted and asked for its scores.
use rule rank as run_plugin with:
    input:
        data=data_file,
        cuts=label_set_files,
    wildcard_constraints:
        key="plugin-[0-9a-f]+",
    params:
        job=lambda w: job("pipeline.outside.run_plugin", module_of(fit(w).settings["class"])),
        settings=lambda w: fit(w).settings,
        label_sets=lambda w: fit(w).label_sets,
        depth=setting("depth"),


# A user's own predictions.
use rule rank as import_scores with:
    input:
        data=data_file,
        cuts=label_set_files,
        scores=lambda w: setting("predictions")(w)[w.method]["files"][w.dataset],
    wildcard_constraints:
        key="scores",
    params:
        job=job("pipeline.outside.import_scores"),
        settings=lambda w: fit(w).settings,
        label_sets=lambda w: fit(w).label_sets,
        depth=setting("depth"),
