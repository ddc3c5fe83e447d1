# What experiments compute besides fits. A new experiment needs no new rule.

from tailwise.pipeline.discovery import experiments

# These have a rule of their own, so that their resources can be set apart.
COSTLY_EXPERIMENTS = "controlled", "missing-labels", "propensity-sweep"


use rule groupable_job as apply_rules with:
    """Rank a method's labels again from its probabilities, by each prediction rule."""
    input:
        manifest_check("apply_rules"),
        source="results/{run}/rankings/{dataset}/{split}/{method}/{fit}.ranking",
        vector=rules.fit_propensities.output.vector,
    output:
        rankings="results/{run}/rankings/{dataset}/{split}/{method}/{fit}.rules",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/{fit}/rules.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/{fit}/rules.tsv"
    params:
        **job_params("apply_rules"),


use rule groupable_job as run_experiment with:
    """Run one task of an experiment that measures something of its own."""
    input:
        manifest_check("run_experiment"),
        data="results/{run}/work/{dataset}/default/prepared.data",
        rankings=needed(rules.rank.output.rankings),
    output:
        lines="results/{run}/work/{dataset}/{experiment}-task{task}.lines",
    log:
        "results/{run}/logs/{dataset}/{experiment}-task{task}.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{experiment}-task{task}.tsv"
    wildcard_constraints:
        experiment=one_of(experiments().keys() - COSTLY_EXPERIMENTS),
        task=r"\d+",
    params:
        **job_params("run_experiment"),


use rule run_experiment as run_controlled with:
    wildcard_constraints:
        experiment="controlled",


use rule run_experiment as run_missing_labels with:
    wildcard_constraints:
        experiment="missing-labels",


use rule run_experiment as sweep_propensities with:
    wildcard_constraints:
        experiment="propensity-sweep",
