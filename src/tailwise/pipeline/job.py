"""A job as the runner gets it: what to call, and with how much of a machine."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tailwise.pipeline import Config
from tailwise.pipeline.digest import Code
from tailwise.pipeline.records import read_record
from tailwise.utils.memory import usable_bytes

#: In a run's folder: a file for each job that failed, and one for each job that is running. A new
#: run takes the second kind away, which stops whatever a killed run has left behind.
FAILURES, LEASES = Path("work", "failures"), Path("work", "leases")
MEMORY_VARIABLE = "TAILWISE_MEM_MB"
#: The interpreter with NumPy, SciPy and Numba, whose compiler a first job runs, and the Snakemake
#: processes around it on a cluster.
BASE_MB = 750
#: Estimates are rough, and some nodes are slow.
_TIME_MARGIN = 5
_LEAST_MINUTES = 5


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
    #: How much of its time it is likely to need, where other jobs may do its work instead.
    likely_share: float = 1.0

    @property
    def likely_seconds(self) -> float:
        return self.seconds * self.likely_share

    def mem_mb(self, threads: int, attempt: int = 1) -> int:
        return math.ceil(self.shared_mb + threads * self.thread_mb) << (attempt - 1)

    def runtime(self, attempt: int = 1) -> int:
        """Minutes, counting on no gain from threads."""
        return max(_LEAST_MINUTES, math.ceil(_TIME_MARGIN * self.seconds / 60)) << (attempt - 1)


@dataclass(frozen=True)
class Call:
    """All that a rule's script needs. It is passed to another Python, so it holds no `Path`."""

    title: str
    #: The folder of the run, and the file that says why the job failed, if it does.
    folder: str
    failure: str
    #: Its first root is the function to call. The others are code that this finds by name.
    code: Code
    settings: Config
    #: The checksum that each of the user's files had when the job was planned.
    user_files: dict[str, str | None]
    digest: str
    needs: Needs
    #: Whether it runs a plugin, whose reads are traced.
    runs_plugin: bool = False


def title_of(rule: str, wildcards: Mapping[str, str]) -> str:
    """A job's title, such as `br on bibtex`."""
    whose = wildcards.get("method") or wildcards.get("experiment") or wildcards.get("name", rule)
    return f"{whose} on {wildcards['dataset']}" if "dataset" in wildcards else whose


def erasure() -> str:
    """On a terminal, what erases the line of progress, so that other text can take its place."""
    return "\r\x1b[K" * (sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb")


def failures_in(folder: Path, since: float = 0) -> list[Config]:
    """For each failed job below a folder, its `cause`, and a `summary` that quotes no data."""
    notes = sorted(folder.rglob("[!.]*.failure"))
    return [read_record(note) for note in notes if note.stat().st_mtime >= since]


def machine_megabytes() -> int:
    """The memory that a job can have here. `tailwise run` passes a lower limit on to its jobs."""
    return int(os.environ.get(MEMORY_VARIABLE, 0)) or usable_bytes() // 10**6
