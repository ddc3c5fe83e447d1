"""TIB-SID's library records: from title and abstract to subjects of the GND authority file."""

from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from tailwise.data.archive import matching_files
from tailwise.data.corpora.corpus import Corpus, Record
from tailwise.data.label_text import LabelText
from tailwise.data.verify import BadFile

#: The blind test folder repeats the test records without their subjects, and is passed over.
ROW_FILE = re.compile(
    r"(?:.*/)?library-records-dataset/data/(?P<part>train|dev|test(?=/gold-standard-testset/))"
    r"(?:/gold-standard-testset)?/(?P<kind>[^/]+)/[^/]+/(?P<number>[^/.]+)\.jsonld"
)


def derive(archive: Path) -> Corpus:
    parts: dict[str, list[Record]] = {"train": [], "dev": [], "test": []}
    names: dict[str, Counter[str]] = {}
    for place, content in matching_files(archive, ROW_FILE):
        try:
            graph = json.loads(content)["@graph"]
            (work,) = (node for node in graph if "title" in node)
            title, abstract = (" ".join(_listed(work.get(key))) for key in ("title", "abstract"))
            subjects = [subject["@id"] for subject in _listed(work["dcterms:subject"])]
            for node in (node for node in graph if node.get("@id") in subjects):
                names.setdefault(node["@id"], Counter()).update(_listed(node.get("sameAs")))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BadFile(f"{place[0]} is not a record with subjects ({error!r})") from None
        key = f"{place['kind']}/{place['number']}"
        parts[place["part"]].append(Record(key, f"{title} . {abstract}", subjects))
    return Corpus(parts, {key: LabelText(_commonest(seen)) for key, seen in names.items()})


def _listed(value: Any) -> list[Any]:
    """JSON-LD writes a list of one item as that item, and leaves out an empty list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _commonest(names: Counter[str]) -> str:
    return min(names, key=lambda name: (-names[name], name), default="")
