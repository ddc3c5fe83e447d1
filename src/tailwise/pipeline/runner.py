"""Run one job: within its threads, into its log, with errors that a user can read."""

from __future__ import annotations

import importlib
import inspect
import os
import resource
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tailwise._files import PathLike, write_json
from tailwise.errors import TailwiseError, describe

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def run_job(arguments: Mapping[str, Any], log: PathLike, threads: int) -> None:
    """Call the function that `arguments["job"]` names with those other arguments that it takes.

    An argument that it does not take is there only to make the job rerun when it changes.
    Text that the function returns is shown to the user.
    """
    # Libraries read these when first imported, which is why the function is named, not passed.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    module, _, name = arguments["job"].split()[0].rpartition(".")
    failure = message = None
    with _output_to(log):
        try:
            print(f"{name}: {threads} threads", flush=True)
            function = getattr(importlib.import_module(module), name)
            offered = {**arguments, "threads": threads}
            taken = inspect.signature(function).parameters
            message = function(**{key: _plain(offered[key]) for key in taken if key in offered})
        except (TailwiseError, OSError, MemoryError) as error:
            failure = f"error: {describe(error)}"
            print(failure, flush=True)
        except Exception as error:
            failure = f"error: {name} failed with {error!r}. The traceback is in {log}."
            traceback.print_exc()
    if failure:
        sys.exit(failure)
    if isinstance(message, str):
        print(message)


@contextmanager
def recording_usage(path: PathLike, mem_mb: int) -> Iterator[dict[str, Any]]:
    """Write the block's CPU time and the job's peak and declared memory, and what it adds."""
    usage: dict[str, Any] = {"mem_mb": mem_mb}
    start = time.process_time()
    yield usage
    usage |= {"seconds": round(time.process_time() - start, 3), "peak_mb": _peak_megabytes()}
    write_json(path, usage)


def _peak_megabytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would count the parent process's peak too.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) // 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**20


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, list) else value


@contextmanager
def _output_to(log: PathLike) -> Iterator[None]:
    """Send all output to the log, that of native code too."""
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with Path(log).open("w") as stream:
        for descriptor in saved:
            os.dup2(stream.fileno(), descriptor)
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
