"""Note each file that a Python process reads or writes.

A plugin's processes import this as they start. They may be of any Python from 3.8, and lack
tailwise, so it uses the standard library alone.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader

#: The variable holds the path of the log. Each entry there is `r` or `w`, a path and a zero byte.
VARIABLE = "TAILWISE_TRACE"
READ, WRITTEN = "r", "w"

_READING = {"os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen"}
_FOLDER_OF_PYTHON = os.path.dirname(os.__file__) + os.sep


def is_library(path: str) -> bool:
    return "-packages" + os.sep in path or path.startswith(_FOLDER_OF_PYTHON)


def distrust_bytecode() -> None:
    """Make Python compile a user's modules from their source on every import.

    It would otherwise run the old bytecode of an edited file that has kept its date and size.
    """

    def path_stats(loader: SourceFileLoader, path: str) -> dict[str, float]:
        if not is_library(path):
            raise OSError  # Python then compiles the source.
        return {"mtime": os.stat(path).st_mtime, "size": os.stat(path).st_size}

    SourceFileLoader.path_stats = path_stats  # type: ignore[assignment, method-assign]


def trace(log: str) -> None:
    """From now on, add to the log what this process opens, lists, loads and starts."""
    seen = {WRITTEN + log}

    def note(kind: str, path: object) -> None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return
        with suppress(OSError, ValueError):
            whole = os.path.abspath(os.fsdecode(path))
            # Python lists the folders of its path for every import.
            if kind + whole not in seen and whole not in map(os.path.abspath, sys.path):
                seen.add(kind + whole)
                with open(os.open(log, os.O_WRONLY | os.O_APPEND), "ab") as stream:
                    stream.write(os.fsencode(kind + whole) + b"\0")

    def hook(event: str, given: tuple) -> None:
        if event == "open":
            note(WRITTEN if given[2] & (os.O_WRONLY | os.O_RDWR) else READ, given[0])
        elif event in _READING:
            note(READ, given[0])
        elif event == "import":  # It has a path only for a compiled module.
            note(READ, given[1])
        elif event in ("subprocess.Popen", "os.exec") and isinstance(given[1], (list, tuple)):
            for word in filter(os.path.isfile, given[1]):
                note(READ, word)

    distrust_bytecode()
    sys.addaudithook(hook)


if __name__ == "sitecustomize":
    if VARIABLE in os.environ:
        trace(os.environ[VARIABLE])
    # This module hides any other of its name, which must still run.
    sys.path.remove(os.path.dirname(__file__))
    _this = sys.modules.pop(__name__)
    with suppress(ImportError):
        __import__(__name__)
    sys.modules.setdefault(__name__, _this)
