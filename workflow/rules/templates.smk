# What the rules have in common. Each rule inherits from one of these three templates, and adds
# its own files. The templates themselves make nothing.


rule basic_job:
    """Template: call the job's function in `tailwise.pipeline.jobs` with the rule's files."""
    log:
        "results/{run}/logs/job.log",
    conda:
        ENVIRONMENT
    script:
        SCRIPT


use rule basic_job as sized_job with:
    """Template: a job whose threads, memory and run time follow from the size of the data."""
    threads: threads
    resources:
        mem_mb=memory,
        runtime=minutes,


use rule sized_job as groupable_job with:
    """Template: a job that shares a submission to a cluster with others, if they are all small."""
    group:
        small_jobs
    resources:
        mem_mb=memory_in_group,
        runtime=minutes,
