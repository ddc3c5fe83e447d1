"""Select rows by the option `where`, and stop at rows that an annotator seems to have rejected."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from tailwise.data.formats.options import Options
from tailwise.data.formats.table import Table, plain, text_of
from tailwise.data.interpret import fields
from tailwise.data.interpret.cells import flags, folded
from tailwise.errors import file_error

_REJECTED = "reject(ed)?|ignored?|discard(ed)?|skip(ped)?|wrong|incorrect"
_ACCEPTED = "accept(ed)?|approved?|correct"
_VERDICT = re.compile(f"{_REJECTED}|{_ACCEPTED}|submitted|completed?|pending|draft")
#: A field with more values than this is text, in which "accept" may occur by chance.
_MOST_VERDICTS = 10
#: The names of fields that reject a row by saying yes, and by saying no.
_REJECTS = re.compile(rf"(is|was)?_?({_REJECTED}|cancell?ed|deleted)")
_ACCEPTS = re.compile(r"(is|was)?_?(accept(ed)?|approved|correct|valid|answer|verdict|relevant)")


def selected(table: Table, where: str | None) -> tuple[Table, dict[str, Any]]:
    """Keep the rows for which `where` holds. Also return the option, if it applies here."""
    if where is None or where == "all":
        return table, {"where": where}
    results = fields.search(table, where, opened := set[str]())
    if not opened:
        return table, {}
    for row, result in enumerate(results):
        if not isinstance(result, bool | None):
            raise table.error(row, "`where` must be true or false, as \"lang == 'en'\" is.")
    _refuse_respelt(table, where, opened)
    if not any(results):
        raise file_error(table.path, f"`where` ({where}) holds for none of its rows.")
    return table.without(~np.array(results, bool)), {"where": where}


def _refuse_respelt(table: Table, where: str, opened: Collection[str]) -> None:
    """`where` compares exactly, so `Accept` would silently be something else than `accept`."""
    literals = re.findall("'([^']*)'", where)
    meant = {folded(literal): literal for literal in literals}
    for path, rows in _first_rows(table, opened).items():
        for value, row in rows.items() if is_named(path, where) else ():
            if isinstance(value, str) and value not in literals and folded(value) in meant:
                cause = f"{path} is {value!r}, but `where` has {meant[folded(value)]!r}."
                raise table.error(row, f"{cause} Spell them alike, or name both in `where`.")


def refuse_rejected(table: Table, used: Collection[str], options: Options) -> None:
    """Raise an error if a field of an unused column rejects a row and no option names it."""
    heeded = f"{options.where or ''} {options.lasting('label_column') or ''}"
    unused = () if options.where == "all" else table.places.keys() - used
    for path, rows in _first_rows(table, unused).items():
        if (marks := rejections(_last_key(path), rows)) and not is_named(path, heeded):
            cause = f"{path} is {marks[0]!r}, so the row's labels may be wrong. To leave such rows"
            cause += f' out, set `where` to "{_none_of(path, marks)}"; to keep them, to all.'
            raise table.error(rows[marks[0]], cause)


def rejections(key: str, values: Collection[Any]) -> list[Any]:
    """Return those of a field's values that reject a row, if the field holds verdicts.

    That is so in three cases:

    - All values are verdicts such as `reject`, `skip`, `pending` or `accept`.
    - There are few values, and one of them is `accept`, `approved` or `correct`.
    - The values are yes and no, and the field has a name like `was_cancelled` or `is_correct`.
    """
    texts = {value: text for value in values if (text := folded(text_of(value)))}
    is_few = len(texts) <= _MOST_VERDICTS
    accepts = is_few and any(re.fullmatch(_ACCEPTED, text) for text in texts.values())
    if accepts or all(map(_VERDICT.fullmatch, texts.values())):
        return [value for value, text in texts.items() if re.fullmatch(_REJECTED, text)]
    rejects = bool(_REJECTS.fullmatch(key))
    meaning = flags(texts.values()) if rejects or _ACCEPTS.fullmatch(key) else {}
    marks = [value for value, text in texts.items() if meaning.get(text) is rejects]
    return marks if meaning.keys() == set(texts.values()) else []


def _first_rows(table: Table, columns: Collection[str]) -> dict[str, dict[Any, int]]:
    """For the path of each field in these columns, the first row that has each of its values."""
    first_rows: defaultdict[str, dict[Any, int]] = defaultdict(dict)
    for title, cells in zip(table.titles, table.columns, strict=True):
        for row, cell in enumerate(cells if plain(title) in columns else ()):
            for path, value in fields.leaves(fields.parsed(cell), title):
                first_rows[path].setdefault(value, row)
    return first_rows


def _last_key(path: str) -> str:
    return plain(path.rpartition(".")[2].strip('"[]'))


def is_named(path: str, expression: str) -> bool:
    """Whether a JMESPath expression mentions the field that the path ends in."""
    return bool(re.search(rf"(?<![a-z]){re.escape(_last_key(path))}(?![a-z])", plain(expression)))


def _none_of(path: str, values: list[Any]) -> str:
    """A condition that holds where the path leads to none of the values."""
    literals = (f"'{x}'" if isinstance(x, str) else f"`{json.dumps(x)}`" for x in values)
    test = "!contains([{}][], {})" if "[]" in path else "{} != {}"
    return " && ".join(test.format(path, literal) for literal in literals)
