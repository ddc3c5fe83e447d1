"""Detect what separates the labels in a cell, and stop if the cells can be read in two ways."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from tailwise.data.formats.options import CHARACTERS, Options
from tailwise.data.formats.source import shown
from tailwise.errors import file_error

#: From the least to the most likely to be part of a name. The first that occurs is taken.
_USUAL = "|\t\n;,"
#: These are never chosen without asking. The first kind is seldom in a name, and the second often.
_UNUSUAL, _IN_NAMES = "#^~，；、،", "/\\+&:>"
_ALL = f"{_USUAL}{_UNUSUAL}{_IN_NAMES} "
_IDS = re.compile(r"[-0-9.,\s]*|(https?://[^\s,]+\s*)+")


def split(cell: str, separator: str) -> list[str]:
    pieces = cell.split(None if separator == " " else separator) if separator else [cell]
    return [name for piece in pieces if (name := piece.strip())]


def decide(path: Path, cells: dict[str, int], options: Options, *, spaced: bool = False) -> str:
    """Return the separator of `cells`, or "" if each is one label.

    `cells` maps each distinct cell to its first line. `spaced` says that this kind of file usually
    separates labels by spaces.
    """
    if options.label_separator is not None:
        return options.label_separator
    present = [each for each in _USUAL if any(each in cell for cell in cells)]
    earlier = options.earlier("label_separator")
    # Spaces also pad other separators, so they count only when there is no other.
    holds = earlier is not None and any(earlier in cell for cell in cells)
    if holds and not (earlier == " " and present):
        return earlier
    first = present[0] if present else ""
    if first in ("", ",") and all(map(_IDS.fullmatch, cells)):
        return first or " " * any(" " in cell for cell in cells)
    if known := options.known_labels:
        first, doubt = _by_known_names(cells.keys() - known, known)
    else:
        doubt = _doubt(cells, first)
    if doubt == " " and spaced and not first and _pieces_move(cells, " ", 1 / 2):
        return " "
    if not doubt:
        return first
    example = min((cell for cell in cells if doubt[0] in cell), key=cells.__getitem__)
    words = {character: word for word, character in reversed(CHARACTERS.items())}
    choices = " or ".join(words.get(each, repr(each)) for each in dict.fromkeys(first + doubt))
    cause = f"it is unclear what separates the labels in {shown(example)}. Set `label_separator`"
    cause += f" to {choices}, or to none if each cell is one label."
    raise file_error(path, cause, cells[example])


def _by_known_names(new: set[str], known: set[str]) -> tuple[str, str]:
    """Find the separator that splits a later file's `new` cells into the training names.

    Return it and "", or else "" and any character that might be the separator.
    """
    for each in filter("".join(new).__contains__, _ALL):
        rows = [pieces for cell in new if len(pieces := split(cell, each)) > 1]
        whole = sum(map(known.issuperset, rows))
        likely = each in "|\t\n;" or (each == "," and not all(map(known.isdisjoint, rows)))
        if rows and (likely or whole == len(rows)) and not any(each in name for name in known):
            return each, ""
        if 2 * whole > len(new):
            return "", each
    return "", ""


def _doubt(cells: Collection[str], first: str) -> str:
    """Return the characters that might be separators, or "" if `first` can be trusted."""
    rows, doubts = [split(cell, first) for cell in cells], ""
    if first in (",", ";") and _cuts_names(cells, rows, first):
        return first
    names = {name for name in set[str]().union(*rows) if not re.search(r"://|::[\d.]", name)}
    shared = {name for row in rows if len(row) > 1 for name in row}
    for other in filter("".join(names).__contains__, _ALL):
        pieces = {x for name in names if other in name for x in split(name, other) if x != name}
        commoner = sum(other in cell for cell in cells) > 2 * sum(len(row) > 1 for row in rows)
        if not pieces:
            continue
        if other in _USUAL:  # "Food, drink" may be a name, but not so surely if "Food" is one too.
            unclear = commoner or 2 * len(pieces & names) >= len(pieces)
        elif first:  # A stray `first` gives pieces that never stand alone.
            stray = 4 * len(shared.intersection(cells)) < len(shared)
            unclear = commoner and stray and _pieces_move(names, other, 1 / 4)
        elif other in _IN_NAMES:
            unclear = _pieces_move(names, other, 1 / 2)
        else:
            uses = Counter(piece for name in names for piece in set(split(name, other)))
            joined = (row for name in names if len(row := split(name, other)) > 1)
            unclear = any(uses[piece] > 1 for row in joined for piece in row)
        doubts += other * unclear
    return doubts


def _pieces_move(names: Collection[str], separator: str, share: float) -> bool:
    """Whether later pieces also come first, as those of a list do and those of a path do not."""
    rows = [row for name in names if (row := split(name, separator))]
    firsts = {row[0] for row in rows}
    moved = [not firsts.isdisjoint(row[1:]) for row in rows if len(row) > 1]
    return 10 * len(moved) >= len(rows) and sum(moved) >= share * len(moved) > 0


def _cuts_names(cells: Collection[str], rows: list[list[str]], first: str) -> bool:
    """Whether cells are like "Tools (hand, power)", "Oil, gas, and coal" or "Lyon, France"."""
    for cell, row in zip(cells, rows, strict=True):
        if re.search(r"&#?\w+;" if first == ";" else r", ((and|or|&) |(Inc|Ltd|Jr|etc)\b)", cell):
            return True
        if not all(map(_balanced, row)) and _balanced(cell):
            return True
    # The pieces of such pairs never change places or stand alone.
    places = {(name, at, len(row)) for row in rows for at, name in enumerate(row)}
    pairs = max(map(len, rows)) == 2 and len({name for name, *_ in places}) == len(places)
    return first == "," and pairs and any(", " in cell for cell in cells)


def _balanced(text: str) -> bool:
    closed = all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}"))
    return closed and text.count('"') % 2 == 0
