"""Where the time goes after training: scoring, top-k and metrics."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from benchmarks.harness import Report, Table, cpu_seconds, dataset, race, title
from tailwise import BR
from tailwise.base.columns import Batch
from tailwise.metrics import evaluate


def run() -> Report:
    method = (
        "CPU seconds on one thread for BR on all labels and all test rows: one fit, then the "
        "median of three interleaved runs. *Top-k* is the time of `top_k` at depth 100 less that "
        "of scoring alone. *Metrics* is `evaluate` with propensities at k = 1, 3 and 5."
    )
    rows = [_measure(name) for name in ("delicious", "cve")]
    return Report("Scoring, top-k and metrics", method, [Table("", rows)])


def _measure(name: str) -> dict[str, Any]:
    data = dataset(name)
    fit, model = cpu_seconds(lambda: BR().fit(data.train.X, data.train.Y))
    X, test, counts = data.test.X, Batch.of(data.test), model.label_counts_
    ranking, labels = model.top_k(X, 100), np.arange(len(counts))
    propensities = (counts + 1) / (counts + 10)  # Their values do not change the time.
    timings = race(
        {
            "score": lambda: deque(model.score_blocks(model.columns_.for_scoring(test), labels), 0),
            "rank": lambda: model.top_k(X, 100),
            "judge": lambda: evaluate(data.test.Y, ranking, propensities),
        }
    )
    score, rank, judge = (timing.seconds for timing in timings.values())
    times = {"Fit": fit, "Scoring": score, "Top-k": rank - score, "Metrics": judge}
    return {"Data": title(name), **times}
