"""Two threads against one. This needs wall time, so run it on a quiet machine."""

from __future__ import annotations

import time
from functools import partial

from benchmarks.harness import Report, Table, dataset, race, title
from tailwise import BR


def run() -> Report:
    train = dataset("wordnet").train
    fits = {n: partial(BR(features="tfidf", n_jobs=n).fit, train.X, train.Y) for n in (1, 2)}
    timings = race({str(n): fit for n, fit in fits.items()}, clock=time.perf_counter)
    rows = [
        {"Threads": n, "Wall seconds": seconds, "Speed-up": timings["1"].seconds / seconds}
        for n, (seconds, _) in timings.items()
    ]
    method = (
        f"`BR.fit` on all labels of {title('wordnet')}, with tf-idf rows and set-up included. "
        "The median of three interleaved runs."
    )
    return Report("Two threads against one", method, [Table("", rows)])
