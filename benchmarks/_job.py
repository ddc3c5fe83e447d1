"""Run one shard of a method in a fresh process, as the workflow does, to see its peak memory."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tailwise.base import fitting
from tailwise.base.registry import make_method
from tailwise.data.dataset import Dataset, Schema
from tailwise.utils.clock import cpu_seconds


def fit_shard(
    method: str, data: Path, stage: str, shard: int, shards: int, earlier: Sequence[Path], out: Path
) -> dict[str, float]:
    """The job's CPU `seconds` and `peak_mb`, and the `model_mb` that it wrote."""
    job = [method, str(data), stage, shard, shards, [str(path) for path in earlier], str(out)]
    command = [sys.executable, "-m", "benchmarks._job", json.dumps(job)]
    usage = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
    return usage | {"model_mb": out.stat().st_size / 2**20}


def _work(name: str, data: str, stage: str, *shard: Any) -> dict[str, float]:
    train, method = Dataset.load(data).train, make_method(name, {})
    start = cpu_seconds()
    fitting.fit_shard(method, train, Schema(), stage, *shard)
    # Unlike getrusage's figure, this one does not start from the parent's.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return {"seconds": cpu_seconds() - start, "peak_mb": int(peak) / 1024}


if __name__ == "__main__":
    print(json.dumps(_work(*json.loads(sys.argv[1]))))
