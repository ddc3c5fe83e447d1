"""Every rule's script: its named inputs, outputs and params become its job's arguments."""

from tailwise.pipeline.runner import run_job

named = (snakemake.wildcards, snakemake.input, snakemake.output, snakemake.params)
arguments = {name: value for group in named for name, value in group.items()}
run_job(arguments | {"mem_mb": snakemake.resources.mem_mb}, snakemake.log[0], snakemake.threads)
