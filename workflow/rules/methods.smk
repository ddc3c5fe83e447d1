# From prepared data to the models and rankings of the built-in methods.
#
# A fit is named after the first trial that needs it, as in `default-seed0`. A stage that several
# fits share, such as TAIL's head classifiers, lies in the folder of the first.

SHARD = "{dataset}/{split}/{method}/{fit}/stages/{stage}/{shard}-of-{shards}"


use rule groupable_job as fit_shard with:
    """Fit one shard of a stage of a method, such as a block of labels or some trees."""
    input:
        manifest_check("fit_shard"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=needed(rules.split_head_tail.output.tail),
        vectors=needed(rules.encode_texts.output.vectors),
        search=needed(rules.search_settings.output.usage),
        earlier=needed(f"{SHARD}.shard"),
    output:
        parts=f"results/{{run}}/work/{SHARD}.shard",
        usage=f"results/{{run}}/work/{SHARD}.json.gz",
    log:
        f"results/{{run}}/logs/{SHARD}.log",
    benchmark:
        f"results/{{run}}/benchmarks/{SHARD}.tsv"
    params:
        **job_params("fit_shard"),


# These stages have rules of their own, so that a user can stop at them or set their resources.
ruleorder: choose_settings > fit_heads > fit_tail_labels > fit_shard


use rule fit_shard as choose_settings with:
    """Try some of the listed values of a setting on validation rows."""
    wildcard_constraints:
        stage="choice",


use rule fit_shard as fit_heads with:
    """Fit one shard of TAIL's head classifiers."""
    wildcard_constraints:
        method="tail",
        stage="heads",


use rule fit_shard as fit_tail_labels with:
    """For one shard of TAIL's tail labels, build each one's features and fit its classifier."""
    wildcard_constraints:
        method="tail",
        stage="labels",


use rule groupable_job as merge with:
    """Join the shards of every stage into a model."""
    input:
        manifest_check("merge"),
        shards=needed(rules.fit_shard.output.parts),
        tail=rules.split_head_tail.output.tail,
    output:
        model="results/{run}/models/{dataset}/{split}/{method}/{fit}.model",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/merge.log",
    params:
        **job_params("merge"),


use rule groupable_job as rank with:
    """Rank the test rows within every label set, in one pass over the model."""
    input:
        manifest_check("rank"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=rules.split_head_tail.output.tail,
        vectors=needed(rules.encode_texts.output.vectors),
        model=rules.merge.output.model,
        fitting=needed(
            *(x.output.usage for x in (rules.encode_texts, rules.search_settings, rules.fit_shard))
        ),
    output:
        rankings="results/{run}/rankings/{dataset}/{split}/{method}/{fit}.ranking",
        usage="results/{run}/work/{dataset}/{split}/{method}/{fit}/costs.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/rank.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/{fit}/rank.tsv"
    wildcard_constraints:
        method=one_of(METHODS),
    params:
        **job_params("rank"),
