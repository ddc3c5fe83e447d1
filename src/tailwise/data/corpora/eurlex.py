"""EUR-Lex titles and EURLEX57K: acts of the European Union, labelled with EuroVoc descriptors."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path
from xml.etree import ElementTree

from tailwise.data.archive import matching_files
from tailwise.data.corpora.corpus import Corpus, Record, read_columns, read_r_table
from tailwise.data.formats.source import parsing
from tailwise.data.label_text import LabelText
from tailwise.data.verify import BadFile

#: The path of an act in EURLEX57K's archive. The archive was packed on a Mac, so each act also has
#: a file `__MACOSX/…/._NAME.json`, which is not JSON and must not match.
ROW_FILE = re.compile(r"(?:.*/)?dataset/(?P<part>train|dev|test)/(?P<celex>[^/.][^/]*)\.json")
_KEYWORDS = [f"keyword.{number}" for number in range(1, 27)]


def derive_titles(acts: Path, terms: Path, descriptors: Path) -> Corpus:
    """Derive EUR-Lex titles from the acts that have a title and a descriptor.

    An act is a test row if the first 8 hex digits of the SHA-256 of its CELEX id leave 4 when
    divided by 5.
    """
    lines = read_r_table(acts, "celex", "title", *_KEYWORDS).drop_duplicates("celex")
    parts: dict[str, list[Record]] = {"train": [], "test": []}
    for celex, title, *keywords in lines.to_numpy():
        if title and any(keywords):
            number = int(hashlib.sha256(celex.encode()).hexdigest()[:8], 16)
            record = Record(celex, title, list(filter(None, keywords)))
            parts["test" if number % 5 == 4 else "train"].append(record)
    return Corpus(parts, thesaurus(terms, descriptors))


def derive_57k(archive: Path, titles: Path, terms: Path, descriptors: Path) -> Corpus:
    """Derive EURLEX57K, whose rows are the whole text of each act.

    A label has the name and description that it has in EUR-Lex titles, or else its name in the
    older list of `descriptors`.
    """
    parts: dict[str, list[Record]] = {"train": [], "dev": [], "test": []}
    for place, content in matching_files(archive, ROW_FILE):
        try:
            act = json.loads(content)
            text = " ".join([act["header"], act["recitals"], *act["main_body"], act["attachments"]])
            concepts = [concept.strip() for concept in act["concepts"]]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BadFile(f"{place[0]} is not an act with concepts ({error!r})") from None
        parts[place["part"]].append(Record(place["celex"], text, concepts))
    older = {key: LabelText(name) for key, name in _older_names(descriptors).items()}
    return Corpus(parts, older | derive_titles(titles, terms, descriptors).texts)


def thesaurus(terms: Path, descriptors: Path) -> dict[str, LabelText]:
    """Read every descriptor's name. Its description is the terms that it is "used for".

    The list of `descriptors` is of an older edition, and names some that the `terms` lack.
    """
    names = _older_names(descriptors)
    synonyms: dict[str, list[str]] = {}
    lines = read_columns(terms, "descriptor_id", "title", "category", "term")
    for key, name, category, term in lines.to_numpy():
        names[key] = name
        if category == "used_for":
            synonyms.setdefault(key, []).append(term)
    return {key: LabelText(name, "; ".join(synonyms.get(key, []))) for key, name in names.items()}


def _older_names(descriptors: Path) -> dict[str, str]:
    with parsing(descriptors, "list of descriptors"):
        records = ElementTree.parse(descriptors).iter("RECORD")
        return {x.findtext("DESCRIPTEUR_ID", ""): x.findtext("LIBELLE", "") for x in records}
