"""How BR's time and memory grow with ten times the rows, and with ten times the labels."""

from __future__ import annotations

import statistics
import tempfile
from pathlib import Path

from benchmarks._job import fit_shard
from benchmarks.harness import Report, Table
from tailwise.data.synthetic import make_long_tail

FEATURES = 5000
SHAPES = [(4000, 512), (40_000, 512), (4000, 5120)]


def run() -> Report:
    runs: dict[tuple[int, int], list[dict[str, float]]] = {shape: [] for shape in SHAPES}
    with tempfile.TemporaryDirectory() as folder:
        paths = {shape: Path(folder, str(shape)) for shape in SHAPES}
        for (rows, labels), path in paths.items():
            make_long_tail(rows, 10, FEATURES, labels, labels_per_row=5).save(path)
        for shape in SHAPES * 3:
            out = Path(folder, "shard")
            runs[shape].append(fit_shard("br", paths[shape], "classifiers", 0, 1, [], out))
    seconds = {shape: statistics.median(each["seconds"] for each in runs[shape]) for shape in runs}
    table = [
        {
            "Rows": shape[0],
            "Labels": shape[1],
            "CPU s": seconds[shape],
            "Time against the first": seconds[shape] / seconds[SHAPES[0]],
            "Peak MiB": round(max(each["peak_mb"] for each in runs[shape])),
        }
        for shape in SHAPES
    ]
    method = (
        f"Synthetic data with {FEATURES:,} features and five labels a row. BR is fitted on all "
        "labels as one shard in a fresh process, on one thread. The median of three interleaved "
        "runs. With more labels and as many positives, the labels are rarer and so cheaper."
    )
    return Report("Scaling (synthetic data)", method, [Table("", table)])
