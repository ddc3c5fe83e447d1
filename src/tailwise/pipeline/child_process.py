"""Run a job's function in a child process, which may crash or be killed, and measure its memory."""

from __future__ import annotations

import gc
import multiprocessing
import os
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import RawValue
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import psutil

from tailwise.errors import DamagedFile, TailwiseError, describe
from tailwise.pipeline import Config
from tailwise.pipeline.job import Call
from tailwise.pipeline.records import write_record
from tailwise.utils import tracing

_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"),  # A plugin may use Numba.
    "RAYON_NUM_THREADS",  # An encoder's tokenizer.
)
#: How often the parent polls the job. A plugin may start short-lived processes, so it is polled
#: more often, but measuring their memory may take only this share of a CPU.
_POLL_SECONDS, _PLUGIN_POLL_SECONDS = 0.5, 0.1
_MOST_CPU_SHARE = 0.03


class JobError(TailwiseError):
    """An error that the job itself raised. Its message may quote the user's data."""


@dataclass
class ChildJob:
    """One call of a job's function, with its arguments and the resources that it was given."""

    job: Call
    rule: str
    arguments: Config
    #: The files that other jobs wrote for it.
    inputs: list[Path]
    log: str
    #: The file that lists what a plugin reads.
    trace: Path
    threads: int
    mem_mb: int
    #: The highest total memory of the job's processes. The parent writes it for the child to read.
    _peak_bytes: Any = field(default_factory=lambda: RawValue("q"))

    def run(self, is_wanted: Callable[[], bool]) -> str:
        """Run the job, and return the message that its function returned.

        As soon as `is_wanted()` is false, the job and every process that it started are killed.
        """
        if sys.platform == "darwin":
            _settle_proxies()
        context = multiprocessing.get_context("fork")
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=self._in_child, args=(sender,))
        gc.freeze()  # Neither process need look for garbage among what has been imported.
        child.start()
        sender.close()
        pause, reply = _PLUGIN_POLL_SECONDS if self.job.runs_plugin else _POLL_SECONDS, None
        try:
            while not receiver.poll(pause) and child.is_alive():
                if not is_wanted():
                    return ""
                if self.job.runs_plugin:
                    start = time.process_time()
                    self._peak_bytes.value = max(self._peak_bytes.value, _bytes_of_descendants())
                    pause = max(
                        _PLUGIN_POLL_SECONDS, (time.process_time() - start) / _MOST_CPU_SHARE
                    )
            with suppress(EOFError):
                reply = receiver.recv_bytes().decode(errors="replace") if receiver.poll() else None
            child.join()
        finally:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    process.kill()
        if (code := child.exitcode or 0) < 0:
            hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
            raise TailwiseError(f"The job was stopped by {signal.Signals(-code).name}{hint}.")
        if reply is None:
            raise TailwiseError(f"The job exited with status {code} before its work was done.")
        if code:
            raise JobError(reply)
        return reply

    def _in_child(self, sender: Connection) -> None:
        """Call the function, and send the parent its message or the cause of its failure."""
        job, arguments = self.job, dict(self.arguments)
        # Libraries read these when first imported, which is why the function is named, not passed.
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(self.threads)))
        gc.set_threshold(100_000)  # Importing makes many objects and little garbage.
        try:
            with Path(self.log).open("w") as stream:  # For native code's output too.
                os.dup2(stream.fileno(), 1)
                os.dup2(stream.fileno(), 2)
            print(f"{self.rule}: {self.threads} threads", flush=True)
            function, usage = resolve_name(job.code.roots[0]), arguments.pop("usage", None)
            arguments |= {"threads": self.threads} if job.needs.threads else {}
            if job.runs_plugin:
                tracing.start(self.trace)
            result = function(**arguments, **job.settings)
            if usage:
                write_record(usage, self._with_peak(result) if result else {})
            sender.send_bytes(result.encode(errors="replace") if isinstance(result, str) else b"")
            return
        except (TailwiseError, OSError, MemoryError) as error:
            cause = describe(error)
            if isinstance(error, DamagedFile) and error.path in self.inputs:
                error.path.unlink()
                cause += " It has been removed, and the next run will make it again."
        except (Exception, SystemExit) as error:
            cause = f"{error!r}. The traceback is in {self.log}."
            traceback.print_exc()
        sender.send_bytes(cause.encode(errors="replace"))
        sys.exit(1)

    def _with_peak(self, usage: Config) -> Config:
        """Add the job's peak memory to `usage`, in MB and as a share of what it was given.

        `usage` may already hold the peaks of the fit's earlier jobs, and the higher value is kept.
        """
        unit = 1 if sys.platform == "darwin" else 1024
        own, child = (
            resource.getrusage(whose).ru_maxrss * unit
            for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        if (status := Path("/proc/self/status")).exists():  # getrusage counts the parent's peak.
            own = int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
        peak = max(own, child, self._peak_bytes.value) // 2**20
        found = {"peak_mb": peak, "peak_share": round(peak / self.mem_mb, 2)}
        return usage | {key: max(found[key], usage.get(key, 0)) for key in found}


def _bytes_of_descendants() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.rss)  # PSS counts a shared page only once.
    return total


def _settle_proxies() -> None:
    """Put the system's proxies into the environment before the fork.

    On macOS, asking the system for them can crash a forked process, and Python asks only if the
    environment has no proxy variable.
    """
    from urllib.request import getproxies, getproxies_environment

    if not getproxies_environment():
        os.environ.update({f"{scheme}_proxy": x for scheme, x in getproxies().items()})
        os.environ["no_proxy"] = "localhost,127.0.0.1"
