"""Add a vocabulary to a data set: the labels' names, further labels, and deprecated ones.

A vocabulary may lack some of the data's labels, and may have others. If it has others and also
lacks half of the data's labels, it probably belongs to other data, and is refused.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, Schema, as_labels
from tailwise.data.deprecated import without_deprecated
from tailwise.data.formats.source import shown
from tailwise.data.formats.table import number
from tailwise.data.interpret.align import label_keys
from tailwise.data.vocabularies.concepts import Concepts
from tailwise.data.vocabularies.reading import read_vocabulary
from tailwise.errors import TailwiseError, file_error


class LabelText(NamedTuple):
    name: str = ""
    description: str = ""


#: "names", a vocabulary's path, a data frame, or a dict from each id to a name or a `LabelText`.
LabelSource = Any


def with_label_text(dataset: Dataset, source: LabelSource) -> Dataset:
    """Replace the data set's label text with that of `source`. None changes nothing."""
    if source is None:
        return dataset
    dataset = without_label_text(dataset)
    if not (isinstance(source, str) and source == "names"):
        return with_concepts(dataset, read_vocabulary(source, dataset))
    if _are_numbers(names := label_keys(dataset.schema, dataset.train.Y.shape[1])):
        raise TailwiseError(
            "The labels have no names but their numbers, which cannot be matched with a text. Set "
            "`label_text` to a file of their names, for example with one name on each line."
        )
    return with_vocabulary(dataset, {name: LabelText(name) for name in names})


def without_label_text(dataset: Dataset) -> Dataset:
    schema = replace(dataset.schema, label_texts=None, label_descriptions=None, label_synonyms={})
    return replace(dataset, schema=schema)


def with_concepts(dataset: Dataset, concepts: Concepts) -> Dataset:
    """Add a vocabulary that has been read, with its synonyms, hierarchy and deprecated labels."""
    asked, deprecated = dataset.schema.options.get("language"), concepts.deprecated()
    language = concepts.language(asked, dataset.train, dataset.schema.label_language)
    current = [key for key in concepts.lines if key not in deprecated]
    _check_fit(concepts, current, dataset.schema)

    def all_names(key: str) -> list[str]:
        kept = language if asked else ""
        return concepts.values(key, "name", kept) + concepts.values(key, "synonyms", kept)

    texts, synonyms = {}, {key: all_names(key) for key in current}
    for key, replacements in deprecated.items():
        if len(replacements) == 1 and replacements[0] in synonyms:
            synonyms[replacements[0]] += all_names(key)
    for key in current:
        # A name in another language is better than none.
        name, *_ = concepts.values(key, "name", language) or concepts.values(key, "name") or [""]
        texts[key] = LabelText(name, "\n".join(concepts.values(key, "description", language)))
        synonyms[key] = [other for other in dict.fromkeys(synonyms[key]) if other != name]
    all_text = [x for key in current for x in (*texts[key], *synonyms[key]) if x]
    if all_text and _are_numbers(all_text):
        cause = "its names are all numbers, which cannot be matched with a text."
        raise file_error(concepts.path, f"{cause} Is another column meant (`label_text_columns`)?")

    _note_deprecated(concepts, deprecated, dataset)
    dataset = with_vocabulary(dataset, texts)
    schema = replace(
        dataset.schema,
        label_synonyms={key: found for key, found in synonyms.items() if found},
        broader_labels={key: x for key in current if (x := concepts.values(key, "broader"))},
        deprecated_labels=deprecated,
        label_language=language or None,
        vocabulary_notes=concepts.notes,
    )
    train, test = (without_deprecated(rows, schema) for rows in (dataset.train, dataset.test))
    return replace(dataset, train=train, test=test, schema=schema)


def _are_numbers(texts: list[str]) -> bool:
    return all(number(text) is not None for text in texts)


