"""Vocabularies as tables: which column holds what."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, NamedTuple

from tailwise.data.formats.source import shown
from tailwise.data.formats.table import Table, plain
from tailwise.data.interpret.cells import flags, listed, name_of
from tailwise.data.vocabularies.concepts import LINKS, Concepts
from tailwise.errors import TailwiseError, file_error

#: Each field's titles, in order of preference.
_TITLES = {
    "id": "id uri iri code identifier key label_id class_id concept_id concept_uri notation",
    "name": "name pref_label preferred_label preferred_term display_name label_name label term "
    "title heading descriptor concept tag",
    "description": "description definition desc def",
    "synonyms": "synonym alt_label alternative_label hidden_label alias aliases used_for",
    "language": "language lang locale",
    "broader": "broader parent parent_id is_a",
    "deprecated": "deprecated is_deprecated obsolete is_obsolete retired",
    "status": "status",
    "replaced_by": "replaced_by is_replaced_by",
}
KNOWN_TITLES = {
    spelt: field
    for field, titles in _TITLES.items()
    for title in titles.split()
    for joined in (title, title.replace("_", ""))
    for spelt in (joined, f"{joined}s")
}
#: A title with any prefix, as in `skos:prefLabel`, and any language, as in `label_en` or `name@de`.
_TITLE = re.compile(r"(?:\w+:)?(.+?)(?:[_@.(]+([a-z]{2}(?:_[a-z]{2})?)\)?)?")
_DEPRECATED = frozenset({"deprecated", "obsolete", "retired", "inactive", "withdrawn"})


class Column(NamedTuple):
    title: str
    field: str
    language: str = ""


def read_table(table: Table, concepts: Concepts, given: str | None) -> None:
    """Add a table's rows to `concepts`. `given` is the option `label_text_columns`."""
    id_title, columns = _columns(table, concepts, _chosen(table, given))
    ids = _ids(table, id_title, concepts)
    if "" in ids:
        raise table.error(ids.index(""), "the id '' is empty.")
    of_lines = next((_cells(table, x.title) for x in columns if x.field == "language"), None)
    for column in (column for column in columns if column.field != "language"):
        field = "deprecated" if column.field == "status" else column.field
        for row, values in enumerate(_values(table, column, concepts)):
            language = column.language or (of_lines[row] if of_lines else "")
            for value in values or [""]:
                concepts.add(ids[row], field, value, language, table.lines[row])

    # If many ids repeat, their lines give synonyms. If only one does, it is probably a mistake.
    repeated = [key for key, count in Counter(ids).items() if count > 1]
    names = [_cells(table, x.title) for x in columns if x.field == "name"]
    if len(repeated) == 1 and not of_lines and len({*zip(ids, *names, strict=True)}) > len({*ids}):
        cause = "is given twice. If that is meant, put its other names in a column `synonyms`."
        row = ids.index(repeated[0], ids.index(repeated[0]) + 1)
        raise table.error(row, f"the id {shown(repeated[0])} {cause}")
    used = ", ".join(f"{field} {title!r}" for title, field, _ in [Column(id_title, "id"), *columns])
    concepts.notes.append(f"Its columns: {used}.")
    taken = {id_title, "", *(column.title for column in columns)}
    if left_out := [title for title in table.titles if title not in taken]:
        concepts.notes.append(f"Its columns left out: {', '.join(map(repr, left_out))}.")


def _chosen(table: Table, given: str | None) -> list[Column]:
    titles, chosen = {plain(title): title for title in table.titles}, []
    for pair in given.split(",") if given else ():
        field, _, title = map(plain, pair.partition("="))
        if field not in _TITLES or title not in titles:
            cause = f"{pair!r} is not a field ({', '.join(_TITLES)}), `=` and a column"
            raise ask(table, cause)
        chosen.append(Column(titles[title], field))
    return chosen


def by_title(title: str) -> Column:
    """Recognise a column's field and language from its title. An unknown field is ""."""
    name = plain(title)
    parts = None if name in KNOWN_TITLES else _TITLE.fullmatch(name)
    name, language = parts.groups("") if parts else (name, "")
    # In `tag_id`, the ending is no language.
    return Column(title, "" if language == "id" else KNOWN_TITLES.get(name, ""), language)


