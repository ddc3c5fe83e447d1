"""Give jobs their keys, and find them again by their wildcards.

A key is `<what>-<version>`. `what` stands for the thing made, such as BR with C = 1 on one split.
`version` is a digest of all else that can change it: the code, the settings, and the content or the
keys of the inputs. A file with today's key in its name is therefore current, whatever its date.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tailwise.pipeline import Config
from tailwise.pipeline.digest import code_of, short_digest
from tailwise.pipeline.job import Job, Needs, checksum

#: Takes a rule's name and wildcards, and gives the paths of its outputs by name.
Locate = Callable[[str, Mapping[str, str]], dict[str, str]]

KEY = re.compile(r"([0-9a-f]{10})-([0-9a-f]{10})")


class Ledger:
    """The jobs of one run that have been planned so far."""

    def __init__(self, run: str, locate: Locate) -> None:
        self._run, self._locate = run, locate
        self.folder = Path(locate("gather", {"run": run})["metrics"]).parent
        self.jobs: dict[frozenset[tuple[str, str]], Job] = {}
        #: What stands for each file in the keys of the jobs that read it.
        self.identities: dict[str, str | None] = {}
        self._checksums: dict[str, str | None] = {}

    def checksum(self, path: str) -> str | None:
        """That of a user's file as the run began. If it cannot be read, its job will say so."""
        if path not in self._checksums:
            self._checksums[path] = checksum(path)
        return self._checksums[path]

    def key(self, what: Any, version: Any, code: Sequence[str], inputs: Config) -> str:
        read = {name: list(dict.fromkeys(self._identify(name, inputs[name]))) for name in inputs}
        digest = code_of(*_in_full(code)).digest
        return f"{short_digest(what)}-{short_digest([what, version, digest, read])}"

    def add(
        self,
        rule: str,
        wildcards: Mapping[str, Any],
        code: Sequence[str],
        inputs: Config,
        settings: Config,
        needs: Needs,
        what: Any = "",
    ) -> Job:
        """Plan a job. Unless its wildcards hold a key, it gets one from all that it is given.

        `what` sets it apart from other jobs of the rule with the same wildcards.
        """
        named = {name: str(value) for name, value in wildcards.items()}
        if not named.keys() & {"key", "model"}:
            named["key"] = self.key([rule, named, what], settings, code, inputs)
        named = {"run": self._run} | named
        files = {path: self.checksum(path) for path in inputs.get("files", ())}
        found, outputs = code_of(*_in_full(code)), self._locate(rule, named)
        job = Job(rule, named, self.folder, found, settings, inputs, outputs, needs, files)
        self.jobs[frozenset(named.items())] = job
        self.identities |= dict.fromkeys(job.outputs.values(), named.get("key"))
        return job

    def _identify(self, name: str, paths: str | Iterable[str]) -> Iterable[Any]:
        if name == "files":
            return [(path, self.checksum(path)) for path in paths]
        return [self.identities[path] for path in ([paths] if isinstance(paths, str) else paths)]


def _in_full(code: Sequence[str]) -> tuple[str, ...]:
    """`jobs.module:function` is short for one of the pipeline's own."""
    return tuple(f"tailwise.pipeline.{x}" if re.match(r"jobs\.\w+:", x) else x for x in code)
