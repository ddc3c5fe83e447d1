"""The text of a list of labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat, zip_longest
from typing import Any

import numpy as np

from tailwise.data.dataset import Schema
from tailwise.data.interpret.align import label_keys
from tailwise.data.interpret.cells import label_key
from tailwise.errors import TailwiseError


@dataclass(frozen=True)
class LabelTexts:
    """Each label's name, and its synonyms and description as one text. Either may be empty."""

    names: Sequence[str]
    descriptions: Sequence[str]

    @classmethod
    def of(cls, schema: Schema) -> LabelTexts:
        names = schema.label_texts or []
        descriptions = schema.label_descriptions or [""] * len(names)
        if synonyms := schema.label_synonyms:
            both = zip(label_keys(schema, len(names)), descriptions, strict=False)
            descriptions = ["; ".join(filter(None, [*synonyms.get(x, ()), y])) for x, y in both]
        return cls(names, descriptions)

    def __len__(self) -> int:
        return len(self.names)

    def take(self, labels: np.ndarray) -> LabelTexts:
        ids = labels.tolist()
        return LabelTexts([self.names[at] for at in ids], [self.descriptions[at] for at in ids])

    def first(self, n_labels: int) -> LabelTexts:
        return LabelTexts(self.names[:n_labels], self.descriptions[:n_labels])

    @property
    def sentences(self) -> list[str]:
        """Each label's text as one string, in the form `name: description`."""
        parts = zip(self.names, self.descriptions, strict=True)
        return [": ".join(filter(None, each)) for each in parts]

    @property
    def given(self) -> np.ndarray:
        """Whether each label has any text."""
        return np.fromiter(map(any, zip_longest(self.names, self.descriptions)), bool)

    def cover(self, n_labels: int) -> bool:
        """Whether there are a name and a description, empty or not, for each of `n_labels`."""
        texts = chain(self.names, self.descriptions)
        is_whole = len(self.names) == len(self.descriptions) == n_labels
        return is_whole and all(map(isinstance, texts, repeat(str)))


def with_new_labels(schema: Schema, added: Mapping[Any, str | tuple[str, str]]) -> Schema:
    """Return the schema with these labels appended. Each has a name, or a name and description."""
    if not isinstance(added, Mapping):
        raise TailwiseError("New labels must be given as a dict from each id to its text.")
    old = LabelTexts.of(replace(schema, label_synonyms={}))
    ids = label_keys(schema, len(old))
    taken = set(map(label_key, [*ids, *schema.deprecated_labels]))
    texts = dict(zip(ids, zip(old.names, old.descriptions, strict=True), strict=True))
    for given, text in added.items():
        key, parts = str(given).strip(), (text, "") if isinstance(text, str) else text
        if not key or label_key(key) in taken:
            raise TailwiseError(f"The label id {given!r} is {'taken' if key else 'empty'}.")
        taken.add(label_key(key))
        is_pair = isinstance(parts, tuple | list) and len(parts) == 2
        if not (is_pair and all(isinstance(x, str) for x in parts) and "".join(parts).strip()):
            raise TailwiseError(
                f"The label {given!r} needs a name, or a name and a description, not {text!r}."
            )
        texts[key] = parts[0].strip(), parts[1].strip()
    names, descriptions = map(list, zip(*texts.values(), strict=True))
    return replace(
        schema, label_names=list(texts), label_texts=names, label_descriptions=descriptions
    )
