# Rankings from outside tailwise: a user's class or program, or a file of scores.

SCORES = [name for run in RUNS.values() for name in run.study.config["predictions"]]


use rule sized_job as run_plugin with:
    """Fit a user's class or run their program, and rank by its scores."""
    input:
        manifest_check("run_plugin"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=rules.split_head_tail.output.tail,
        search=needed(rules.search_settings.output.usage),
        environment=conda_environment,
        files=users_files("run_plugin"),
    output:
        rankings="results/{run}/rankings/{dataset}/{split}/{method}/{fit}.ranking",
        usage="results/{run}/work/{dataset}/{split}/{method}/{fit}/costs.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/rank.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/{fit}/rank.tsv"
    wildcard_constraints:
        method=one_of(PLUGINS.keys() & ON_USUAL_RESOURCES),
    params:
        **job_params("run_plugin"),


use rule groupable_job as import_scores with:
    """Rank by a user's file of scores."""
    input:
        manifest_check("import_scores"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=rules.split_head_tail.output.tail,
        files=users_files("import_scores"),
    output:
        rankings="results/{run}/rankings/{dataset}/{split}/{method}/{fit}.ranking",
        usage="results/{run}/work/{dataset}/{split}/{method}/{fit}/costs.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/rank.log",
    wildcard_constraints:
        method=one_of(SCORES),
    params:
        **job_params("import_scores"),


for plugin in sorted(PLUGINS.keys() - ON_USUAL_RESOURCES):
    for name in ("try_settings", "search_settings", "run_plugin"):
        with_own_resources(name, plugin)
