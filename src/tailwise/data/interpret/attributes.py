"""Decide which attributes of an ARFF file are labels: by option, Mulan's XML or MEKA's `-C`."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from tailwise.data.formats import arff, companions, source
from tailwise.data.formats.content import Columns, Content
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.errors import TailwiseError, file_error

_ADVICE = "Put Mulan's XML file beside it, or set `label_xml` or `label_attributes`."


def read_attributes(path: Path, options: Options) -> Content:
    relation, attributes, table = arff.read_arff(path, options)
    names, like = [each.name for each in attributes], options.like
    if like and like.label_names and like.feature_names:
        labels = set(like.label_names)
        # A later file may add labels, or keep a `-C` or an XML file after losing its own.
        with contextlib.suppress(TailwiseError):
            features = {*like.feature_names, *(x.rpartition("=")[0] for x in like.feature_names)}
            labels |= _declared(path, relation, names, options) - features
    elif not (labels := _declared(path, relation, names, options)) and not like:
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


def first_or_last(path: Path, names: list[str], count: int) -> list[str]:
    if abs(count) > len(names):
        raise file_error(path, f"it has {len(names)} columns, too few for {abs(count)} labels.")
    return names[:count] if count >= 0 else names[count:]


def _declared(path: Path, relation: str, names: list[str], options: Options) -> set[str]:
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
