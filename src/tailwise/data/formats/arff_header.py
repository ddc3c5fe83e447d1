"""The attributes of an ARFF file, and which of them are labels."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from tailwise.data.formats import companions, source
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.errors import TailwiseError, file_error

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({QUOTED}|[^\s{{]++)\s*(\{{.*\}}|\w+).*")
_VALUE = re.compile(rf"{QUOTED}|[^\s,][^,]*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Attribute(NamedTuple):
    name: str
    #: The values of a nominal attribute; empty for a numeric one.
    values: list[str]
    line: int


def unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])
    return text


def read_header(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[str, list[Attribute]]:
    """The relation's name and the attributes. Leaves `lines` at the first row."""
    relation = ""
    attributes: dict[str, Attribute] = {}
    for number, line in lines:
        line = line.strip()
        if re.match(r"(?i)@data\s*(%|$)", line) and attributes:
            return relation, list(attributes.values())
        if line.lower().startswith("@relation"):
            relation = line
        elif line.startswith("@") or (line and line[0] not in "%#" and (attributes or relation)):
            attribute = _attribute(path, line, number)
            if attributes.setdefault(attribute.name, attribute) is not attribute:
                raise file_error(path, f"attribute {shown(attribute.name)} is given twice.", number)
    raise file_error(path, "this ARFF file has no @data line after its attributes.")


def label_attributes(
    path: Path, relation: str, attributes: list[Attribute], options: Options
) -> set[str]:
    """The names of the labels: by option, by MEKA's `-C`, or by Mulan's XML file."""
    names = [attribute.name for attribute in attributes]
    like = options.like
    if like is None or like.label_names is None or like.feature_names is None:
        declared = _declared(path, relation, names, options)
        if not declared and like is None:
            cause = (
                "it does not say which attributes are labels. Put Mulan's XML file beside it, "
                "or set `label_xml` or `label_attributes`."
            )
            raise file_error(path, cause)
        return declared
    labels = set(like.label_names).intersection(names)
    # A later file may add labels, or keep a `-C` or an XML file after losing its own.
    with contextlib.suppress(TailwiseError):
        features = {*like.feature_names, *(name.rpartition("=")[0] for name in like.feature_names)}
        labels |= _declared(path, relation, names, options) - features
    return labels


def _attribute(path: Path, line: str, number: int) -> Attribute:
    match = _ATTRIBUTE.fullmatch(line)
    if not match:
        raise file_error(path, f"expected `@attribute name type`, not {shown(line)}.", number)
    name, kind = unquoted(match[1]), match[2]
    values = [unquoted(value.strip()) for value in _VALUE.findall(kind[1:-1])]
    if kind[0] == "{" and values:
        return Attribute(name, list(dict.fromkeys(values)), number)
    if kind.lower() in ("numeric", "real", "integer"):
        return Attribute(name, [], number)
    cause = (
        f"attribute {shown(name)} has the type {shown(kind)}, but only numeric and nominal ones "
        "are read. Remove it, or give raw text as CSV."
    )
    raise file_error(path, cause, number)


def _declared(path: Path, relation: str, names: list[str], options: Options) -> set[str]:
    if options.label_xml and not options.label_attributes:
        labels = _xml_labels(Path(options.label_xml))
        if lacking := sorted(labels.difference(names)):
            raise file_error(path, f"it lacks {shown(lacking[0])}, a label in {options.label_xml}.")
        return labels
    meka = re.search(r"(?<!\w)-[Cc]\s+(-?\d{1,9})", relation)
    count = options.label_attributes or (int(meka[1]) if meka else 0)
    if abs(count) > len(names):
        raise file_error(path, f"it has {len(names)} attributes, too few for {abs(count)} labels.")
    if count:
        return set(names[:count] if count > 0 else names[count:])
    own, others = companions.xml_files(path)
    if own:
        return _declared(path, relation, names, Options(label_xml=str(own)))
    fitting = set()
    for other in others:
        with contextlib.suppress(TailwiseError):
            if (labels := _xml_labels(other)).issubset(names):
                fitting.add(frozenset(labels))
    return set(fitting.pop()) if len(fitting) == 1 else set()


def _xml_labels(path: Path) -> set[str]:
    text = source.read_text(path).strip()
    if "<!ENTITY" in text:
        raise file_error(path, "a label file may not define XML entities.")
    try:
        elements = ElementTree.fromstring(text).iter()
    except ElementTree.ParseError as error:
        raise file_error(path, f"this is not valid XML ({error}).") from None
    labels = {each.get("name", "") for each in elements if each.tag.rpartition("}")[2] == "label"}
    if not labels:
        raise file_error(path, 'it has no <label name="..."> element.')
    return labels
