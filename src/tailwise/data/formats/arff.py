"""Mulan's and MEKA's ARFF. SciPy's reader takes no sparse rows, and liac-arff's is slower."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tailwise.data.formats import source
from tailwise.data.formats.content import Columns, csr
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.data.formats.table import number
from tailwise.errors import file_error

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{.*\}}|\w+).*")
_VALUE = re.compile(rf"{_QUOTED}|[^\s,][^,]*")
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_PLAIN_SPARSE = re.compile(r"\{(\d{1,9} [-+.\deE]+, ?)*+\d{1,9} [-+.\deE]+\}")
_TRUTH = {"false": 0, "no": 0, "f": 0, "n": 0, "true": 1, "yes": 1, "t": 1, "y": 1}
_Lines = Iterator[tuple[int, str]]


class Attribute(NamedTuple):
    name: str
    line: int
    #: Its columns: one, or one for each value of a nominal attribute whose values are not numbers.
    columns: range
    #: The column and the number that each nominal value stands for.
    codes: dict[str, tuple[int, float]]


def read_arff(path: Path, options: Options) -> tuple[str, list[Attribute], Columns]:
    """The relation's line, the attributes, and the rows, in which a missing value is NaN."""
    lines = enumerate(map(str.strip, source.read_text(path, options).split("\n")), 1)
    relation, attributes, names = _header(path, lines)
    codes = [(value, code) for each in attributes for value, code in each.codes.items()]
    # A sparse row that leaves a nominal attribute out means its first value, not 0.
    firsts = {at: next(iter(each.codes.values()), (0, 0)) for at, each in enumerate(attributes)}
    implied = {at: code for at, code in firsts.items() if code[1]}
    plain = all(number(value) == code[1] for value, code in codes) and len(names) == len(attributes)
    rows, numbers = [np.empty((0, 2))], []
    for at, line in lines:
        if line and line[0] not in "%#":
            row = _plain_row(line, len(names)) if plain and not implied else None
            rows.append(_row(path, line, at, attributes, implied) if row is None else row)
            numbers.append(at)
    ids, values = np.concatenate(rows).T
    matrix = csr(values.copy(), ids, list(map(len, rows[1:])), len(names))
    table = Columns(path, matrix, names, lines=np.array(numbers))
    table.refuse_repeats("attribute")
    return relation, attributes, table


def _header(path: Path, lines: _Lines) -> tuple[str, list[Attribute], list[str]]:
    relation = ""
    attributes: dict[str, Attribute] = {}
    names: list[str] = []
    for at, line in lines:
        if re.match(r"(?i)@data\s*(%|$)", line) and attributes:
            return relation, list(attributes.values()), names
        if line.lower().startswith("@relation"):
            relation = line
        elif line.startswith("@") or (line and line[0] not in "%#" and (attributes or relation)):
            name, values = _declaration(path, line, at)
            if name in attributes:
                raise file_error(path, f"attribute {shown(name)} is given twice.", at)
            first, meant = len(names), {x: _TRUTH.get(x.lower(), number(x)) for x in values}
            codes = {value: (first, code) for value, code in meant.items() if code is not None}
            if len(codes) < len(meant):
                codes = {value: (column, 1) for column, value in enumerate(meant, first)}
            names += [f"{name}={value}" for value in meant] if None in meant.values() else [name]
            attributes[name] = Attribute(name, at, range(first, len(names)), codes)
    raise file_error(path, "this ARFF file has no @data line after its attributes.")


def _declaration(path: Path, line: str, at: int) -> tuple[str, list[str]]:
    """An attribute's name, and its values if it is nominal."""
    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise file_error(path, f"expected `@attribute name type`, not {shown(line)}.", at)
    name, kind = _unquoted(match[1]), match[2]
    values = _VALUE.findall(kind[1:-1]) if kind[0] == "{" else []
    if not values and kind.lower() not in ("numeric", "real", "integer"):
        cause = f"attribute {shown(name)} has the type {shown(kind)}, which is not read."
        raise file_error(path, f"{cause} Remove it, or give raw text as CSV.", at)
    return name, [_unquoted(value.strip()) for value in values]


def _plain_row(line: str, width: int) -> np.ndarray | None:
    """The fast way to the (column, number) pairs of a well-formed row of numbers."""
    with contextlib.suppress(ValueError):
        if _PLAIN_SPARSE.fullmatch(line):
            pairs = np.array(line[1:-1].replace(",", " ").split(), float).reshape(-1, 2)
            return pairs if pairs[:, 0].max() < width else None
        row = np.array(line.split(","), float).reshape(width)
        if not np.isnan(row).any():
            return np.column_stack([np.flatnonzero(row), row[row != 0]])
    return None


def _row(path: Path, line: str, at: int, attributes: list[Attribute], implied: dict) -> np.ndarray:
    cells = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    width = len(attributes)
    places = list(range(len(cells)))
    if cells[:1] == ["{"]:
        if cells[-1] != "}" or len(cells) % 2:
            raise file_error(path, "a sparse row must be {index value, ...}.", at)
        for place in cells[1:-1:2]:
            if not (re.fullmatch("[0-9]{1,9}", place) and int(place) < width):
                raise file_error(path, f"{shown(place)} is not the index of an attribute.", at)
        places, cells = list(map(int, cells[1:-1:2])), cells[2:-1:2]
    elif len(cells) != width:
        cause = f"the row has {len(cells)} values, but there are {width} attributes."
        raise file_error(path, cause, at)
    pairs = [implied[place] for place in implied.keys() - places]
    for place, cell in zip(places, cells, strict=True):
        name, _, columns, codes = attributes[place]
        value = np.nan if cell == "?" else number(_unquoted(cell))
        if _unquoted(cell) not in codes and (value is None or (len(columns) > 1 and cell != "?")):
            raise file_error(path, f"attribute {shown(name)} cannot be {shown(cell)}.", at)
        pairs.append(codes.get(_unquoted(cell), (columns[0], value)))
    return np.array(pairs, float).reshape(-1, 2)


def _unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        escapes = {"n": "\n", "t": "\t", "r": "\r"}
        return re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), text[1:-1])
    return text
