# Slurm, through snakemake-executor-plugin-slurm (`./run setup slurm`). See docs/clusters.md.
# Each job's threads, memory and run time come from the size of the data.
executor: slurm
jobs: 200
# The most cores of one submission. Small jobs share one, and run this many at a time.
cores: 8
# Downloads and reports run where you start the workflow.
local-cores: 2
# Each retry doubles a job's run time and memory. A job in a group stops at 2 GB.
retries: 2
latency-wait: 60
scheduler: greedy
rerun-incomplete: true
# Each job's digest covers its code. The trigger `code` would add the date of its script.
rerun-triggers: [mtime, params]
keep-going: true
# Uncomment what your site needs.
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
# Without accounting, sacct never sees a job end:
# slurm-status-command: squeue
