"""Map the user's feature and label columns to those that a method sees, and back.

A label has up to three identifiers. Its *key* is the id that the user's files spell out. Its
*column* is its place in the user's label matrix. Its *internal id* is what a method's hooks see,
which differs from the column only if unused columns were left out (see `narrowing`).
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from tailwise.base import checks as check
from tailwise.base.narrowing import (
    SPARE_FEATURES,
    columns_to_keep,
    narrow_csr,
    narrow_features,
    narrow_labels,
)
from tailwise.data.copies import row_hashes, text_hashes
from tailwise.data.dataset import Rows, Schema
from tailwise.data.deprecated import successors
from tailwise.data.split import split_labels
from tailwise.data.weighting import UNIT, WEIGHTINGS, Weighting
from tailwise.data.word_counts import Vocabulary
from tailwise.data.words import RULE
from tailwise.errors import TailwiseError
from tailwise.model_selection.validation import words_of
from tailwise.ranking import NO_LABEL
from tailwise.text.labels import LabelTexts
from tailwise.text.rows import ROW_TEXTS, texts_of
from tailwise.text.stop_words import find_stop_words
from tailwise.utils.csr import Csr
from tailwise.utils.store import Group

#: The fields of `Columns` that are stored as they are, by their keys in a model file.
_STORED_FIELDS = {
    "features": "n_features",
    "labels": "n_labels",
    "kept_features": "features",
    "kept_labels": "labels",
    "label_counts": "counts",
    "vector_target": "vector_target",
    "row_text": "row_text",
    "stop_words": "stop_words",
    "rows": "n_rows",
    "row_hashes": "row_hashes",
    "text_hashes": "text_hashes",
}


class Batch(NamedTuple):
    """Rows to score. For a single row, this is much quicker to make than a SciPy matrix."""

    X: Csr
    texts: Sequence[str] | None = None

    @classmethod
    def of(cls, rows: Rows) -> Batch:
        return cls(Csr.of(rows.X), rows.texts)

    def rows(self, rows: slice) -> Batch:
        """A copy of consecutive rows."""
        return Batch(Csr.of(self.X.rows(rows).to_scipy()), self.texts and self.texts[rows])

    def unit_rows(self) -> Batch:
        return Batch(UNIT.apply_csr(self.X), self.texts)


@dataclass(frozen=True)
class Columns:
    """Everything that a model keeps about its training data, apart from the method's own parts."""

    #: The user's numbers of columns, and the ascending columns that are kept (None if all are).
    n_features: int
    n_labels: int
    features: np.ndarray | None
    labels: np.ndarray | None
    #: The number of training rows of each label that is kept.
    counts: np.ndarray
    weighting: Weighting
    schema: Schema
    #: Whether the labels were given as a vector with one id per row.
    vector_target: bool = False
    #: Where a row's words come from, one of `ROW_TEXTS`; None if the method reads no text.
    row_text: str | None = None
    #: The user's features that are stop words, ascending; None unless the features are words.
    stop_words: np.ndarray | None = None
    #: The number of training rows; their `row_hashes`, and their `text_hashes` if they had raw
    #: text, ascending. Models before format 5 have none of these.
    n_rows: int | None = None
    row_hashes: np.ndarray | None = None
    text_hashes: np.ndarray | None = None
    #: The label text that the method scores with, if an update has changed that of the schema.
    scoring_texts: LabelTexts | None = None

    @classmethod
    def of(cls, train: Rows, weighting: str, schema: Schema) -> Columns:
        features, labels = columns_to_keep(train.X), columns_to_keep(train.Y)
        narrow = Rows(narrow_features(train.X, features), narrow_labels(train.Y, labels))
        split_labels(narrow.label_counts)  # Refuses rows without any label.
        words = words_of(train, schema)
        return cls(
            n_features=train.X.shape[1],
            n_labels=train.Y.shape[1],
            features=features,
            labels=labels,
            counts=narrow.label_counts,
            weighting=Weighting.fit(weighting, narrow.X),
            schema=schema,
            stop_words=find_stop_words(train.X, narrow.Y, words) if words else None,
            n_rows=len(train),
            row_hashes=np.sort(row_hashes(train.X)),
            text_hashes=np.sort(text_hashes(train.texts)) if train.texts else None,
        )

    @property
    def width(self) -> int:
        """The number of features that the method sees."""
        return self.n_features if self.features is None else len(self.features) + SPARE_FEATURES

    def for_training(self, train: Rows) -> Rows:
        """The rows with their features narrowed and weighted, and their labels narrowed."""
        X = self.weighting.apply(narrow_features(train.X, self.features))
        texts = self._texts_of(Batch.of(train))
        return replace(train, X=X, Y=narrow_labels(train.Y, self.labels), texts=texts)

    def for_scoring(self, batch: Batch) -> Batch:
        """The rows with their features narrowed and weighted."""
        X = batch.X
        if X.n_columns != self.n_features:
            raise TailwiseError(
                f"The rows have {X.n_columns} features, but the model has {self.n_features}."
            )
        if self.features is not None:
            X = narrow_csr(X, self.features)
        return Batch(self.weighting.apply_csr(X), self._texts_of(batch))

    def _texts_of(self, batch: Batch) -> Sequence[str] | None:
        X, texts = batch
        return texts_of(X, texts, self.row_text, self.schema) if self.row_text else texts

    def batch_of(self, texts: Sequence[str]) -> Batch:
        """Convert texts to rows, exactly as reading a file of these texts would."""
        return Batch(self.vocabulary.counts(texts), texts)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.schema, self.n_features)

    @cached_property
    def stop_set(self) -> frozenset[int]:
        return frozenset(() if self.stop_words is None else self.stop_words.tolist())

    def key(self, label: int) -> str:
        """Return the id by which the user's files refer to a label column."""
        names = self.schema.label_names
        return names[label] if names else str(label + self.schema.label_base)

    def with_keys(self, keys: Iterable[str]) -> np.ndarray:
        """Return the columns of the labels with these ids in the user's files."""
        try:
            return np.array([self._label_of_key[key] for key in keys], np.int32)
        except KeyError as error:
            raise TailwiseError(f"This model has no label with the id {error}.") from None

    @cached_property
    def _label_of_key(self) -> dict[str, int]:
        return {self.key(label): label for label in range(self.n_labels)}

    def declared(self, labels: np.ndarray) -> np.ndarray:
        """Convert internal label ids to the user's columns."""
        if self.labels is None:
            return labels
        return (self._kept_first if self.row_text else self.labels)[labels]

    @property
    def kept_labels(self) -> np.ndarray:
        return np.arange(len(self.counts)) if self.labels is None else self.labels

    @cached_property
    def _kept_first(self) -> np.ndarray:
        """The user's column of each internal id. Labels without a training row come last."""
        kept = self.kept_labels
        return np.concatenate([kept, np.delete(np.arange(self.n_labels), kept)])

    @cached_property
    def texts(self) -> LabelTexts:
        """The text of every label, by internal id."""
        texts = self.scoring_texts or LabelTexts.of(self.schema)
        return texts if self.labels is None else texts.take(self._kept_first)

    @cached_property
    def seen(self) -> np.ndarray:
        """The internal ids of the labels with a training row."""
        return np.flatnonzero(self.counts)

    @cached_property
    def unseen(self) -> np.ndarray:
        """The internal ids of the labels that the method knows only by their text."""
        if not self.row_text:
            return self.seen[:0]
        unseen = self.texts.given
        unseen[self.seen] = False
        return np.flatnonzero(unseen)

    @cached_property
    def known(self) -> np.ndarray:
        """The internal ids of the seen and the unseen labels, ascending."""
        return np.sort(np.concatenate([self.seen, self.unseen]), kind="stable")

    @cached_property
    def successors(self) -> np.ndarray | None:
        """For each label column, the column that it counts as after an update, or -1 if retired.

        This is None unless an update has merged or retired a label that the method scores.
        """
        if not (deprecated := self.schema.deprecated_labels):
            return None
        if deprecated.keys().isdisjoint(map(self.key, self.declared(self.known).tolist())):
            return None
        return successors(self.schema, self.n_labels)

    def current(self, labels: np.ndarray, unless: np.ndarray | None = None) -> np.ndarray:
        """Convert internal ids to the user's columns, following any merges and retirements.

        A column that one of the labels `unless` also leads to is left out.
        """
        if self.successors is None:
            return self.declared(labels)
        shared = () if unless is None else self.current(unless)
        return np.setdiff1d(self.successors[self.declared(labels)], [NO_LABEL, *shared])

    def group(self) -> Group:
        """Return the arrays and values that a model file stores."""
        return {key: getattr(self, name) for key, name in _STORED_FIELDS.items()} | {
            "scoring_texts": self.scoring_texts and asdict(self.scoring_texts),
            "weighting": self.weighting.kind,
            "idf": self.weighting.idf,
            "schema": asdict(self.schema),
        }

    @classmethod
    def from_group(cls, group: Group) -> Columns:
        """Return the columns of a stored model. Raise ValueError if they are inconsistent."""
        counts = check.ids(group, "label_counts", None, below=2**31)
        for key, length in (("features", None), ("labels", len(counts))):
            width, kept = group[key], f"kept_{key}"
            check.require(type(width) is int and 0 <= width < 2**31, f"{key} is not a count")
            if group[kept] is not None:
                check.ids(group, kept, length, below=width, ascending=True)
            else:
                check.require(length in (None, width), "label_counts does not fit the labels")
        check.require(counts.dtype == np.int64 and counts.any(), "label_counts holds no counts")
        check.require(group["weighting"] in WEIGHTINGS, "its weighting is unknown")
        if group["rows"]:
            check.whole(group, "rows")
        columns = cls(
            **{name: group[key] for key, name in _STORED_FIELDS.items()},
            weighting=Weighting(group["weighting"], group["idf"]),
            schema=_checked_schema(Schema(**group["schema"])),
            scoring_texts=group["scoring_texts"] and LabelTexts(**group["scoring_texts"]),
        )
        for key in ("row_hashes", "text_hashes"):
            if group[key] is not None:
                check.values(group, key, check.whole(group, "rows"), dtype=np.uint64)
        if columns.stop_words is not None:
            check.ids(group, "stop_words", None, below=len(columns.schema.feature_names or ()))
        check.require(columns.n_features or not columns.schema.feature_names, "it lacks features")
        if columns.row_text is not None:
            check.require(columns.row_text in ROW_TEXTS, "the source of its words is unknown")
            texts = LabelTexts.of(columns.schema), columns.scoring_texts
            whole = (each is None or each.cover(columns.n_labels) for each in texts)
            check.require(all(whole), "label text is missing")
        if "tfidf" in group["weighting"] or group["idf"] is not None:
            check.values(group, "idf", columns.width, dtype=np.float64)
        return columns


def _checked_schema(schema: Schema) -> Schema:
    names = schema.label_names, schema.feature_names, schema.label_texts, schema.label_descriptions
    lists = chain(dict(schema.label_synonyms).values(), dict(schema.deprecated_labels).values())
    check.require(
        all(isinstance(base, int) for base in (schema.feature_base, schema.label_base))
        and schema.word_rule in range(1, RULE + 1)
        and all(each is None or isinstance(each, list) for each in names)
        and all(map(isinstance, chain(names[0] or (), names[1] or ()), repeat(str)))
        and all(isinstance(each, dict) for each in (schema.options, schema.deprecated_labels))
        and all(isinstance(x, str) for each in lists for x in each)
        and (schema.tail_fraction is None or 0 < schema.tail_fraction <= 1),
        "its schema is invalid",
    )
    return schema
