"""ARFF files as Mulan and MEKA write them.

The label attributes are named by an option, by Mulan's XML file or by MEKA's `-C`. SciPy's reader
takes no sparse rows, and liac-arff's is slower.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from tailwise.data.formats import companions, source
from tailwise.data.formats.content import Columns, Content, csr
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.data.formats.table import number
from tailwise.errors import TailwiseError, file_error

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{.*\}}|\w+).*")
_VALUE = re.compile(rf"{_QUOTED}|[^\s,][^,]*")
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_PLAIN_SPARSE = re.compile(r"\{(\d{1,9} [-+.\deE]+, ?)*+\d{1,9} [-+.\deE]+\}")
_TRUTH = {"false": 0, "no": 0, "f": 0, "n": 0, "true": 1, "yes": 1, "t": 1, "y": 1}
_ADVICE = "Put Mulan's XML file beside it, or set `label_xml` or `label_attributes`."
_Lines = Iterator[tuple[int, str]]


class Attribute(NamedTuple):
    name: str
    line: int
    #: Its columns: one, or one for each value of a nominal attribute whose values are not numbers.
    columns: range
    #: The column and the number that each nominal value stands for.
    codes: dict[str, tuple[int, float]]


def read_arff(path: Path, options: Options) -> Content:
    """Read the file, and divide its attributes into features and labels."""
    relation, attributes, table = _parse(path, options)
    names, like = [each.name for each in attributes], options.like
    if like and like.label_names and like.feature_names:
        labels = set(like.label_names)
        # A later file may add labels, or still declare label attributes that it does not have.
        with contextlib.suppress(TailwiseError):
            features = {*like.feature_names, *(x.rpartition("=")[0] for x in like.feature_names)}
            labels |= _declared_labels(path, relation, names, options) - features
    elif not (labels := _declared_labels(path, relation, names, options)) and not like:
        raise file_error(path, f"it does not say which attributes are labels. {_ADVICE}")
    is_label = np.zeros(table.width, bool)
    for name, line, columns, codes in attributes:
        is_label[columns] = name in labels
        if name in labels and (len(columns) > 1 or {x for _, x in codes.values()} - {-1, 0, 1}):
            raise file_error(path, f"the label {shown(name)} must have the values 0 and 1.", line)
    values, of_labels = table.matrix.data, is_label[table.matrix.indices]
    table.refuse(np.isnan(values) & ~of_labels, "attribute", "is missing (?). Fill it in.")
    values[of_labels & (np.isnan(values) | (values == -1))] = 0

    def part(wanted: np.ndarray) -> Columns:
        kept = [name for name, keep in zip(table.names or (), wanted, strict=True) if keep]
        return replace(table, matrix=table.matrix[:, wanted], names=kept, stated_width=len(kept))

    found = part(is_label) if is_label.any() else None
    return Content(part(~is_label), found, format="arff", advice=_ADVICE)


def _parse(path: Path, options: Options) -> tuple[str, list[Attribute], Columns]:
    """Return the relation's line, the attributes and the rows, in which a missing value is NaN."""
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
    """Parse a well-formed row of numbers, several times as fast as `_row`, or return None."""
    with contextlib.suppress(ValueError):
        if _PLAIN_SPARSE.fullmatch(line):
            pairs = np.array(line[1:-1].replace(",", " ").split(), float).reshape(-1, 2)
            return pairs if pairs[:, 0].max() < width else None
        row = np.array(line.split(","), float).reshape(width)
        if not np.isnan(row).any():
            return np.column_stack([np.flatnonzero(row), row[row != 0]])
    return None


def _row(path: Path, line: str, at: int, attributes: list[Attribute], implied: dict) -> np.ndarray:
    """Parse any dense or sparse row into its (column, value) pairs."""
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


def first_or_last(path: Path, names: list[str], count: int) -> list[str]:
    """Return the first `count` names, or the last ones if `count` is negative, as in MEKA."""
    if abs(count) > len(names):
        raise file_error(path, f"it has {len(names)} columns, too few for {abs(count)} labels.")
    return names[:count] if count >= 0 else names[count:]


def _declared_labels(path: Path, relation: str, names: list[str], options: Options) -> set[str]:
    """Return the names of the label attributes. All sources that declare them must agree."""
    if options.label_attributes:
        return set(first_or_last(path, names, options.label_attributes))
    meka = re.search(r"(?<!\w)-[Cc]\s+(-?\d{1,9})", relation)
    files = [Path(options.label_xml)] if options.label_xml else companions.xml_files(path)
    sources: dict[frozenset[str], str] = {}
    for file in files:
        # A file that may belong to another data set counts only if it fits this one.
        sure = options.label_xml or (not meka and len(files) == 1)
        with contextlib.suppress(*(() if sure else (TailwiseError,))):
            if lacking := sorted((labels := _xml_labels(file, options)).difference(names)):
                raise file_error(path, f"it lacks {shown(lacking[0])}, a label in {file}.")
            sources[labels] = file.name
    if meka and int(meka[1]) and not options.label_xml:
        if not sources and re.search(r"\.attribute\.Re(move|order)\b", relation[meka.end() :]):
            raise file_error(
                path, f"Weka has moved attributes since `{meka[0]}` was set. {_ADVICE}"
            )
        sources[frozenset(first_or_last(path, names, int(meka[1])))] = f"its relation's {meka[0]}"
    if len(sources) > 1:
        cause = f"{' and '.join(sources.values())} disagree on which attributes are labels."
        raise file_error(path, f"{cause} Set `label_xml` or `label_attributes`.")
    return set(*sources)


def _xml_labels(path: Path, options: Options) -> frozenset[str]:
    if "<!ENTITY" in (text := source.read_text(path, options).strip()):
        raise file_error(path, "a label file may not define XML entities.")
    with source.parsing(path, "XML file"):
        elements = ElementTree.fromstring(text).findall(".//{*}label")
    labels = frozenset(each.get("name", "") for each in elements)
    if not labels:
        raise file_error(path, 'it has no <label name="..."> element.')
    return labels