def _columns(table: Table, concepts: Concepts, chosen: list[Column]) -> tuple[str, list[Column]]:
    """The title of the column of ids, and the other columns that are used."""
    fields, titles = {x.field for x in chosen}, {x.title for x in chosen}
    # An untitled column is usually a data frame's index. It holds ids only if there is one other.
    usable = [title for title in table.titles if title or len(table.titles) == 2]
    found = (by_title(title) for title in usable if title not in titles)
    rank = {title: at for at, title in enumerate(KNOWN_TITLES)}
    ranked = sorted(found, key=lambda x: rank.get(plain(x.title), len(rank)))
    columns = chosen + [x._replace(field="") if x.field in fields else x for x in ranked]

    candidates = [x.title for x in columns if x.field == "id"] or [x.title for x in columns]
    counts = {x: concepts.count_labels(_ids(table, x, concepts)) for x in candidates}
    id_title = max(counts, key=counts.__getitem__, default="")
    if not any(x.field == "id" for x in columns):
        if not counts.get(id_title):
            raise ask(table, "no column has the data's labels")
        if len({tuple(_cells(table, x)) for x in counts if counts[x] == counts[id_title]}) > 1:
            raise ask(table, "several columns have the data's labels")
    others = [x for x in columns if x.title != id_title or (x in chosen and x.field != "id")]
    names = {x.language: x for x in reversed(others) if x.field == "name"}
    used = [x for x in others if x.field not in ("", "id", "name") or x in names.values()]
    if not names:
        described = [x for x in used if x.field == "description"]
        untitled = [x for x in others if not x.field and (len(others) == 1 or x.title.isdecimal())]
        in_words = not all(re.search(r"\d", key) for key in _cells(table, id_title))
        if in_words and by_title(id_title).field == "name":  # The ids are names themselves.
            naming = [Column(id_title, "name")]
        elif not (naming := described or untitled[:1]):
            raise ask(table, "no column of names was found")
        used = [x._replace(field="name") for x in naming] + [x for x in used if x not in naming]
    return id_title, used


def _values(table: Table, column: Column, concepts: Concepts) -> list[list[str]]:
    """Return the values in each cell of a column. A cell of synonyms or links may have several."""
    is_link = column.field in LINKS
    cells = _ids(table, column.title, concepts) if is_link else _cells(table, column.title)
    if column.field == "status":
        return [[cell] if cell.lower() in _DEPRECATED else [] for cell in cells]
    if column.field == "deprecated":
        meaning = flags(set(cells))
        if (row := next((at for at, x in enumerate(cells) if x not in meaning), None)) is not None:
            raise table.error(row, f"in {column.title!r}, {shown(cells[row])} is not yes or no.")
        return [[cell] if meaning[cell] else [] for cell in cells]

    def parts(row: int, cell: Any) -> list[str]:
        if not isinstance(cell, list | dict) and (is_link or column.field == "synonyms"):
            items = listed(cells[row])
            cell = items if isinstance(items, list) else re.split(r"[|;\n]", cells[row])
        items = cell if isinstance(cell, list) else [cell]
        if any(isinstance(item, list | dict) for item in items):
            raise table.error(row, f"{column.title!r} must hold text or a list of texts.")
        return list(map(name_of, items))

    return [parts(*each) for each in enumerate(table.column(plain(column.title)))]


def _cells(table: Table, title: str) -> list[str]:
    return list(map(name_of, table.column(plain(title))))


def _ids(table: Table, title: str, concepts: Concepts) -> list[str]:
    """Read a column of ids. pandas writes 7 as 7.0 in a column that has a missing value."""
    ids = _cells(table, title)
    as_floats = all(re.fullmatch(r"(\d+\.0+)?", x) for x in ids) and not concepts.count_labels(ids)
    return [key.partition(".")[0] for key in ids] if as_floats else ids


def ask(table: Table, cause: str) -> TailwiseError:
    return file_error(
        table.path,
        f"{cause}. Its columns are {', '.join(map(shown, table.titles[:30]))}. Say which is which "
        "in `label_text_columns`, as in id=code,name=term.",
    )
