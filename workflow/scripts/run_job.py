"""Every rule's script: it calls the job's function with the rule's named inputs and outputs."""

from tailwise.pipeline.runner import run_job

run_job(
    snakemake.params.call,
    rule=snakemake.rule,
    inputs=dict(snakemake.input.items()),
    outputs=dict(snakemake.output.items()),
    log=snakemake.log[0],
    threads=snakemake.threads,
    mem_mb=snakemake.resources.get("mem_mb", 0),
)
