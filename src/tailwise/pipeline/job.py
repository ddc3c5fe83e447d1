"""What the runner is told about a job: the function to call, and the resources that it needs."""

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

#: Two folders of a run. Each failed job leaves a file in the first. Each running job holds a file
#: in the second, its lease, and stops if that is removed, as it is when a newer run starts.
FAILURES, LEASES = Path("work", "failures"), Path("work", "leases")
MEMORY_VARIABLE = "TAILWISE_MEM_MB"
#: The memory of any job: Python with NumPy, SciPy and Numba's compiler, and on a cluster the
#: Snakemake processes around it.
BASE_MB = 750
#: A group asks for the memory of all the jobs that it runs at once. Eight of these fit 16 GB.
MOST_GROUPED_MB = 2000
#: Estimates are rough, and some nodes are slow.
_TIME_MARGIN = 5
_LEAST_MINUTES = 5


@dataclass(frozen=True)
class Needs:
    """The resources of one job. Its memory and time double with each further attempt."""

    seconds: float = 0.0
    #: The memory of the whole job, and what each thread adds.
    shared_mb: float = 1000
    thread_mb: float = 0.0
    #: None for a job whose function takes no `threads`.
    threads: int | None = None
    #: Whether the memory follows from the size of the data. If not, it is only an allowance.
    estimated: bool = False
    #: The share of `seconds` that it will probably use, if other jobs may do part of its work.
    likely_share: float = 1.0

    @property
    def likely_seconds(self) -> float:
        return self.seconds * self.likely_share

    def mem_mb(self, threads: int, attempt: int = 1) -> int:
        return math.ceil(self.shared_mb + threads * self.thread_mb) << (attempt - 1)

    def mem_mb_in_group(self, threads: int, attempt: int = 1) -> int:
        """Like `mem_mb`, but a retry stops at `MOST_GROUPED_MB`, so that the group fits a node.

        A job that is larger than that from the start was misjudged, and doubles as usual.
        """
        doubled = self.mem_mb(threads, attempt)
        return doubled if self.mem_mb(threads) > MOST_GROUPED_MB else min(doubled, MOST_GROUPED_MB)

    def runtime(self, attempt: int = 1) -> int:
        """The time limit in minutes. It assumes that threads bring no gain."""
        return max(_LEAST_MINUTES, math.ceil(_TIME_MARGIN * self.seconds / 60)) << (attempt - 1)


@dataclass(frozen=True)
class Call:
    """Everything that a rule's script needs. Another Python unpickles it, so it holds no `Path`."""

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
    """The terminal codes that erase the line of progress, or "" if there is no terminal."""
    return "\r\x1b[K" * (sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb")


def failures_in(folder: Path, since: float = 0) -> list[Config]:
    """For each failed job below a folder, its `cause`, and a `summary` that quotes no data."""
    notes = sorted(folder.rglob("[!.]*.failure"))
    return [read_record(note) for note in notes if note.stat().st_mtime >= since]


def machine_megabytes() -> int:
    """The memory that a job can have here. `tailwise run` passes a lower limit on to its jobs."""
    return int(os.environ.get(MEMORY_VARIABLE, 0)) or usable_bytes() // 10**6