def _check_fit(concepts: Concepts, current: list[str], schema: Schema) -> None:
    """Refuse a vocabulary of other data, and one that spells ids otherwise."""
    labels = set(concepts.labels)
    further = [key for key in current if key not in labels]
    if lacking := [key for key in concepts.labels if key not in concepts.lines]:
        lack = f"lacks {len(lacking):,} of the {len(labels):,} labels, such as {shown(lacking[0])}"
        concepts.notes.append(f"It {lack}.")
    loosely = {_loose(key): key for key in lacking}
    if further and schema.label_names is None:
        # Any longer list of numbers contains all numbered labels, so it may be of other data.
        key = further[0]
        cause = (
            f"which are numbered from {concepts.labels[0]} to {concepts.labels[-1]}. If there are "
            "more, set `label_count`; if the numbers are names, set `label_form` to names."
        )
    elif key := next((each for each in further if _loose(each) in loosely), ""):
        cause = f"but {shown(loosely[_loose(key)])} is. Spell them alike."
    elif key := next((each for each in further if re.search(r"\||> <", each)), ""):
        cause = "but a list of labels. Is this a file of rows?"
    elif further and 2 * len(lacking) >= len(labels):
        key, cause = further[0], f"and the vocabulary {lack}. Does it belong to other data?"
    else:
        return
    fault = f"the id {shown(key)} is not one of the data's labels"
    raise file_error(concepts.path, f"{fault}, {cause}", concepts.lines[key])


def _loose(key: str) -> str:
    """Strip from an id what people and spreadsheets change: case, leading zeros, a URI's scheme."""
    return re.sub(r"^0+|^<?https?:|>$", "", key.casefold())


def _note_deprecated(concepts: Concepts, deprecated: dict[str, list[str]], data: Dataset) -> None:
    if deprecated:
        counts = data.train.label_counts + data.test.label_counts
        used = [x for x, n in zip(concepts.labels, counts, strict=True) if n and x in deprecated]
        concepts.notes.append(f"{len(deprecated):,} deprecated ids are never suggested.")
        if used:
            concepts.notes.append(
                f"Rows have {len(used):,} deprecated labels, such as {shown(used[0])}. Each "
                "counts as its replacement if it has exactly one, and is otherwise dropped."
            )


def with_vocabulary(dataset: Dataset, texts: Mapping[str, LabelText]) -> Dataset:
    """Give the labels these texts, and add a label for each id that the data does not have."""
    keys = label_keys(dataset.schema, dataset.train.Y.shape[1])
    if further := texts.keys() - keys:
        dataset = _with_labels(dataset, keys, further)
        keys = label_keys(dataset.schema, 0)
    found = [texts.get(key, LabelText()) for key in keys]
    names, descriptions = [x.name for x in found], [x.description for x in found]
    more = descriptions if any(descriptions) else None
    return replace(
        dataset, schema=replace(dataset.schema, label_texts=names, label_descriptions=more)
    )


def _with_labels(dataset: Dataset, keys: list[str], further: set[str]) -> Dataset:
    # The labels that only test rows have are sorted in among the unused ones. Ties go to the lower
    # column, so if they came first, a ranker that knows neither kind would rank them first.
    trained = int(dataset.train.Y.indices.max(initial=-1)) + 1
    fixed = max(trained, dataset.schema.options.get("label_count", 0))  # A file's own columns.
    names = [*keys[:fixed], *sorted([*keys[fixed:], *further])]
    place = {name: at for at, name in enumerate(names)}
    moved = np.array([place[key] for key in keys], np.int32)

    def widened(rows: Rows) -> Rows:
        parts = rows.Y.data, moved[rows.Y.indices], rows.Y.indptr
        return replace(rows, Y=as_labels(sparse.csr_array(parts, (len(rows), len(names)))))

    schema = replace(dataset.schema, label_names=names)
    return replace(dataset, train=widened(dataset.train), test=widened(dataset.test), schema=schema)
