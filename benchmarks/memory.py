"""The peak memory of training jobs, beside what they declare to the scheduler."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks._job import fit_shard
from benchmarks.harness import Report, Table, dataset, dataset_path, title
from tailwise.base.fitting import all_stages
from tailwise.base.registry import make_method
from tailwise.base.stages import Size
from tailwise.pipeline.resources import holding_data

#: Method, data set, and the number of shards into which its last stage is cut.
JOBS = [
    ("br", "wordnet", 17),
    ("br", "wiki10-shaped", 121),
    ("br", "amazon-670k-shaped", 2618),
    ("tail", "wordnet", 8),
    ("tail", "wiki10-shaped", 31),
]


def run() -> Report:
    method = (
        "Each line is one job with one thread and default settings in a fresh process (Linux "
        "only). Memory is in MiB and includes the interpreter and the mapped data. A job writes "
        "each task's part as it ends, so its memory depends on its largest part, not on how many "
        "it has. *Estimate* is what the workflow asks a scheduler for. A method's last stage is "
        "sampled: the shard starts at the middle task, which for BR holds labels of median "
        "frequency. *Projected* multiplies the shard's CPU time, set-up included, by the number "
        "of such shards. It is a projection; the whole was not run."
    )
    rows = [row for job in JOBS for row in _measure(*job)]
    return Report("Memory of training jobs", method, [Table("", rows)])


def _measure(method: str, name: str, last_shards: int) -> Iterator[dict[str, Any]]:
    data = dataset(name)
    X, Y = data.train.X, data.train.Y
    size = Size(*X.shape, Y.shape[1], X.nnz, Y.nnz, len(data.test))
    stages, earlier = all_stages(make_method(method, {})), []
    with tempfile.TemporaryDirectory() as folder:
        for stage in stages:
            cost, out = stage.cost(size), Path(folder, stage.name)
            shards = last_shards if stage is stages[-1] else 1
            used = fit_shard(
                method, dataset_path(name), stage.name, shards // 2, shards, earlier, out
            )
            earlier.append(out)
            yield {
                "Data": title(name),
                "Job": f"{method} {stage.name}, 1 shard of {shards:,}",
                "Peak": round(used["peak_mb"]),
                "Estimate": holding_data(size, megabytes=cost.megabytes).mem_mb(1),
                "CPU s": used["seconds"],
                "Projected CPU min": used["seconds"] * shards / 60,
                "Estimated CPU min": cost.seconds / 60,
                "Projected model MiB": used["model_mb"] * shards if method == "br" else "",
            }
