"""Ontologies in the OBO flat file format."""

from __future__ import annotations

import re

from tailwise.data.vocabularies.concepts import Concepts
from tailwise.errors import file_error

_FIELDS = {
    "name": "name",
    "synonym": "synonyms",
    "def": "description",
    "is_a": "broader",
    "replaced_by": "replaced_by",
}
#: A tag, and its value: in quotes, or up to the line's qualifiers or comment.
_CLAUSE = re.compile(r'([\w-]+):\s*(?:"((?:\\.|[^"\\])*)"|(.*?)(?:\s+\{.*=.*\})?(?:\s+!.*)?$)')
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}


def read_obo(text: str, concepts: Concepts) -> None:
    in_term, key = False, ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("["):
            in_term, key = line.startswith("[Term]"), ""
        elif in_term and line and not line.startswith("!"):
            if not (clause := _CLAUSE.match(line)) or (clause[1] == "id") == bool(key):
                cause = "a term must have one `id:`, and then a `tag: value` on each line."
                raise file_error(concepts.path, cause, number)
            tag, escaped = clause[1], clause[2] or clause[3] or ""
            value = re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), escaped)
            if tag == "id":
                concepts.add(key := value, "name", "", line=number)
            elif tag == "alt_id":  # The id of a term that was merged into this one.
                concepts.add(value, "replaced_by", key, line=number)
            elif tag == "is_obsolete" and value.lower() == "true":
                concepts.add(key, "deprecated", value)
            elif tag in _FIELDS:
                concepts.add(key, _FIELDS[tag], value)
