# From a job's wildcards to its threads, memory and run time.

from tailwise.pipeline.resources import Needs


def threads_for(needs):
    return lambda wildcards: needs(wildcards).threads


def resources_for(needs):
    return {
        "mem_mb": lambda wildcards, threads, attempt: needs(wildcards).mem_mb(threads, attempt),
        "runtime": lambda wildcards, attempt: needs(wildcards).runtime(attempt),
    }


def small(w):
    return Needs(shared_mb=1000)


def reading(w):
    megabytes = sum(Path(path).stat().st_size for path in present_files(w)) / 1e6
    return Needs(seconds=megabytes, shared_mb=1500 + 20 * megabytes)


def holding_data(w):
    return plan(w).data_needs


def controlled_repeats(w):
    return Needs(seconds=15 * REPEATS_PER_JOB, shared_mb=1500)


def missing_label_repeats(w):
    size, repeats = plan(w).size, setting("missing_labels")(w)["repeats"]
    weights = min(size.features * size.labels, 10**8)
    return Needs(seconds=repeats * weights * 1e-4, shared_mb=1000 + weights * 24e-6)


def fitting(w):
    return stage(w).needs


def ranking(w):
    return plan(w).ranking_needs(fit(w))
