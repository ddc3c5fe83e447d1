"""Find the files that a plugin really reads, in this process and in those that it starts."""

from __future__ import annotations

import os
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path

from tailwise.utils.site import sitecustomize as tracer

#: These describe the machine, and differ between the nodes of a cluster.
_SYSTEM = "/proc/", "/sys/", "/dev/", "/etc/", "/run/"
#: Numba adds to these as any process goes on compiling.
_COMPILED_KERNELS = ".nbi", ".nbc"


def start(log: Path) -> None:
    """Trace this process for the rest of its life, and every Python that it starts."""
    log.write_bytes(b"")
    folders = str(Path(tracer.__file__).parent), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    os.environ[tracer.VARIABLE] = str(log.absolute())
    tracer.trace(str(log.absolute()))


def files_read(log: Path) -> set[str]:
    """The absolute paths of the files and folders that were read, and not written."""
    entries = os.fsdecode(log.read_bytes()).split("\0")[:-1]
    read, written = ({x[1:] for x in entries if x[0] == y} for y in (tracer.READ, tracer.WRITTEN))
    written |= {str(Path(path).parent) for path in written}  # It lists what it has put there.
    return {_source(x) for x in read - written if not _is_ignored(x)}


def _is_ignored(path: str) -> bool:
    is_of_python = tracer.is_library(path) and "-packages/" not in path
    return is_of_python or f"{path}/".startswith(_SYSTEM) or path.endswith(_COMPILED_KERNELS)


def _source(path: str) -> str:
    with suppress(ValueError):
        return source_from_cache(path) if path.endswith(".pyc") else path
    return path
