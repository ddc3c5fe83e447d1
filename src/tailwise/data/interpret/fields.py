"""The fields that an option names: columns by name or pattern, or nested ones by a JMESPath."""

from __future__ import annotations

import fnmatch
import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from tailwise.data.formats.options import COLUMN_OPTIONS, Options
from tailwise.data.formats.source import shown
from tailwise.data.formats.table import Table, plain, text_of
from tailwise.data.interpret.cells import listed
from tailwise.errors import TailwiseError, file_error


class Record(dict[str, Any]):
    """A row as JMESPath sees it: keyed by `plain` column names, with JSON in its cells parsed.

    The names of the columns that a path reads are added to `opened`.
    """

    def __init__(self, cells: Any, opened: set[str]) -> None:
        super().__init__(cells)
        self._opened = opened

    def get(self, key: str, default: Any = None) -> Any:
        if (name := plain(key)) in self:
            self._opened.add(name)
        return parsed(super().get(name, default))

    def search(self, path: str) -> Any:
        try:
            return jmespath.search(path, self)
        except (JMESPathError, TypeError, RecursionError) as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            raise TailwiseError(f"the path {path!r} fails: {cause:.200}.") from None


def parsed(cell: Any) -> Any:
    """The list, object or truth value that a cell holds or spells; or else the cell."""
    if not isinstance(cell, str):
        return None if cell is ... else cell
    return {"true": True, "false": False}.get(cell.strip().lower(), listed(cell.strip()))


def names_in(wanted: str, columns: Collection[str]) -> list[str]:
    """Expand an option's value into column names. A piece that matches none is kept as it is."""
    whole = plain(wanted) in columns or is_path(wanted)
    names = []
    for piece in [wanted] if whole else wanted.split(","):
        name = plain(piece)
        names += [name] if name in columns else fnmatch.filter(columns, name) or [piece.strip()]
    return names


def is_path(text: str) -> bool:
    try:
        return bool(jmespath.compile(text))
    except (JMESPathError, RecursionError):
        return False


def search(table: Table, path: str, opened: set[str]) -> list[Any]:
    """The path's value in each row. The columns that it looks into are added to `opened`."""
    names, values = list(map(plain, table.titles)), []
    for row, cells in enumerate(zip(*table.columns, strict=True)):
        try:
            values.append(Record(zip(names, cells, strict=True), opened).search(path))
        except TailwiseError as error:
            raise table.error(row, str(error)) from None
    return values


def with_paths(table: Table, options: Options) -> tuple[Table, set[str]]:
    """Add a column for each option's path that finds values. Also return the columns they read."""
    frame, opened = table.frame.copy(deep=False), set[str]()
    for option in COLUMN_OPTIONS:
        for path in filter(is_path, names_in(options.lasting(option) or "", table.places)):
            if plain(path) not in table.places:
                values = search(table, path, opened)
                if any(x is not None and (x != [] or options.like) for x in values):
                    cells = {path: [... if x is None else x for x in values]}
                    frame[path] = Table.of(table.path, "", cells, table.lines).frame[path]
    return replace(table, frame=frame), opened


def leaves(value: Any, key: str, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the JMESPath and value of each string, integer or boolean nested in the field `key`."""
    step = key if re.fullmatch(r"(?a)[^\W\d]\w*", key) else json.dumps(key, ensure_ascii=False)
    path, items = f"{path}.{step}" if path else step, [value]
    while items and all(isinstance(item, list) for item in items):
        path, items = f"{path}[]", [x for item in items for x in item]
    for item in items:
        if isinstance(item, Mapping):
            for inner, each in item.items():
                yield from leaves(each, str(inner), path)
        elif not isinstance(item, list | float):
            yield path, item


def advice(table: Table, option: str) -> str:
    """Tell the user what an option may be set to: each column, or the paths to its nested text."""
    choices: dict[str, None] = {}
    for title, cells in zip(table.titles, table.columns, strict=True):
        nested = [x for x in map(parsed, cells[:20]) if isinstance(x, dict | list)]
        paths = [path for x in nested for path, leaf in leaves(x, title) if isinstance(leaf, str)]
        choices |= dict.fromkeys(paths or [plain(title)])
    names = ", ".join(map(repr, [*choices][:20])) + ", ..." * (len(choices) > 20)
    more = ", or to a number from 1 if the file has no header"
    more += ", or `format` to lines if each line is one text" * (option == "text_column")
    return f"Set `{option}` to one or more of {names}{more * bool(table.delimiter)}."


def ask(table: Table, cause: str, option: str) -> TailwiseError:
    """Make an error that gives the cause, and then the columns to which `option` may be set."""
    return file_error(table.path, f"{cause}. {advice(table, option)}")


def not_understood(table: Table, row: int, name: str, option: str) -> TailwiseError:
    """Make an error for a cell that is nested too deeply, listing the paths into it."""
    title, cell = table.titles[table.place(name)], parsed(table.column(name)[row])
    examples = {path: leaf for path, leaf in leaves(cell, title) if isinstance(leaf, str)}
    paths = ", ".join(f"{path} ({shown(leaf)})" for path, leaf in [*examples.items()][:12])
    role = "text" if option == "text_column" else "a label's name or a list of them"
    if not paths:
        return table.error(row, f"{name!r} is missing, or is not {role}: {shown(text_of(cell))}.")
    cause = f"{title!r} is not {role}. Set `{option}` to the field that is meant: {paths}."
    if "[][] " in paths:
        cause += " To take only the last item of each inner list, end it in [][-1]."
    return table.error(row, cause)
