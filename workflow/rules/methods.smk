# From prepared data to the models and rankings of the built-in methods.
#
# A fit is named after the first trial that needs it, as in `default-seed0`. A stage that several
# fits share, such as TAIL's head classifiers, lies in the folder of the first.

SHARD = (
    "results/{run}/work/{dataset}/{split}/{method}/{fit}/stages/{stage}/{shard}-of-{shards}.shard"
)


rule choose_settings:
    """Try some of the listed values of a setting on validation rows."""
    input:
        manifest_check("choose_settings"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=needed(rules.split_head_tail.output.tail),
        vectors=needed(rules.encode_texts.output.vectors),
        search=needed(rules.search_settings.output.usage),
    output:
        parts="results/{run}/work/{dataset}/{split}/{method}/{fit}/{stage}/{shard}-of-{shards}.shard",
        usage="results/{run}/work/{dataset}/{split}/{method}/{fit}/{stage}/{shard}-of-{shards}.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/{stage}/{shard}-of-{shards}.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/{fit}/{stage}/{shard}-of-{shards}.tsv"
    wildcard_constraints:
        stage="choice",
    group:
        small_jobs
    conda:
        ENVIRONMENT
    threads: threads
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        **job_params("choose_settings"),
    script:
        SCRIPT


rule fit_heads:
    """Fit one shard of TAIL's head classifiers."""
    input:
        manifest_check("fit_heads"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=needed(rules.split_head_tail.output.tail),
        vectors=needed(rules.encode_texts.output.vectors),
        search=needed(rules.search_settings.output.usage),
        choice=needed(rules.choose_settings.output.parts),
    output:
        parts="results/{run}/work/{dataset}/{split}/{method}/{fit}/{stage}/{shard}-of-{shards}.shard",
        usage="results/{run}/work/{dataset}/{split}/{method}/{fit}/{stage}/{shard}-of-{shards}.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/{stage}/{shard}-of-{shards}.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/{fit}/{stage}/{shard}-of-{shards}.tsv"
    wildcard_constraints:
        stage="heads",
    group:
        small_jobs
    conda:
        ENVIRONMENT
    threads: threads
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        **job_params("fit_heads"),
    script:
        SCRIPT


rule fit_tail_labels:
    """For one shard of TAIL's tail labels, build each one's features and fit its classifier."""
    input:
        manifest_check("fit_tail_labels"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=needed(rules.split_head_tail.output.tail),
        vectors=needed(rules.encode_texts.output.vectors),
        search=needed(rules.search_settings.output.usage),
        choice=needed(rules.choose_settings.output.parts),
        heads=needed(rules.fit_heads.output.parts),
    output:
        parts="results/{run}/work/{dataset}/{split}/{method}/{fit}/tail-{stage}/{shard}-of-{shards}.shard",
        usage="results/{run}/work/{dataset}/{split}/{method}/{fit}/tail-{stage}/{shard}-of-{shards}.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/tail-{stage}/{shard}-of-{shards}.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/{fit}/tail-{stage}/{shard}-of-{shards}.tsv"
    wildcard_constraints:
        stage="labels",
    group:
        small_jobs
    conda:
        ENVIRONMENT
    threads: threads
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        **job_params("fit_tail_labels"),
    script:
        SCRIPT


rule fit_shard:
    """Fit one shard of a stage of any other method, such as a block of labels or some trees."""
    input:
        manifest_check("fit_shard"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=needed(rules.split_head_tail.output.tail),
        vectors=needed(rules.encode_texts.output.vectors),
        search=needed(rules.search_settings.output.usage),
        choice=needed(rules.choose_settings.output.parts),
        earlier=needed(SHARD),
    output:
        parts=SHARD,
        usage="results/{run}/work/{dataset}/{split}/{method}/{fit}/stages/{stage}/{shard}-of-{shards}.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/stages/{stage}/{shard}-of-{shards}.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/{fit}/stages/{stage}/{shard}-of-{shards}.tsv"
    group:
        small_jobs
    conda:
        ENVIRONMENT
    threads: threads
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        **job_params("fit_shard"),
    script:
        SCRIPT


STAGES = rules.choose_settings, rules.fit_heads, rules.fit_tail_labels, rules.fit_shard


rule merge:
    """Join the shards of every stage into a model."""
    input:
        manifest_check("merge"),
        shards=needed(*(stage.output.parts for stage in STAGES)),
        tail=rules.split_head_tail.output.tail,
    output:
        model="results/{run}/models/{dataset}/{split}/{method}/{fit}.model",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/merge.log",
    group:
        small_jobs
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        **job_params("merge"),
    script:
        SCRIPT


rule rank:
    """Rank the test rows within every label set, in one pass over the model."""
    input:
        manifest_check("rank"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=rules.split_head_tail.output.tail,
        vectors=needed(rules.encode_texts.output.vectors),
        model=rules.merge.output.model,
        fitting=needed(
            *(x.output.usage for x in (rules.encode_texts, rules.search_settings, *STAGES))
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
    group:
        small_jobs
    conda:
        ENVIRONMENT
    threads: threads
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        **job_params("rank"),
    script:
        SCRIPT
