"""Two threads against one. This needs wall time, so run it on a quiet machine."""

from __future__ import annotations

import time
from functools import partial

import numpy as np

from benchmarks.harness import Report, Table, dataset, even_sample, race, title
from tailwise.methods.br import BR

LABELS = 4096


def run() -> Report:
    train = dataset("wordnet").train
    counts = train.label_counts
    by_count = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    Y = train.Y[:, np.sort(even_sample(by_count, LABELS))]
    fits = {n: partial(BR(features="tfidf", n_jobs=n).fit, train.X, Y) for n in (1, 2)}
    timings = race({str(n): fit for n, fit in fits.items()}, clock=time.perf_counter)
    rows = [
        {"Threads": n, "Wall seconds": seconds, "Speed-up": timings["1"].seconds / seconds}
        for n, (seconds, _) in timings.items()
    ]
    method = (
        f"`BR.fit` on {LABELS:,} labels of {title('wordnet')}, spread evenly over the label "
        "frequencies, with tf-idf rows and set-up included. The median of three interleaved runs."
    )
    return Report("Two threads against one", method, [Table("", rows)])
