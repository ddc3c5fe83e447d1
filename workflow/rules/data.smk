# From a name or a user's files to prepared data, its tail and its propensities.

from tailwise.data.catalogue import CATALOGUE

# `prepare` and `sample_rows` write the same path, and the name of the split decides between them.
SAMPLES = [x for run in RUNS.values() for x in run.study.samples]
SPLITS = [split for entry in CATALOGUE.values() for split in entry.splits]


use rule sized_job as download with:
    """Find a catalogue's data set in the mirror or fetch it, and verify its files."""
    input:
        manifest_check("download"),
    output:
        found="results/{run}/work/{dataset}/download-{files}.json.gz",
    log:
        "results/{run}/logs/{dataset}/download-{files}.log",
    wildcard_constraints:
        files="[^/]+",
    localrule: True
    params:
        **job_params("download"),


use rule groupable_job as prepare with:
    """Read one split, and store it in the form that every later job reads."""
    input:
        manifest_check("prepare"),
        unpack(downloaded),
        files=users_files("prepare"),
    output:
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        summary="results/{run}/work/{dataset}/{split}/summary.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/prepare.log",
    benchmark:
        "results/{run}/benchmarks/{dataset}/{split}/prepare.tsv"
    wildcard_constraints:
        split=one_of(SPLITS),
    params:
        **job_params("prepare"),


use rule groupable_job as sample_rows with:
    """Keep a share of the training rows."""
    input:
        manifest_check("sample_rows"),
        data="results/{run}/work/{dataset}/default/prepared.data",
    output:
        sample="results/{run}/work/{dataset}/{split}/prepared.data",
    log:
        "results/{run}/logs/{dataset}/{split}/sample.log",
    wildcard_constraints:
        split=one_of(SAMPLES),
    params:
        **job_params("sample_rows"),


use rule groupable_job as split_head_tail with:
    """Decide how many of the rarest labels are the tail."""
    input:
        manifest_check("split_head_tail"),
        data="results/{run}/work/{dataset}/default/prepared.data",
    output:
        tail="results/{run}/work/{dataset}/tail.json.gz",
    log:
        "results/{run}/logs/{dataset}/tail.log",
    params:
        **job_params("split_head_tail"),


use rule groupable_job as audit_data with:
    """Count labels, empty rows and test rows that repeat training rows."""
    input:
        manifest_check("audit_data"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        tail=rules.split_head_tail.output.tail,
    output:
        findings="results/{run}/work/{dataset}/{split}/audit.json.gz",
    log:
        "results/{run}/logs/{dataset}/{split}/audit.log",
    params:
        **job_params("audit_data"),


use rule groupable_job as fit_propensities with:
    """Estimate each label's chance of being observed, for PSP@k and the prediction rules."""
    input:
        manifest_check("fit_propensities"),
        data="results/{run}/work/{dataset}/{split}/prepared.data",
        files=users_files("fit_propensities"),
    output:
        vector="results/{run}/work/{dataset}/{split}/propensities.json.gz",
        lines="results/{run}/work/{dataset}/{split}/propensities.lines",
    log:
        "results/{run}/logs/{dataset}/{split}/propensities.log",
    params:
        **job_params("fit_propensities"),
