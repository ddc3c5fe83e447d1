"""The text of a list of labels. docs/label-text.md is the guide, and these are its details.

A schema holds a vocabulary in `label_texts`, `label_descriptions`, `label_synonyms`,
`broader_labels`, `deprecated_labels` and `label_language`. Methods and plugins get the synonyms as
a part of the description. No method uses the broader labels, which did not help Pooled on the one
small vocabulary where they were tried. A name may be empty or repeated, but names that are all
numbers are refused. `tailwise fit` and `tailwise run` print how the file was read.

Formats, each also compressed with gzip, bzip2 or xz:

- SKOS: each `skos:Concept` with its `prefLabel` (else `rdfs:label`), `altLabel`, `hiddenLabel`,
  `definition`, `broader` or `narrower`, `owl:deprecated` and `dcterms:isReplacedBy`. SKOS-XL labels
  count too. Rows may refer to a concept by its URI, its `notation` or the end of its URI. Nothing
  that a file points to is fetched, so JSON-LD must hold its own context.
- OBO: each `[Term]` with its `name`, `synonym`, `def`, `is_a`, `is_obsolete` and `replaced_by`. An
  `alt_id` counts as a deprecated id that the term replaces.
- A table without a header: the column that has the rows' labels gives the ids, and the first other
  column gives the names. Spaces may separate a code such as `A17` from its name. Numbers in the
  option `label_text_columns`, as in `id=1,name=3`, say that there is no header.
- A JSON object or a dict: an id may also map to an object with the columns of a table.
- One name on each line, or a JSON array: the names of the labels 0, 1, 2 and so on. Unless the
  first and the last are both in use, set `label_base` to the number of the first line. Names in a
  Parquet file's metadata are not read, so save them in this form.

The columns of a table may have these titles, in any letter case, in the plural, with a prefix as in
`skos:prefLabel`, or with a language as in `label_en`:

- `id`, `uri`, `code`, `key` or `notation`. If there are several or none, the column with most of
  the rows' labels is taken. `<uri>` equals `uri`, and `7.0` equals `7` if all ids are written so.
- `name`, `prefLabel`, `label`, `term` or `title`; else the description or the only other column.
- `description` or `definition`; and `language` or `lang`.
- `synonyms`, `altLabel` or `aliases`, as a list or separated by `|`, `;` or line breaks.
- `broader`, `parent` or `is_a`; and `replaced_by`, which also deprecates the label. Both hold ids.
- `deprecated`, `obsolete` or `retired`, with yes or no; or `status`, in which those three words,
  `inactive` and `withdrawn` deprecate a label.

An id may have a line for each language or synonym, and its first name is then its name. If only one
id has two names and no column gives their languages, that is refused as a likely mistake. The
language `en` includes `en-GB` and text without a language. A label with no name in the chosen
language keeps one in another.

If the vocabulary has ids that the training rows lack, those and the labels that only the test file
has follow the training file's labels, sorted by id as text. A matrix of scores must have that
order, and a deprecated label that rows had keeps its column. Two cases are refused: an id that
differs from a label without text only in letter case, leading zeros or `http` for `https`; and
numbers beyond those of numbered labels, unless `label_count` is set or `label_form` is `names`.

After `update_labels`, a model keeps its calibration and its language, and reads later files in the
new vocabulary. A replacement gets the best score of the labels that were merged into it. A label
that the earlier vocabulary lacked too is kept. A missing label whose name now belongs to another id
is reported, but is merged only if the old id is listed with `replaced_by`. A later fit drops only
the labels that are marked as deprecated, so take any others out of the rows yourself.
"""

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
