# What experiments compute besides fits. A new experiment needs no new rule.


rule apply_rules:
    """Rank a method's labels again from its probabilities, by each prediction rule."""
    input:
        source=planned("source"),
        vector=planned("vector"),
    output:
        rankings="results/{run}/rankings/{dataset}/{split}/{method}/{key}.rules",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/rules-{key}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        job=job,
    script:
        SCRIPT


rule run_experiment:
    """Run one task of an experiment that measures something of its own."""
    input:
        data=planned("data"),
        rankings=planned("rankings"),
    output:
        lines="results/{run}/work/{dataset}/{split}/{experiment}/task-{key}.lines",
    log:
        "results/{run}/logs/{dataset}/{split}/{experiment}/task-{key}.log",
    wildcard_constraints:
        experiment="(?!(?:controlled|missing-labels|propensity-sweep)/)[^/]+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        job=job,
    script:
        SCRIPT


# These three have a rule of their own, so that their resources can be set apart.
use rule run_experiment as run_controlled with:
    wildcard_constraints:
        experiment="controlled",


use rule run_experiment as run_missing_labels with:
    wildcard_constraints:
        experiment="missing-labels",


use rule run_experiment as sweep_propensities with:
    wildcard_constraints:
        experiment="propensity-sweep",
