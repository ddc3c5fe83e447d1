"""Run one job within its threads and memory, and publish its outputs only if they are current.

The job runs in a child process and writes hidden files. They get their real names only if the job
succeeded, its code and the user's files have not changed meanwhile, and no newer run has taken the
folder over.
"""

from __future__ import annotations

import os
import sys
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tailwise.errors import TailwiseError, describe
from tailwise.pipeline import Config
from tailwise.pipeline.child_process import ChildJob, JobError
from tailwise.pipeline.digest import code_of
from tailwise.pipeline.job import LEASES, Call, erasure, machine_megabytes
from tailwise.pipeline.manifests import Manifests, checksum, fingerprint
from tailwise.pipeline.records import write_record
from tailwise.utils import tracing
from tailwise.utils.files import remove
from tailwise.utils.secrets import scrubbed
from tailwise.utils.site.sitecustomize import is_library

_INSTALLED_IN = Path(__file__).parents[2]


def run_job(
    job: Call,
    rule: str,
    inputs: Config,
    outputs: Config,
    log: str,
    threads: int,
    mem_mb: int,
) -> None:
    """Call the job's function with its rule's named inputs and outputs.

    If the function returns a string, that is shown to the user.
    """
    name, manifests = uuid.uuid4().hex[:12], Manifests(job.folder)
    lease, trace = Path(job.folder, LEASES, name), Path(log).with_name(f".{name}.partial.trace")
    hidden = {x: x.with_name(f".{name}.partial.{x.name}") for x in _paths(outputs.values())}
    arguments = {key: x for key, x in inputs.items() if key != "files"}
    read, code = _paths(arguments.values()), [job.code.roots, job.code.digest]
    origin: Config = {"digest": job.digest, "code": code, "inputs": manifests.inputs(read)}
    for key, x in outputs.items():
        arguments[key] = (
            str(hidden[Path(x)]) if isinstance(x, str) else [hidden[Path(y)] for y in x]
        )
    try:
        lease.parent.mkdir(parents=True, exist_ok=True)
        lease.touch()
        threads = _threads_that_fit(job, rule, threads, mem_mb)
        child = ChildJob(job, rule, arguments, read, log, trace, threads, mem_mb)
        message = child.run(lease.exists)
        # A new run removes the leases and then the hidden files, before it starts any job.
        if not lease.exists():
            sys.exit("A newer run has taken the folder over.")
        _require_unchanged(job)
        origin["read"] = _read_by_plugin(trace, lease, read) if job.runs_plugin else {}
        for output, path in hidden.items():
            manifests.write(output, path, origin)
            path.replace(output)
    except (TailwiseError, OSError) as error:
        cause = scrubbed(describe(error)).replace(f".{name}.partial.", "")
        if outputs and lease.exists():
            cause = f"{job.title} failed: {cause}"
            _record_failure(cause, job, log, may_quote=isinstance(error, JobError))
        sys.exit(f"{erasure()}error: {cause}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        remove(lease, trace, *hidden.values())
        _scrub(Path(log))
    Path(job.failure).unlink(missing_ok=True)
    if message:
        print(erasure(), end="", file=sys.stderr, flush=True)
        print(message)


def _record_failure(cause: str, job: Call, log: str, *, may_quote: bool) -> None:
    """Write the cause of a failure to the job's log, and to the file that the report reads."""
    summary = f"{job.title} failed. The cause may quote the data, so it is only in the job's log."
    try:
        write_record(job.failure, {"cause": cause, "summary": summary if may_quote else cause})
        with Path(log).open("a", encoding="utf-8") as stream:
            print(f"error: {cause}", file=stream)
    except OSError:
        pass  # The disk is full, which the cause says.


def _scrub(log: Path) -> None:
    """Mask the secrets in a log. A plugin or a traceback may have printed its settings."""
    with suppress(OSError):
        text = log.read_text(encoding="utf-8", errors="surrogateescape")
        if (clean := scrubbed(text)) != text:
            log.write_text(clean, encoding="utf-8", errors="surrogateescape")


def _threads_that_fit(job: Call, rule: str, threads: int, mem_mb: int) -> int:
    """How many of the threads fit in this machine's memory. A job that cannot fit is refused.

    Snakemake itself would start a job that needs more memory than there is.
    """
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


def _require_unchanged(job: Call) -> None:
    """Fail if the job's code or the user's files have changed since the job was planned."""
    guarded = {} if job.runs_plugin else job.user_files  # A plugin may write to a file of its own.
    changed = [path for path, was in guarded.items() if checksum(path) != was]
    edited = [path for path, was in job.code.files.items() if checksum(path) != was]
    if changed or (edited and code_of(*job.code.roots).digest != job.code.digest):
        raise TailwiseError(f"{(changed + edited)[0]} changed during the run. Start it again.")


def _read_by_plugin(trace: Path, lease: Path, inputs: list[Path]) -> dict[str, str | None]:
    """The fingerprint of each file that a plugin read, by its path.

    A path in the working folder is made relative, so that a copy of the folder checks its own file.
    """
    found, began = {}, lease.stat().st_ctime_ns
    for path in tracing.files_read(trace) - {str(each.absolute()) for each in inputs}:
        relative, value = os.path.relpath(path), fingerprint(path)
        if value and Path(path).is_file() and Path(path).stat().st_ctime_ns > began:
            if path.endswith(".py"):
                raise TailwiseError(f"{relative} changed during the run. Start it again.")
            value = "changed while the job ran"
        if is_library(path) or Path(path).is_relative_to(_INSTALLED_IN):
            found[path] = value
        else:
            found |= dict.fromkeys([relative, *[path] * relative.startswith("..")], value)
    return found


def _paths(named: Iterable[str | Sequence[str]]) -> list[Path]:
    return [Path(x) for paths in named for x in ([paths] if isinstance(paths, str) else paths)]
