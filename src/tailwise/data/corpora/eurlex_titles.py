"""Acts of the European Union: from their titles to the descriptors of the EuroVoc thesaurus."""

from __future__ import annotations

import hashlib
from pathlib import Path
from xml.etree import ElementTree

from tailwise.data.corpora.corpus import Corpus, Record, read_columns
from tailwise.data.corpora.r_table import read_r_table
from tailwise.data.formats.source import parsing
from tailwise.data.label_text import LabelText

_KEYWORDS = [f"keyword.{number}" for number in range(1, 27)]


def derive(acts: Path, terms: Path, descriptors: Path) -> Corpus:
    lines = read_r_table(acts, "celex", "title", *_KEYWORDS).drop_duplicates("celex")
    parts: dict[str, list[Record]] = {"train": [], "test": []}
    for celex, title, *keywords in lines.to_numpy():
        if title and any(keywords):
            number = int(hashlib.sha256(celex.encode()).hexdigest()[:8], 16)
            record = Record(celex, title, list(filter(None, keywords)))
            parts["test" if number % 5 == 4 else "train"].append(record)
    return Corpus(parts, thesaurus(terms, descriptors))


def thesaurus(terms: Path, descriptors: Path) -> dict[str, LabelText]:
    """Every descriptor's name, with the terms that it is used for as its description.

    The list of `descriptors` is of an older edition, and names some that the `terms` lack.
    """
    names = older_names(descriptors)
    synonyms: dict[str, list[str]] = {}
    lines = read_columns(terms, "descriptor_id", "title", "category", "term")
    for key, name, category, term in lines.to_numpy():
        names[key] = name
        if category == "used_for":
            synonyms.setdefault(key, []).append(term)
    return {key: LabelText(name, "; ".join(synonyms.get(key, []))) for key, name in names.items()}


def older_names(descriptors: Path) -> dict[str, str]:
    with parsing(descriptors, "list of descriptors"):
        records = ElementTree.parse(descriptors).iter("RECORD")
        return {x.findtext("DESCRIPTEUR_ID", ""): x.findtext("LIBELLE", "") for x in records}
