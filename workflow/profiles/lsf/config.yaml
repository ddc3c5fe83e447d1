# LSF, through snakemake-executor-plugin-cluster-generic (`./run setup cluster`).
executor: cluster-generic
# Snakemake adds the job's script, and takes what is printed for the job's id. bsub prints a sentence.
cluster-generic-submit-cmd: >-
  bash -o pipefail -c 'bsub -o .snakemake/log/%J.out -n {threads} -R "span[hosts=1]"
  -M {resources.mem_mb}MB -W {resources.runtime} "$0" | sed -n "s/^Job <\([0-9]*\)>.*/\1/p"'
cluster-generic-cancel-cmd: bkill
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
