# tailwise: from raw files to tables, figures and verdicts. docs/architecture.md has the map.

from snakemake.utils import min_version

min_version("9.10")


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/methods.smk"
include: "workflow/rules/propensities.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/report.smk"


# The data sets that the config names, or else the demo.
rule all:
    default_target: True
    input:
        target("default"),


# Every stage, on small synthetic data.
rule demo:
    input:
        target("demo"),


# Both papers, on real data.
rule paper:
    input:
        target("paper"),
