"""Run one job: within its threads and memory, into its log, and with nothing stale at the end.

The job runs in a child process and writes hidden files. They get their names only if the job
succeeded, nothing that it was planned for has changed, and no newer run has taken the folder over.
"""

from __future__ import annotations

import multiprocessing
import os
import resource
import signal
import sys
import traceback
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from urllib.request import getproxies, getproxies_environment

from tailwise.errors import DamagedFile, TailwiseError, describe
from tailwise.pipeline import Config
from tailwise.pipeline.digest import code_of
from tailwise.pipeline.job import LEASES, SHOWING, Job, checksum, machine_megabytes
from tailwise.pipeline.records import write_record
from tailwise.pipeline.written import deliver
from tailwise.utils.files import remove
from tailwise.utils.secrets import scrubbed

_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"),  # A plugin may use Numba.
    "RAYON_NUM_THREADS",  # An encoder's tokenizer.
)
_TAKEN_OVER = "A newer run has taken the folder over."


class _JobError(TailwiseError):
    """A cause in the job's own words, which may quote the data."""


def run_job(
    job: Job,
    rule: str,
    inputs: Config,
    outputs: Mapping[str, str],
    log: str,
    threads: int,
    mem_mb: int,
) -> None:
    """Call the job's function with its rule's named inputs and outputs. Text that it returns is
    shown to the user."""
    name = uuid.uuid4().hex[:12]
    lease = job.folder / LEASES / name
    hidden = {
        key: Path(x).with_name(f".{name}.partial.{Path(x).name}") for key, x in outputs.items()
    }
    try:
        lease.parent.mkdir(parents=True, exist_ok=True)
        lease.touch()
        arguments = {key: x for key, x in inputs.items() if key != "files"}
        arguments |= {key: str(path) for key, path in hidden.items()}
        message = _watch(
            lease, job, arguments, log, _affordable(job, rule, threads, mem_mb), mem_mb
        )
        _require_unchanged(job)
        # A new run removes the leases and then the hidden files, before it starts any job.
        if not lease.exists():
            sys.exit(_TAKEN_OVER)
        for key, path in hidden.items():
            path.replace(outputs[key])
        if job.rule in SHOWING:
            deliver(job.folder, job.rule, outputs.values())
    except (TailwiseError, OSError) as error:
        cause = scrubbed(describe(error)).replace(f".{name}.partial.", "")
        if outputs and lease.exists():
            cause = f"{job.title} failed: {cause}"
            _record(cause, job, log, may_quote=isinstance(error, _JobError))
        sys.exit(f"error: {cause}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        remove(lease, *hidden.values())
        _scrub(Path(log))
    job.failure.unlink(missing_ok=True)
    if message:
        print(message)


def _record(cause: str, job: Job, log: str, *, may_quote: bool) -> None:
    summary = f"{job.title} failed. The cause may quote the data, so it is only in the job's log."
    try:
        write_record(job.failure, {"cause": cause, "summary": summary if may_quote else cause})
        with Path(log).open("a", encoding="utf-8") as stream:
            print(f"error: {cause}", file=stream)
    except OSError:
        pass  # The disk is full, which the cause says.


def _scrub(log: Path) -> None:
    """A plugin may have printed its settings, and so may a traceback."""
    with suppress(OSError):
        text = log.read_text(encoding="utf-8", errors="surrogateescape")
        if (clean := scrubbed(text)) != text:
            log.write_text(clean, encoding="utf-8", errors="surrogateescape")


def _settle_proxies() -> None:
    """On macOS, asking the system for its proxies can crash a forked process. Python asks only
    if the environment has no proxy variable, so the answer is put there before the fork."""
    if not getproxies_environment():
        os.environ.update({f"{scheme}_proxy": x for scheme, x in getproxies().items()})
        os.environ["no_proxy"] = "localhost,127.0.0.1"


def _affordable(job: Job, rule: str, threads: int, mem_mb: int) -> int:
    """The threads that fit in the machine's memory. Snakemake starts a job that needs more."""
    there, needs = machine_megabytes(), job.needs
    if mem_mb < there or not needs.estimated:
        return threads
    if needs.mem_mb(1) > there:
        raise TailwiseError(
            f"This job needs about {needs.mem_mb(1):,} MB of memory, but there are {there:,} MB. "
            "Leave its method or experiment out, or use a larger machine. To try it all the same, "
            f"add --set-resources {rule}:mem_mb={there - 1}."
        )
    return max(count for count in range(1, threads + 1) if needs.mem_mb(count) <= there)


def _require_unchanged(job: Job) -> None:
    # A plugin may well write to a file that its settings name.
    guarded = {} if job.rule in ("run_plugin", "search_settings") else job.user_files
    changed = [path for path, was in guarded.items() if checksum(path) != was]
    edited = [path for path, was in job.code.files.items() if checksum(path) != was]
    sys.path.append(str(Path.cwd()))  # Where a plugin may lie.
    if changed or (edited and code_of(*job.code.roots).digest != job.code.digest):
        raise TailwiseError(f"{(changed + edited)[0]} changed during the run. Start it again.")


def _watch(lease: Path, *work: Any) -> str:
    """Wait for the job in a process of its own, which may crash or be killed, and stop it if the
    lease goes."""
    _settle_proxies()
    context = multiprocessing.get_context("fork")
    answer, sender = context.Pipe(duplex=False)
    child = context.Process(target=_work, args=(sender, *work))
    child.start()
    sender.close()
    try:
        while not answer.poll(0.5) and child.is_alive():
            if not lease.exists():
                sys.exit(_TAKEN_OVER)
        said = answer.recv_bytes().decode(errors="replace") if answer.poll() else None
        child.join()
    except EOFError:
        said = None
        child.join()
    finally:
        child.kill()
    if (code := child.exitcode or 0) < 0:
        hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        raise TailwiseError(f"The job was stopped by {signal.Signals(-code).name}{hint}.")
    if said is None:
        raise TailwiseError(f"The job exited with status {code} before its work was done.")
    if code:
        raise _JobError(said)
    return said


def _work(
    answer: Connection, job: Job, arguments: Config, log: str, threads: int, mem_mb: int
) -> None:
    """Runs in the child: send the function's text, or else the cause of its failure."""
    # Libraries read these when first imported, which is why the function is named, not passed.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    try:
        with Path(log).open("w") as stream:  # For native code's output too.
            os.dup2(stream.fileno(), 1)
            os.dup2(stream.fileno(), 2)
        print(f"{job.rule}: {threads} threads", flush=True)
        usage = arguments.pop("usage") if "usage" in job.outputs else None
        more = {"threads": threads} if job.needs.threads else {}
        result = resolve_name(job.code.roots[0])(**arguments, **job.settings, **more)
        if usage:
            write_record(usage, _with_peak(result, mem_mb) if result else {})
        answer.send_bytes(result.encode(errors="replace") if isinstance(result, str) else b"")
        return
    except (TailwiseError, OSError, MemoryError) as error:
        cause = describe(error)
        if isinstance(error, DamagedFile) and error.path in _paths(arguments.values()):
            error.path.unlink()
            cause += " It has been removed, and the next run will make it again."
    except (Exception, SystemExit) as error:
        cause = f"{error!r}. The traceback is in {log}."
        traceback.print_exc()
    answer.send_bytes(cause.encode(errors="replace"))
    sys.exit(1)


def _paths(named: Iterable[str | Sequence[str]]) -> list[Path]:
    return [Path(x) for paths in named for x in ([paths] if isinstance(paths, str) else paths)]


def _with_peak(usage: Config, mem_mb: int) -> Config:
    """Add this job's peak memory, and its share of what it was given, unless others' are higher."""
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would count the parent process's peak too.
        peak = int(status.read_text().split("VmHWM:")[1].split()[0]) // 1024
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**20
    own = {"peak_mb": peak, "peak_share": round(peak / mem_mb, 2)}
    return usage | {key: max(own[key], usage.get(key, 0)) for key in own}
