"""What a new release of a vocabulary changes in a schema. No label changes its column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tailwise.data.dataset import Dataset, Rows, Schema
from tailwise.data.deprecated import followed
from tailwise.data.formats.options import check_options
from tailwise.data.formats.source import shown
from tailwise.data.interpret.align import label_keys
from tailwise.data.label_text import with_concepts
from tailwise.data.vocabularies.reading import read_vocabulary
from tailwise.errors import file_error

#: The kinds of change, in the order in which they are listed.
CHANGES = "added", "renamed", "merged", "retired", "restored"
#: The options that the model keeps for the next release. Others would also affect its data files.
_LASTING_OPTIONS = "language", "label_text_columns"


class LabelChange(NamedTuple):
    #: One of `CHANGES`.
    change: str
    #: The label's id, its name until now, and its number of training rows.
    label: str
    name: str
    rows: int
    #: Its new name, the id that it was merged into, or why it was retired.
    detail: str = ""


def updated_schema(
    schema: Schema, counts: np.ndarray, vocabulary: Any, options: Mapping[str, Any]
) -> tuple[Schema, list[LabelChange]]:
    """Apply a new release of the vocabulary, and return the new schema with a list of changes.

    `counts` is each label's number of training rows. New labels get the next columns.
    """
    keys = label_keys(schema, len(counts))
    names = _by_id(schema, schema.label_texts, keys)
    rows = Rows.standing_for(counts)
    dataset = Dataset(rows, rows, replace(schema, options=schema.options | check_options(options)))
    concepts = read_vocabulary(vocabulary, dataset)
    # A label is retired for being absent only if the earlier vocabulary had it.
    listed = [key for key in keys if names.get(key)] or keys
    listed = [key for key in listed if key not in schema.deprecated_labels]
    absent = [key for key in listed if key not in concepts.lines]
    if 2 * len(absent) > len(listed):
        raise file_error(
            concepts.path,
            f"it lacks {len(absent):,} of the model's {len(listed):,} labels, such as "
            f"{shown(absent[0])}, and they would be retired. Give the whole vocabulary.",
        )
    named = replace(dataset, schema=replace(dataset.schema, label_names=keys))
    read = with_concepts(named, concepts).schema
    earlier = {key: x for key, x in schema.deprecated_labels.items() if key not in concepts.lines}
    deprecated = followed(earlier | {key: [] for key in absent} | read.deprecated_labels)
    ids = list(dict.fromkeys([*keys, *label_keys(read, 0)]))
    new_names = _by_id(read, read.label_texts, keys)
    descriptions = _by_id(read, read.label_descriptions, keys)
    updated = replace(
        read,
        options=schema.options | {x: options[x] for x in _LASTING_OPTIONS if options.get(x)},
        label_names=ids if len(ids) > len(keys) else schema.label_names,
        label_texts=[new_names[key] or names.get(key, "") for key in ids],
        label_descriptions=[descriptions[key] for key in ids] if descriptions else None,
        deprecated_labels=deprecated,
    )
    found = _changes(schema, updated, dict(zip(keys, counts.tolist(), strict=True)), set(absent))
    return updated, sorted(found, key=lambda each: (CHANGES.index(each.change), -each.rows))


def _by_id(schema: Schema, values: list[str] | None, keys: list[str]) -> dict[str, str]:
    return dict(zip(schema.label_names or keys, values or (), strict=False))


def _changes(
    old: Schema, new: Schema, counts: Mapping[str, int], absent: set[str]
) -> Iterator[LabelChange]:
    was, now = (_by_id(each, each.label_texts, list(counts)) for each in (old, new))
    named = defaultdict(list)
    for key in (key for key in now if now[key] and key not in new.deprecated_labels):
        named[now[key]].append(key)
    for key, name in now.items():
        label = key, was.get(key) or name, counts.get(key, 0)
        before, after = old.deprecated_labels.get(key), new.deprecated_labels.get(key)
        if key not in counts:
            yield LabelChange("added", *label)
        elif after is None and before is not None:
            yield LabelChange("restored", *label)
        elif after is None and was.get(key, "") != name:
            yield LabelChange("renamed", key, was.get(key, ""), counts[key], name)
        elif after is None or after == before:
            continue
        elif len(after) == 1 and after[0] in now and after[0] not in new.deprecated_labels:
            yield LabelChange("merged", *label, after[0])
        else:
            why = "not in the vocabulary" if key in absent else "deprecated"
            why += f" in favour of {' and '.join(after)}" if after else ""
            why += f", but {named[name][0]} has its name" if named[name] and not after else ""
            yield LabelChange("retired", *label, why)
