"""A job: what to call, on which files, and with how much of a machine."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tailwise.pipeline import Config
from tailwise.pipeline.digest import Code
from tailwise.pipeline.records import read_record
from tailwise.utils.files import PathLike, sha256
from tailwise.utils.memory import usable_bytes

#: In a run's folder: a file for each job that failed, and one for each job that is running. A new
#: run takes the second kind away, which stops whatever a killed run has left behind.
FAILURES, LEASES = Path("work", "failures"), Path("work", "leases")
#: The rules that make the files with fixed names.
SHOWING = "gather", "write_tables", "draw_figures", "judge_claims", "write_report"
MEMORY_VARIABLE = "TAILWISE_MEM_MB"
#: The interpreter with NumPy, SciPy and Numba, whose compiler a first job runs, and the Snakemake
#: processes around it on a cluster.
BASE_MB = 750
#: Estimates are rough, and some nodes are slow.
_TIME_MARGIN = 5
_LEAST_MINUTES = 10


@dataclass(frozen=True)
class Needs:
    """What one job asks for. Memory and time double with each further attempt."""

    seconds: float = 0.0
    #: The memory of the whole job, and what each thread adds.
    shared_mb: float = 1000
    thread_mb: float = 0.0
    #: None for a job whose function takes no `threads`.
    threads: int | None = None
    #: Whether the memory follows from the size of the data. If not, it is only an allowance.
    estimated: bool = False

    def mem_mb(self, threads: int, attempt: int = 1) -> int:
        return math.ceil(self.shared_mb + threads * self.thread_mb) << (attempt - 1)

    def runtime(self, attempt: int = 1) -> int:
        """Minutes, counting on no gain from threads."""
        return max(_LEAST_MINUTES, math.ceil(_TIME_MARGIN * self.seconds / 60)) << (attempt - 1)


@dataclass(frozen=True)
class Job:
    rule: str
    wildcards: dict[str, str]
    #: The folder of the run.
    folder: Path
    #: Its first root is the function to call. The others are code that this finds by name.
    code: Code
    settings: Config
    #: Paths by name. Those under `files` are the user's, and are not passed to the function.
    inputs: Config = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    needs: Needs = Needs()
    #: The checksum that each of the user's files had when the job was planned.
    user_files: dict[str, str | None] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return title_of(self.rule, self.wildcards)

    @property
    def read(self) -> list[str]:
        """The files of other jobs that it reads."""
        named = (paths for name, paths in self.inputs.items() if name != "files")
        return [x for paths in named for x in ([paths] if isinstance(paths, str) else paths)]

    @property
    def finished(self) -> bool:
        return all(Path(path).exists() for path in self.outputs.values())

    @property
    def failure(self) -> Path:
        """The record of why the job failed, if it did."""
        name = "-".join(
            [self.rule, *(self.wildcards.get(x, "") for x in ("key", "model", "shard"))]
        )
        return self.folder / FAILURES / self.wildcards.get("dataset", "") / f"{name}.failure"


def title_of(rule: str, wildcards: Mapping[str, str]) -> str:
    """A job's title, such as `br on bibtex`."""
    whose = wildcards.get("method", wildcards.get("experiment", rule))
    return f"{whose} on {wildcards['dataset']}" if "dataset" in wildcards else whose


def failures_in(folder: Path, since: float = 0) -> list[Config]:
    """For each failed job below a folder, its `cause`, and a `summary` that quotes no data."""
    notes = sorted(folder.rglob("[!.]*.failure"))
    return [read_record(note) for note in notes if note.stat().st_mtime >= since]


def checksum(path: PathLike) -> str | None:
    """A file's SHA-256, or None if it cannot be read."""
    try:
        return sha256(path)
    except OSError:
        return None


def machine_megabytes() -> int:
    """The memory that a job can have here. `tailwise run` passes a lower limit on to its jobs."""
    return int(os.environ.get(MEMORY_VARIABLE, 0)) or usable_bytes() // 10**6
