"""Manifests record what each output was made from, in the run's `work/manifests/`.

Snakemake compares a job's digest with the one that it recorded in `.snakemake/`. A copied or
restored folder lacks that record or has another run's, and Snakemake would then go by dates alone.
It also cannot know what a plugin read. Manifests cover both cases, and travel with the folder.
"""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from tailwise.errors import TailwiseError
from tailwise.pipeline import Config
from tailwise.pipeline.digest import code_of, short_digest, syntax_digest
from tailwise.utils.files import PathLike, read_json, sha256, write_text
from tailwise.utils.site.sitecustomize import is_library

_MANIFESTS = Path("work", "manifests")


def checksum(path: PathLike) -> str | None:
    """A file's SHA-256, or None if it cannot be read."""
    try:
        return sha256(path)
    except OSError:
        return None


@functools.cache
def fingerprint(path: str) -> str | None:
    """A value that changes whenever a file or folder that a plugin read has changed."""
    try:
        if Path(path).is_dir():
            return short_digest(sorted({*os.listdir(path)} - {"__pycache__"}))  # noqa: PTH208
        if is_library(path):  # There are thousands, and only an installer changes them.
            return f"{Path(path).stat().st_size} {Path(path).stat().st_mtime}"
        if not Path(path).is_file():
            return None
        return syntax_digest(Path(path)) if path.endswith(".py") else sha256(path)
    except OSError:
        return None


class Manifests:
    """The manifests of one run. An output's name is its path from the run's folder.

    `of(name)` gives an output's manifest, or {} if it has none. Each is read only once.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder, self.of = Path(folder), functools.cache(self._read)

    def name(self, path: PathLike) -> str:
        return os.path.relpath(path, self.folder)

    def names(self) -> list[str]:
        """The names of all outputs that have a manifest."""
        root = self.folder / _MANIFESTS
        return [os.path.relpath(x, root).removesuffix(".json") for x in root.rglob("[!.]*.json")]

    def inputs(self, paths: Iterable[PathLike]) -> dict[str, str]:
        """The checksum of each of these files that a job of the run wrote."""
        return {x: self.of(x)["sha256"] for x in map(self.name, paths) if self.of(x)}

    def write(self, output: PathLike, content: Path, origin: Mapping[str, object]) -> None:
        """Write the manifest of an `output`, whose bytes are still in the file `content`.

        `origin` has the job's `digest`, its `code`, its `inputs`, and what a plugin `read`.
        """
        manifest = {**origin, "sha256": sha256(content)}
        write_text(self._path(self.name(output)), json.dumps(manifest))

    def forget(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def holds(self, name: str, digest: str) -> bool:
        """Whether an output was made with this digest, from the files that are there now."""
        return self.of(name).get("digest") == digest and not self._changed(name)

    def require_current(self, name: str) -> None:
        """Refuse an output unless it and all that led to it were made with today's code."""
        waiting, seen = [name], {name}
        while waiting:
            if not (manifest := self.of(name := waiting.pop())):
                raise TailwiseError("it was made by an older tailwise")
            roots, digest = manifest["code"]
            if code_of(*roots).digest != digest:
                raise TailwiseError(f"the code has changed ({roots[-1]} or what it imports)")
            if changed := self._changed(name):
                raise TailwiseError(f"{changed} has changed")
            waiting += manifest["inputs"].keys() - seen
            seen |= manifest["inputs"].keys()

    def _changed(self, name: str) -> str | None:
        """The first of an output's inputs, or of the files that a plugin read, that has changed."""
        manifest = self.of(name)
        inputs = (x for x, was in manifest["inputs"].items() if self.of(x).get("sha256") != was)
        read = (x for x, was in manifest["read"].items() if fingerprint(x) != was)
        return next(inputs, None) or next(read, None)

    def _path(self, name: str) -> Path:
        return self.folder / _MANIFESTS / f"{name}.json"

    def _read(self, name: str) -> Config:
        try:
            return dict(read_json(self._path(name)))
        except (OSError, ValueError):
            return {}
