"""Digests of the code that a job runs. Snakemake follows a rule's script, but not its imports.

Python counts by its syntax tree, so comments, docstrings and layout do not. An installed
library counts by the checksums that its installer recorded.
"""

from __future__ import annotations

import ast
import functools
import hashlib
import importlib.util
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from tailwise.utils.files import read_json, write_json

_PACKAGE = Path(__file__).parents[1]
#: The libraries that can change a result.
_LIBRARIES = ("numpy", "numba", "scipy", "sklearn", "liblinear", "pandas", "matplotlib")
_DISTRIBUTIONS = {"sklearn": "scikit_learn"}
#: If a module's syntax tree contains a key, the module uses the matching files in its folder.
_RESOURCES = {
    ".yaml'": ("*.yaml",),
    ".jinja'": ("*.jinja", "*.css", "*.js"),
    "with_name": ("*.csv",),
}


class Code(NamedTuple):
    """The code that some functions and modules (the `roots`) run, with all that they import."""

    roots: tuple[str, ...]
    #: The digest of each module, resource file and library, by its name.
    parts: dict[str, str]
    #: The checksum of each file's bytes, by its path: a quick way to see that nothing was edited.
    files: dict[str, str]

    @property
    def digest(self) -> str:
        return short_digest(self.parts)


class _Source(NamedTuple):
    syntax_digest: str
    imports: list[str]
    resources: list[Path]


def short_digest(content: Any) -> str:
    """A ten-character hash of any value that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]


@functools.cache
def code_of(*roots: str) -> Code:
    """The code of each `module` or `module:function`, and of all that it imports."""
    code, waiting, seen = Code(roots, {}, {}), list(roots), set()
    while waiting:
        module, _, function = (name := waiting.pop()).partition(":")
        if name in seen:
            continue
        seen.add(name)
        if (top := module.partition(".")[0]) in _LIBRARIES:
            code.parts[top] = _installed(top)
        elif module.startswith("tailwise.") and (path := _path(module)):
            source = _source(path, function)
            code.parts[name], code.files[str(path)] = source.syntax_digest, _checksum(_read(path))
            for file in source.resources:
                checksum = code.files[str(file)] = _checksum(_read(file))
                code.parts[file.relative_to(_PACKAGE).as_posix()] = checksum
            waiting += source.imports
    return code


def syntax_digest(path: Path) -> str:
    """A digest of a Python file that ignores its comments, docstrings and layout."""
    return _source(path, "").syntax_digest


@functools.cache
def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@functools.cache
def _read(path: Path) -> bytes:
    return path.read_bytes()


@functools.cache
def _installed(library: str) -> str:
    """A digest of the checksums that pip recorded for an installed library."""
    spec = importlib.util.find_spec(library)
    folder = Path(spec.origin or "").parents[1] if spec else _PACKAGE
    records = folder.glob(f"{_DISTRIBUTIONS.get(library, library)}*.dist-info/RECORD")
    lines = (line for record in sorted(records) for line in _read(record).splitlines())
    start = f"{library}/".encode()
    return _checksum(b"".join(sorted(x for x in lines if x.startswith(start) and b",sha" in x)))


@functools.cache
def _path(module: str) -> Path | None:
    stem = _PACKAGE.parent.joinpath(*module.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)


@functools.cache
def _source(path: Path, function: str) -> _Source:
    """Parse a module, or read the result from a cache, since parsing would slow each start."""
    key = short_digest(
        [_checksum(_read(x)) for x in (path, Path(__file__))] + [function, sys.version]
    )
    cached = Path(platformdirs.user_cache_dir("tailwise"), "digests", f"{path.stem}-{key}.json")
    try:
        digest, imports, kinds = read_json(cached)
    except (OSError, ValueError):
        digest, imports, kinds = found = _parsed(path, function)
        with suppress(OSError):  # The cache may be read-only.
            write_json(cached, found)
    return _Source(digest, imports, sorted(x for kind in kinds for x in path.parent.glob(kind)))


def _parsed(path: Path, function: str) -> tuple[str, list[str], list[str]]:
    """The digest of a module or of one function, its imports, and the kinds of its resources."""
    try:
        tree = ast.parse(_read(path), path)
    except (SyntaxError, ValueError):  # No job can import it.
        return _checksum(_read(path)), [], []
    if function:
        tree.body = _needed_by(function, tree.body)
    imports, text = list(_imports(_executed(tree))), ast.dump(tree, annotate_fields=False)
    kinds = [kind for sign in _RESOURCES if sign in text for kind in _RESOURCES[sign]]
    return _checksum(text.encode()), imports, kinds


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements below a node, and remove docstrings and type-checking blocks from it."""
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        statements = getattr(node, block, [])
        statements[:] = [each for each in statements if not _is_inert(each)]
        for statement in statements:
            yield statement
            yield from _executed(statement)


def _is_inert(statement: ast.AST) -> bool:
    if isinstance(statement, ast.If):
        return not statement.orelse and getattr(statement.test, "id", "") == "TYPE_CHECKING"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _imports(nodes: Iterator[ast.AST]) -> Iterator[str]:
    """Each name that these statements import and that may be a module. None is relative."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def _needed_by(function: str, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
    """A module's statements, without the definitions that `function` cannot reach.

    This lets an experiment keep its tables in the module of its measurements, since editing a table
    then reruns no measurement.
    """
    kept = [each for each in statements if not _names_bound(each) and not _is_inert(each)]
    wanted, new = {function}, kept
    while True:
        wanted |= {x.id for each in new for x in ast.walk(each) if isinstance(x, ast.Name)}
        new = [each for each in statements if each not in kept and _names_bound(each) & wanted]
        if not new:
            break
        kept = kept + new
    for each in kept:
        if isinstance(each, ast.ImportFrom) and _names_bound(each):
            each.names = [alias for alias in each.names if (alias.asname or alias.name) in wanted]
    return [each for each in statements if each in kept]


def _names_bound(statement: ast.stmt) -> set[str]:
    """The names that a definition, import or assignment binds. Any other statement has none."""
    match statement:
        case ast.FunctionDef() | ast.ClassDef():
            return {statement.name}
        case ast.Import(names) | ast.ImportFrom(_, names):
            return {(each.asname or each.name).partition(".")[0] for each in names} - {"*"}
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return {name}
    return set()
