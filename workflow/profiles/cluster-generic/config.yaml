# Any scheduler with a submit command, through snakemake-executor-plugin-cluster-generic
# (`./run setup cluster`). As it stands, this is for PBS. The profile `lsf` is for LSF.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -V -j oe -o .snakemake/log
  -l select=1:ncpus={threads}:mem={resources.mem_mb}mb -l walltime=0:{resources.runtime}:0
cluster-generic-cancel-cmd: qdel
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
