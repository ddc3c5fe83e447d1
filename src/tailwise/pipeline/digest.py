"""Digests of source code and settings, so that a change reruns just the jobs it affects.

Snakemake follows a rule's script but not what the script imports.
"""

from __future__ import annotations

import ast
import functools
import hashlib
import importlib.machinery
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

#: A module whose source has one of these signs uses the files of those kinds beside it.
_RESOURCES = {
    rb"\b_native\b": (".c", ".h"),
    rb"\.yaml": (".yaml",),
    rb"\.jinja": (".jinja", ".css"),
}


def short_digest(content: Any) -> str:
    """A stable name for plain values."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]


@functools.cache
def code_digest(*modules: str) -> str:
    return short_digest(covered_files(*modules))


def covered_files(*modules: str) -> dict[str, str]:
    """The digest of each module, of all it imports from its own project, and of their resources."""
    files: dict[str, str] = {}
    for module in modules:
        root = _root(module)
        waiting = _sources(root, module)
        while waiting:
            path = waiting.pop()
            if (name := path.relative_to(root).as_posix()) not in files:
                files[name] = _file_digest(path)
                waiting += _needs(root, path) if path.suffix == ".py" else []
    return files


def _root(module: str) -> Path:
    """The folder on the import path that holds the module's top package."""
    top = module.partition(".")[0]
    if top == "tailwise":
        return Path(__file__).parents[2]
    spec = importlib.machinery.PathFinder.find_spec(top)
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).parent
    return Path(spec.origin).parent if spec and spec.origin else Path()


@functools.cache
def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _sources(root: Path, module: str) -> list[Path]:
    stem = root.joinpath(*module.split("."))
    return [path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()]


@functools.cache
def _needs(root: Path, path: Path) -> list[Path]:
    package = path.parent.relative_to(root).parts
    installed = root.name in ("site-packages", "dist-packages")
    if installed and package[:1] != ("tailwise",):
        return []  # Another project's library counts by its own file alone.
    source = path.read_bytes()
    modules = [
        module
        for module in _imports(ast.parse(source).body, package)
        if module and (module.startswith("tailwise") or not installed)
    ]
    found = [file for module in modules for file in _sources(root, module)]
    return found + (_resources(path, source) if package[:1] == ("tailwise",) else [])


def _imports(statements: list[Any], package: tuple[str, ...]) -> Iterator[str]:
    """The modules that the statements may import, in functions too, but not for type checking."""
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else ()
            module = ".".join([*parents, *filter(None, [node.module])])
            yield module
            yield from (f"{module}.{alias.name}".lstrip(".") for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for block in ("body", "orelse", "handlers", "finalbody", "cases"):
                yield from _imports(getattr(node, block, []), package)


def _resources(path: Path, source: bytes) -> list[Path]:
    suffixes = {each for sign in _RESOURCES if re.search(sign, source) for each in _RESOURCES[sign]}
    return [file for file in path.parent.iterdir() if file.suffix in suffixes]
