"""EURLEX57K's acts of the European Union: from their whole text to EuroVoc's descriptors."""

from __future__ import annotations

import json
import re
from pathlib import Path

from tailwise.data.corpora import eurlex_titles
from tailwise.data.corpora.corpus import Corpus, Record
from tailwise.data.corpora.packed import row_files
from tailwise.data.label_text import LabelText
from tailwise.data.verify import BadFile

#: The archive was packed on a Mac, so each act has a twin `__MACOSX/…/._NAME.json` that is no JSON.
ROW_FILE = re.compile(r"(?:.*/)?dataset/(?P<part>train|dev|test)/(?P<celex>[^/.][^/]*)\.json")


def derive(archive: Path, titles: Path, terms: Path, descriptors: Path) -> Corpus:
    """A label has the text that it has in EUR-Lex titles, or else its name in the older list."""
    parts: dict[str, list[Record]] = {"train": [], "dev": [], "test": []}
    for place, content in row_files(archive, ROW_FILE):
        try:
            act = json.loads(content)
            text = " ".join([act["header"], act["recitals"], *act["main_body"], act["attachments"]])
            concepts = [concept.strip() for concept in act["concepts"]]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BadFile(f"{place[0]} is not an act with concepts ({error!r})") from None
        parts[place["part"]].append(Record(place["celex"], text, concepts))
    older = {key: LabelText(name) for key, name in eurlex_titles.older_names(descriptors).items()}
    return Corpus(parts, older | eurlex_titles.derive(titles, terms, descriptors).texts)
