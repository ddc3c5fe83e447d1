# The model to put into service: the best method on validation rows, fitted on all rows.


use rule sized_job as validate_candidate with:
    """Rank the validation rows with one method, at the settings that were chosen for it."""
    input:
        manifest_check("validate_candidate"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=rules.split_head_tail.output.tail,
        vectors=needed(rules.encode_texts.output.vectors),
        search=needed(rules.search_settings.output.usage),
    output:
        ranking="results/{run}/work/{dataset}/{split}/{method}/validation/{candidate}.ranking",
    log:
        "results/{run}/logs/{dataset}/{split}/{method}/validation/{candidate}.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/{method}/validation/{candidate}.tsv"
    params:
        **job_params("validate_candidate"),


use rule sized_job as fit_final with:
    """Choose the best method, fit it on the training and test rows together, and calibrate it."""
    input:
        manifest_check("fit_final"),
        data="results/{run}/work/{dataset}/default/prepared.data",
        tail=rules.split_head_tail.output.tail,
        vector="results/{run}/work/{dataset}/default/propensities.json.gz",
        vectors=needed(rules.encode_texts.output.vectors),
        rankings=needed(rules.validate_candidate.output.ranking),
    output:
        model="results/{run}/final/{dataset}.model",
        choice="results/{run}/final/{dataset}.csv",
    log:
        "results/{run}/logs/{dataset}/final.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/final.tsv"
    params:
        **job_params("fit_final"),
