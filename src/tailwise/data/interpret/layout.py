"""Open a table: decide whether it has a header, and whether its lines are split into cells."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from tailwise.data.formats import companions, sheets, source, table
from tailwise.data.formats.options import Options
from tailwise.data.formats.table import Table
from tailwise.data.interpret.roles import expected_names
from tailwise.errors import TailwiseError

NUMBERS = re.compile(r"[-+.,;|\s\deE\"]*")
#: Labels as PECOS and Annif write them, beside a text and without a header.
_LABEL_LIST = re.compile(r"\d+(::[\d.e-]+)?(,\d+(::[\d.e-]+)?)*|(<[^\s<>]+> ?)*")


def open_table(
    path: Path, format: str, expected: Collection[str] | None, options: Options
) -> Table:
    """Read a table whose header has some of the `expected` names. None means it has no header."""
    if format == "parquet":
        return table.from_parquet(path)
    if format == "xlsx":
        return sheets.from_excel(path, expected, options.sheet)
    text = source.read_text(path, options)
    if format in ("jsonl", "fasttext"):
        return (table.from_json if format == "jsonl" else table.from_fasttext)(path, text)
    return sheets.from_csv(path, text, expected, _delimiters(options))


def open_data(path: Path, format: str, options: Options) -> Table:
    """Read a table of rows, which may lack a header or have one text or label list on each line."""
    names, expected = ("text_column", "label_column"), expected_names(options)
    given = ",".join(filter(None, (getattr(options, name) for name in names)))
    chosen = given or ",".join(filter(None, map(options.earlier, names)))
    by_number = bool(re.fullmatch(r"[\d, ]+", chosen))
    if format not in ("csv", "tsv", "lines"):
        return open_table(path, format, None if by_number else expected, options)
    text = source.read_text(path, options)
    top = list(filter(str.strip, text[: 2**22].split("\n", 40)[:-1])) or [""]
    (has_names, _, place), _ = sheets.find_header("\n".join(top), expected, _delimiters(options))
    # Below the first line of a plain file, a lone word such as "summary" is data, not a header.
    by_chance = has_names == 1 and place != 0 and not companions.named_as_table(path)
    by_number = by_number and bool(given or not has_names)
    unnamed = set(chosen.split(",")) == {"1"} or not (by_number or (has_names and not by_chance))
    if format == "lines" or (unnamed and _is_one_column(path, top, by_number, options)):
        return table.from_lines(path, text, "labels" if options.holds == "labels" else "text")
    if unnamed and not given and (titles := _implied_titles(top, options)):
        found = sheets.from_csv(path, text, None, "\t")
        return replace(found, frame=found.frame.set_axis(titles, axis=1))
    if by_number and not companions.named_as_table(path):
        options = replace(options, delimiter=options.lasting("delimiter"))
    cells = re.findall(r"[-+.\deE]+", top[0])
    counts = len(cells) > 1 and cells == [
        str(at) for at in range(len(cells))
    ]  # pandas's default header.
    all_numbers = NUMBERS.fullmatch(top[0]) and not (counts or has_names)
    header = None if by_number or all_numbers else expected
    try:
        return sheets.from_csv(path, text, header, _delimiters(options))
    except TailwiseError as error:
        hint = " If each line is one text, set `format` to lines." * bool(top[0] and not has_names)
        raise TailwiseError(f"{error}{hint}") from None


def _delimiters(options: Options) -> str:
    earlier = (options.earlier("delimiter") or "").strip(" ")
    return options.delimiter or ("\t" if options.format == "tsv" else earlier + sheets.DELIMITERS)


def _is_one_column(path: Path, top: list[str], by_number: bool, options: Options) -> bool:
    """Whether each line of a file without a known header is one text, or one row's labels."""
    if options.format or options.delimiter:
        return False
    if options.holds == "labels":
        # A table of flags has the same number of cells in each line, and a number in the last.
        even = len({len(re.split("[,;\t]", line)) for line in top}) == 1
        return by_number or not (even and re.search(r"[,;\t]\W*\d\W*\d*$", top[-1]))
    expected = by_number or options.holds or options.earlier("format") in ("lines", "fasttext")
    return bool(expected) and not (companions.named_as_table(path) or all("\t" in x for x in top))


def _implied_titles(top: list[str], options: Options) -> list[str] | None:
    """Name the two tab-separated columns of a PECOS or Annif file, which has no header."""
    rows = [line.split("\t") for line in top]
    for at in (0, 1) if all(len(row) == 2 for row in rows) else ():
        labels, texts = (" ".join(row[place] for row in rows) for place in (at, 1 - at))
        sure = (options.like or re.search("[,:]", labels)) and not NUMBERS.fullmatch(texts)
        if sure and all(_LABEL_LIST.fullmatch(row[at]) for row in rows):
            return ["text", "labels"] if at else ["labels", "text"]
    return None
