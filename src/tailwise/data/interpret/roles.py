"""Decide which columns of a table are ids, text, numeric features and labels."""

from __future__ import annotations

import re
from typing import NamedTuple

from tailwise.data.formats.arff import first_or_last
from tailwise.data.formats.options import Options
from tailwise.data.formats.table import Table, plain, text_of
from tailwise.data.interpret.cells import flag_columns, is_flag
from tailwise.data.interpret.fields import ask, names_in
from tailwise.data.interpret.review import is_named

#: The names by which a column is recognised. The first wins over the others.
_TEXT = (
    "text|texts|document|doc|content|body|abstract|description|sentence|comment_text|comment|"
    "review|title|summary|question|message|input"
)
_LABELS = (
    "labels|label|tags|tag|categories|category|classes|class|topics|topic|keywords|genres|"
    "subjects|subject_uris|targets|target|target_ind|label_names|cats"
)
_NUMBERED = re.compile(rf"({_LABELS}|keyword|genre|subject)[_.]?\d+")
_ID = re.compile(r"id|uid|key|.*_id")
#: Columns that only count the rows, as data frames write them.
COUNTER = re.compile(r"|index|idx|row|#|unnamed:_\d+|_index_level_0_")
_NUMBER = re.compile(r"(?i)[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?|true|false")


class Roles(NamedTuple):
    text: list[str]
    numbers: list[str]
    labels: list[str]


def expected_names(options: Options) -> set[str]:
    """Return the column names by which a header is recognised. A path gives its first field."""
    named = [options.lasting(option) or "" for option in ("text_column", "label_column")]
    pieces = (x for each in named for x in [each, *each.split(","), re.split(r"[.[]", each)[0]])
    return {
        *f"{_TEXT}|{_LABELS}".split("|"),
        *(plain(x) for x in pieces if x and not x.isdecimal()),
    }


def row_columns(table: Table, options: Options) -> dict[str, str]:
    """Map the options `id_column`, `date_column` and `group_column` to the table's columns."""
    found = {x: plain(options.lasting(x) or "") for x in ("date_column", "group_column")}
    found["id_column"] = _id_column(table, options)
    return {option: name for option, name in found.items() if name and name in table.places}


def decide(table: Table, options: Options, opened: set[str]) -> Roles:
    """Choose the columns of text, numeric features and labels.

    Columns that an option names or that the training file used come first, and then those with a
    usual name. `opened` are the columns that paths lead into, which get no role of their own.
    """
    like, of_rows = options.like, row_columns(table, options)
    text, labels = _named(table, "text_column", options), _named(table, "label_column", options)
    labels = labels or first_or_last(table.path, [*table.places], options.label_attributes or 0)
    if set(text) & set(labels):
        raise ask(table, "a column cannot be both text and labels", "label_column")
    for option in ("date_column", "group_column"):
        if of_rows.get(option) in text + labels:
            raise ask(table, "a column of dates or groups cannot be text or labels too", option)
    taken = {*text, *labels, *of_rows.values(), *opened, *map(plain, like.left_out if like else ())}
    free = [name for name in table.places if name not in taken and not _is_id(table, name)]
    numbers = []
    if like and like.feature_names and not like.text:
        numbers = list(filter({*map(plain, like.feature_names)}.__contains__, free))
    # Fractions, or several columns of numbers, are numeric features even if `text_column` is set.
    fractions = any("." in text_of(cell) for name in text for cell in table.column(name)[:1000])
    if (fractions or text[1:]) and all(_numeric(table, name) == 1 for name in text):
        text, numbers = [], text
    labels_only = options.skip == "features" or options.holds == "labels"
    if not (text or numbers):
        text = _text_columns(table, free, ask_if_several=not labels_only)
    used = {*text, *numbers}
    free = [name for name in free if name not in used]
    if not labels:
        labels = _label_columns(table, free, bool(text) or options.holds == "labels", options)
    elif like and text and len(labels) > 1 and not (options.label_column or options.skip):
        for name in (name for name in free if is_flag(table, name)):
            raise ask(table, f"the training file has no column {name!r}", "label_column")
    free = sorted(set(free) - set(labels), key=table.place)
    if text or numbers or labels_only or (labels and not free):
        return Roles(text, numbers, labels)
    # No column has a text's name, so the remaining ones are numbers, or the only one is the text.
    wordy = [name for name in free if _numeric(table, name) <= 0.5]
    if free and not wordy:
        return Roles([], free, labels)
    selects_rows = any(is_named(name, options.where or "") for name in free)
    if len(free) == 1 and not selects_rows and (labels or "id_column" in of_rows):
        return Roles(free, [], labels)
    cause = f", and {wordy[0]!r} is not a column of numbers" if wordy and wordy != free else ""
    raise ask(table, f"no column of text was recognised{cause}", "text_column")


