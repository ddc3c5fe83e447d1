"""Mulan's and MEKA's ARFF. SciPy's reader takes no sparse rows, and scikit-learn's is private."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tailwise.data.formats import limits, source
from tailwise.data.formats.arff_header import (
    QUOTED,
    Attribute,
    label_attributes,
    read_header,
    unquoted,
)
from tailwise.data.formats.content import Columns, Content, csr
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.errors import file_error

_TOKEN = re.compile(rf"{QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_PLAIN_SPARSE = re.compile(r"\{(\d{1,9} [-+.\deE]+, ?)*+\d{1,9} [-+.\deE]+\}")
_TRUTH = {"false": 0, "no": 0, "f": 0, "n": 0, "true": 1, "yes": 1, "t": 1, "y": 1}


def read_arff(path: Path, options: Options) -> Content:
    lines = enumerate(source.read_text(path, options.encoding).split("\n"), 1)
    relation, attributes = read_header(path, lines)
    layout = _Layout(path, attributes, label_attributes(path, relation, attributes, options))
    table = layout.read_rows(lines)

    def part(wanted: np.ndarray) -> Columns:
        ids = np.flatnonzero(wanted)
        names = [layout.names[each] for each in ids]
        return Columns(path, table.matrix[:, ids], names, len(ids), lines=table.lines)

    features, labels = part(~layout.is_label), part(layout.is_label)
    advice = "Set `label_xml` or `label_attributes`."
    return Content(features, labels if labels.width else None, format="arff", advice=advice)


class _Layout:
    """The columns that the attributes become: one each, or one per value of a nominal one."""

    def __init__(self, path: Path, attributes: list[Attribute], labels: set[str]) -> None:
        self.path, self.attributes = path, attributes
        self.names: list[str] = []
        #: For each attribute, its first column, and the column and number of each nominal value.
        self.first: list[int] = []
        self.codes: list[dict[str, tuple[int, float]]] = []
        is_label: list[bool] = []
        for attribute in attributes:
            self._add(attribute, attribute.name in labels)
            is_label += [attribute.name in labels] * (len(self.names) - len(is_label))
        self.is_label = np.array(is_label, bool)
        #: A sparse row that leaves a nominal attribute out means its first value, not 0.
        self.implied = {
            at: entry
            for at, codes in enumerate(self.codes)
            if codes and (entry := next(iter(codes.values())))[1]
        }
        self.plain = all(
            _number(value) == number for codes in self.codes for value, (_, number) in codes.items()
        ) and not (self.implied or len(self.names) > len(attributes))

    def _add(self, attribute: Attribute, is_label: bool) -> None:
        column, values = len(self.names), attribute.values
        numbers = [_TRUTH.get(value.lower(), _number(value)) for value in values]
        self.first.append(column)
        if is_label and not set(numbers) <= {-1, 0, 1}:
            cause = f"the label {shown(attribute.name)} must have the values 0 and 1."
            raise file_error(self.path, cause, attribute.line)
        if None in numbers:
            self.names += [f"{attribute.name}={value}" for value in values]
            self.codes.append({value: (column + at, 1.0) for at, value in enumerate(values)})
            return
        self.names.append(attribute.name)
        meant = [float(number == 1 if is_label else number or 0) for number in numbers]
        self.codes.append({value: (column, meant[at]) for at, value in enumerate(values)})

    def read_rows(self, lines: Iterator[tuple[int, str]]) -> Columns:
        ids, values, counts, numbers = bytearray(), bytearray(), array("i"), array("i")
        for number, line in lines:
            if not (line := line.strip()) or line[0] in "%#":
                continue
            columns, row = (self.plain and self._plain_row(line)) or self._row(line, number)
            ids += columns.astype(np.int32).data
            values += row.data
            counts.append(len(row))
            numbers.append(number)
            limits.check_count(self.path, "entries", len(ids) // 4)
        matrix = csr(np.frombuffer(values), np.frombuffer(ids, np.int32), counts, len(self.names))
        table = Columns(self.path, matrix, self.names, lines=np.array(numbers))
        table.refuse_repeats("attribute")
        return table

    def _plain_row(self, line: str) -> tuple[np.ndarray, np.ndarray] | None:
        """The fast way for a well-formed row of numbers."""
        try:
            if _PLAIN_SPARSE.fullmatch(line):
                both = np.array(line[1:-1].replace(",", " ").split(), float)
                in_range = both[::2].max() < len(self.names)
                return (both[::2], both[1::2].copy()) if in_range else None
            row = np.array(line.split(","), float)
        except ValueError:
            return None
        return (np.flatnonzero(row), row[row != 0]) if len(row) == len(self.names) else None

    def _row(self, line: str, number: int) -> tuple[np.ndarray, np.ndarray]:
        tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        width = len(self.attributes)
        implied: dict[int, tuple[int, float]] = {}
        if tokens[:1] == ["{"]:
            places, cells = tokens[1:-1:2], tokens[2:-1:2]
            if tokens[-1] != "}" or len(places) != len(cells):
                raise file_error(self.path, "a sparse row must be {index value, ...}.", number)
            for place in places:
                if not (re.fullmatch("[0-9]{1,9}", place) and int(place) < width):
                    cause = f"{shown(place)} is not the index of one of the {width} attributes."
                    raise file_error(self.path, cause, number)
            given = list(zip(map(int, places), cells, strict=True))
            implied = dict(self.implied)
        elif len(tokens) == width:
            given = list(enumerate(tokens))
        else:
            cause = f"the row has {len(tokens)} values, but there are {width} attributes."
            raise file_error(self.path, cause, number)
        entries = [self._entry(at, cell, number) for at, cell in given]
        for at, _ in given:
            implied.pop(at, None)
        both = np.array([*entries, *implied.values()], float).reshape(-1, 2)
        return both[:, 0], both[:, 1].copy()

    def _entry(self, at: int, cell: str, line: int) -> tuple[int, float]:
        column, codes = self.first[at], self.codes[at]
        if cell == "?" and self.is_label[column]:
            return column, 0
        if (value := unquoted(cell)) in codes:
            return codes[value]
        if (number := _number(value)) is not None and (self.plain or not codes):
            return column, number
        cause = "is missing (?). Fill it in." if cell == "?" else f"cannot be {shown(value)}."
        raise file_error(self.path, f"attribute {shown(self.attributes[at].name)} {cause}", line)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
