# What comes before a fit: an encoder's vectors, a program's environment, and a search for settings.

from tailwise.base.plugins import completed
from tailwise.base.registry import method_names

PLUGINS = {x: completed(y) for run in RUNS.values() for x, y in run.study.config["plugins"].items()}
METHODS = method_names()
# A plugin with `resources` of its own gets rules of its own, in plugins.smk.
ON_USUAL_RESOURCES = [*METHODS, *(x for x in PLUGINS if "resources" not in PLUGINS[x])]
TRIALS = "results/{run}/work/{dataset}/{split}/{method}/{search}/trials/round{round}-{shard}-of-{shards}.json.gz"


rule create_environment:
    """Have Snakemake make a program's conda environment, and record its path."""
    output:
        ".snakemake/tailwise/{method}/{version}.txt",
    log:
        ".snakemake/tailwise/{method}/{version}.log",
    localrule: True
    conda:
        conda_spec
    shell:
        "printenv CONDA_PREFIX > {output:q} 2> {log:q}"


use rule sized_job as encode_texts with:
    """Run a pretrained encoder on one shard of the texts of the rows and labels."""
    input:
        manifest_check("encode_texts"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        default="results/{run}/work/{dataset}/default/prepared.data",
        files=users_files("encode_texts"),
    output:
        vectors="results/{run}/work/{dataset}/{split}/{encoder}/{shard}-of-{shards}.vectors",
        usage="results/{run}/work/{dataset}/{split}/{encoder}/{shard}-of-{shards}.encoding.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/{encoder}/encode-{shard}-of-{shards}.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{encoder}/encode-{shard}-of-{shards}.tsv"
    wildcard_constraints:
        encoder="[^/]+",
    conda:
        "../../envs/encoder.yaml"
    params:
        **job_params("encode_texts"),


use rule sized_job as try_settings with:
    """Run some trials of a costly search ahead of it, in parallel with other such jobs."""
    input:
        manifest_check("try_settings"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=rules.split_head_tail.output.tail,
        vectors=needed(rules.encode_texts.output.vectors),
        environment=conda_environment,
        trials=needed(TRIALS),
        files=users_files("try_settings"),
    output:
        usage=TRIALS,
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{search}/round{round}-{shard}-of-{shards}.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/{search}/round{round}-{shard}-of-{shards}.tsv"
    wildcard_constraints:
        method=one_of(ON_USUAL_RESOURCES),
    params:
        **job_params("try_settings"),


use rule groupable_job as search_settings with:
    """Choose a method's or a plugin's settings on validation rows."""
    input:
        manifest_check("search_settings"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=rules.split_head_tail.output.tail,
        vectors=needed(rules.encode_texts.output.vectors),
        environment=conda_environment,
        trials=needed(TRIALS),
        files=users_files("search_settings"),
    output:
        usage="results/{run}/work/{dataset}/{split}/{method}/{search}/search.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{search}/search.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/{search}/search.tsv"
    wildcard_constraints:
        method=one_of(ON_USUAL_RESOURCES),
    params:
        **job_params("search_settings"),
