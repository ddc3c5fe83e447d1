"""Vocabularies in SKOS, by rdflib. Nothing that a file points to is fetched."""

from __future__ import annotations

import logging
import re
from typing import Any

from rdflib import DCTERMS, OWL, RDF, RDFS, SKOS, Graph, Literal, Namespace, URIRef

from tailwise.data.formats import source
from tailwise.data.vocabularies.concepts import LINKS, Concepts
from tailwise.errors import file_error

_XL = Namespace("http://www.w3.org/2008/05/skos-xl#")
#: Each field with the paths to its values, in order of preference.
_PATHS: dict[str, list[Any]] = {
    "name": [SKOS.prefLabel, _XL.prefLabel / _XL.literalForm, RDFS.label],
    "synonyms": [SKOS.altLabel, _XL.altLabel / _XL.literalForm, SKOS.hiddenLabel],
    "description": [SKOS.definition, SKOS.definition / RDF.value],
    "broader": [SKOS.broader, ~SKOS.narrower],
    "replaced_by": [DCTERMS.isReplacedBy, ~DCTERMS.replaces],
}

# rdflib logs a traceback for each malformed date, which has no bearing on the names.
logging.getLogger("rdflib.term").setLevel(logging.ERROR)


def read_skos(content: str | bytes, syntax: str, concepts: Concepts) -> None:
    with source.parsing(concepts.path, "SKOS file"):
        graph = Graph().parse(data=content, format=syntax, publicID="file:///")
    for named in [each for each in graph.store.contexts() if each != graph]:  # JSON-LD has these.
        graph += named
    flags = graph.subject_objects(OWL.deprecated)
    deprecated = {uri for uri, flag in flags if str(flag).lower() in ("true", "1")}
    # A deprecated concept often loses its type.
    nodes = {*graph.subjects(RDF.type, SKOS.Concept), *deprecated}
    if not (uris := sorted(node for node in nodes if isinstance(node, URIRef))):
        raise file_error(concepts.path, "it has no skos:Concept.")
    ids = _ids(graph, uris, concepts)
    for uri in uris:
        concepts.add(ids[uri], "deprecated", "true" if uri in deprecated else "")
        for field, paths in _PATHS.items():
            values = (x for path in paths for x in sorted(graph.objects(uri, path), key=_order))
            for value in values:
                if field in LINKS and isinstance(value, URIRef):
                    concepts.add(ids[uri], field, ids.get(value, str(value)))
                elif field not in LINKS and isinstance(value, Literal):
                    concepts.add(ids[uri], field, str(value), value.language or "")


def _order(node: Any) -> tuple[str, str]:
    return getattr(node, "language", None) or "", str(node)


def _ids(graph: Graph, uris: list[URIRef], concepts: Concepts) -> dict[URIRef, str]:
    """Choose the form of id that best matches the data: URIs, notations or the ends of URIs."""
    forms = {
        "URIs": [str(uri) for uri in uris],
        "notations": [min(map(str, graph.objects(x, SKOS.notation)), default=str(x)) for x in uris],
        "the ends of their URIs": [re.split("[/#]", uri)[-1] for uri in uris],
    }
    distinct = (form for form, ids in forms.items() if len(set(ids)) == len(ids))
    best = max(distinct, key=lambda form: concepts.count_labels(forms[form]))
    concepts.notes.append(f"Its concepts are known by {best}.")
    return dict(zip(uris, forms[best], strict=True))