def _id_column(table: Table, options: Options) -> str:
    if (wanted := plain(options.lasting("id_column") or "")) == "none":
        return ""
    if wanted and wanted in table.places:
        return wanted
    if options.id_column and not options.like:
        raise ask(table, f"there is no column {wanted!r}", "id_column")
    for name in sorted(filter(_ID.fullmatch, table.places), key=len):
        distinct = len({*map(text_of, table.column(name))})
        if name in ("id", "uid") or distinct == len(table.lines) > 2:
            return name
    return ""


def _named(table: Table, option: str, options: Options) -> list[str]:
    """The columns that an option names, or that the training file used for the same."""
    wanted = options.lasting(option)
    if not wanted or table.format in ("lines", "fasttext"):
        return []
    names = list(map(plain, names_in(wanted, table.places)))
    lacking = [name for name in names if name not in table.places]
    needed = options.skip != ("features" if option == "text_column" else "labels")
    if lacking and needed and (lacking != names or wanted != options.earlier(option)):
        raise ask(table, f"there is no column {lacking[0]!r}, nor such a field", option)
    return [name for name in names if name in table.places]


def _text_columns(table: Table, free: list[str], *, ask_if_several: bool) -> list[str]:
    names = [name for name in _TEXT.split("|") if name in free and _numeric(table, name) < 1]
    if "text" in names:
        return ["text"]
    if len(names) > 1 and ask_if_several and "target_ind" not in free:
        raise ask(table, f"both {names[0]!r} and {names[1]!r} could be meant", "text_column")
    return names[::-1]  # The XC repository's rows have a title, and then content.


def _label_columns(table: Table, free: list[str], may_be_all: bool, options: Options) -> list[str]:
    """Find the columns with a usual name for labels, or if `may_be_all`, columns of 0 and 1."""
    named = [name for name in free if re.fullmatch(_LABELS, name)]
    if options.skip == "labels":
        return named
    related = not options.known_labels or {*map(plain, options.known_labels)}.intersection(free)
    could_be = may_be_all and related and not named and len(free) > 1
    if could_be and flag_columns(table, free, 0.5) is not None:
        return free
    numbered = list(filter(_NUMBERED.fullmatch, free))
    names = ["labels"] if "labels" in named else named or numbered
    others = names[1:] + numbered if named else []
    if (named or may_be_all) and names and all(is_flag(table, name) for name in names):
        others += [name for name in free if name not in names and is_flag(table, name)]
    if others:
        raise ask(table, f"both {names[0]!r} and {others[0]!r} could be labels", "label_column")
    return names or (free if options.holds == "labels" else [])


def _is_id(table: Table, name: str) -> bool:
    named_so = _ID.fullmatch(name) or COUNTER.fullmatch(name)
    return bool(named_so) and not (name and len(table.lines) > 2 and is_flag(table, name))


def _numeric(table: Table, name: str) -> float:
    """The share of a column's first cells that hold one number, or a vector of them."""
    cells = (x[0] if isinstance(x, list) and x else x for x in table.column(name)[:1000])
    texts = list(filter(None, map(text_of, cells)))
    return sum(map(bool, map(_NUMBER.fullmatch, texts))) / max(1, len(texts))
