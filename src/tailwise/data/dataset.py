"""The types of a data set, and the file in which the workflow stores one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.strings import Strings, take
from tailwise.errors import TailwiseError
from tailwise.utils.files import PathLike
from tailwise.utils.sparse import checked
from tailwise.utils.store import Store, write_store

_ROW_STRINGS = ("ids", "texts", "groups")
_LABEL_STRINGS = ("label_texts", "label_descriptions")


@dataclass(frozen=True)
class Schema:
    """What the columns mean. A model keeps it, to read later files as it read its training file."""

    #: The id that the files gave their first feature and their first label.
    feature_base: int = 0
    label_base: int = 0
    #: Each label's id as the files write it, or None if the labels are only numbered.
    label_names: list[str] | None = None
    #: The names of the feature columns; for raw text, the words of the training rows.
    feature_names: list[str] | None = None
    #: Whether the features are word counts made from raw text.
    text: bool = False
    #: The reader options that were given or decided.
    options: dict[str, Any] = field(default_factory=dict)
    #: Each label's name in words, and its description. Either is empty where a label has none.
    label_texts: list[str] | None = None
    label_descriptions: list[str] | None = None
    #: The version of the tokenisation in `tailwise.data.words`. Files of version 1 do not store it.
    word_rule: int = 1
    #: The columns of the training table that were not used.
    left_out: list[str] = field(default_factory=list)
    #: A benchmark's own share of labels in the tail. Without one, the tail is cut at a count.
    tail_fraction: float | None = None
    #: By a label's id: its other names, and the ids of its broader terms.
    label_synonyms: dict[str, list[str]] = field(default_factory=dict)
    broader_labels: dict[str, list[str]] = field(default_factory=dict)
    #: The ids that the vocabulary has deprecated, each with those that replace it.
    deprecated_labels: dict[str, list[str]] = field(default_factory=dict)
    #: The language of the names, if it is known, and notes on how the vocabulary was read.
    label_language: str | None = None
    vocabulary_notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Rows:
    """Some rows' features `X`, of shape (n_rows, n_features), and labels `Y`, (n_rows, n_labels).

    Both are CSR matrices in the form that `as_features` and `as_labels` return.
    """

    X: sparse.csr_array
    Y: sparse.csr_array
    #: Each row's id and raw text, if its file has them.
    ids: Sequence[str] | None = None
    texts: Sequence[str] | None = None
    #: Each row's group, if rows of one group must be held out together. An empty one is no group.
    groups: Sequence[str] | None = None
    #: Each row's date as `datetime64`, if the latest rows are to be held out.
    dates: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.X.shape[0] != self.Y.shape[0]:
            raise TailwiseError(
                f"The features have {self.X.shape[0]} rows but the labels have {self.Y.shape[0]}."
            )
        for name in (*_ROW_STRINGS, "dates"):
            if (values := getattr(self, name)) is not None and len(values) != len(self):
                raise TailwiseError(f"There are {len(self)} rows but {len(values)} {name}.")

    @classmethod
    def standing_for(cls, counts: np.ndarray) -> Rows:
        """Make a placeholder for a model's training rows: one row with every label they had."""
        return cls(sparse.csr_array((1, 0)), as_labels(counts[None] > 0))

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def take(self, rows: np.ndarray) -> Rows:
        """Select rows by their numbers or by a boolean mask."""
        strings = {name: take(getattr(self, name), rows) for name in _ROW_STRINGS}
        dates = None if self.dates is None else self.dates[rows]
        return Rows(self.X[rows], self.Y[rows], **strings, dates=dates)

    def with_empty_rows(self, places: Sequence[int]) -> Rows:
        """Insert empty rows, so that they are at the ascending positions `places` of the result."""
        if not places:
            return self
        before = np.subtract(places, range(len(places)))
        X, Y = (
            sparse.csr_array(
                (x.data, x.indices, np.insert(x.indptr, before, x.indptr[before])),
                (len(self) + len(places), x.shape[1]),
            )
            for x in (self.X, self.Y)
        )
        ids, texts = (
            x and Strings.of(np.insert(np.array(list(x), object), before, ""))
            for x in (self.ids, self.texts)
        )
        return Rows(X, Y, ids, texts)

    @property
    def label_counts(self) -> np.ndarray:
        """The number of positive rows of each label."""
        return np.bincount(self.Y.indices, minlength=self.Y.shape[1])


@dataclass(frozen=True)
class Dataset:
    """Training and test rows over the same columns, with the features as they were read."""

    train: Rows
    test: Rows
    schema: Schema = field(default_factory=Schema)
    synthetic: bool = False
    #: The pairs of a test row and a label that the benchmark leaves out of evaluation.
    filtered: sparse.csr_array | None = None
    #: The positions of the test file's empty or unselected rows. Predictions may include them.
    skipped_test_rows: list[int] = field(default_factory=list)

    def save(self, path: PathLike) -> None:
        """Write the data set to one file, which `load` can memory-map."""
        schema = asdict(self.schema)
        strings = {name: schema.pop(name) for name in _LABEL_STRINGS}
        meta = {"schema": schema, "synthetic": self.synthetic, "skipped": self.skipped_test_rows}
        with write_store(path, "dataset", meta) as store:
            for part, rows in (("train", self.train), ("test", self.test)):
                store.add(part, {"X": rows.X, "Y": rows.Y, "dates": rows.dates})
                strings |= {f"{part}_{name}": getattr(rows, name) for name in _ROW_STRINGS}
            for name, each in strings.items():
                if each is not None:
                    store.add(name, vars(Strings.of(each)))
            if self.filtered is not None:
                store.add("filtered", {"filtered": self.filtered})

    @classmethod
    def load(cls, path: PathLike) -> Dataset:
        """Memory-map a prepared data set. Its arrays are read-only."""
        store = Store(path, "dataset")

        def strings(name: str) -> Strings | None:
            return Strings(**store.read(name, mapped=True)) if name in store.groups else None

        def rows(part: str) -> Rows:
            of_rows = {name: strings(f"{part}_{name}") for name in _ROW_STRINGS}
            fields: dict[str, Any] = store.read(part, mapped=True) | of_rows
            return Rows(**fields)

        with store.reporting_damage():
            texts = {name: list(each) for name in _LABEL_STRINGS if (each := strings(name))}
            schema = Schema(**store.meta["schema"] | texts)
            filtered = store.read("filtered")["filtered"] if "filtered" in store.groups else None
            synthetic, skipped = store.meta["synthetic"], store.meta.get("skipped", [])
            return cls(rows("train"), rows("test"), schema, synthetic, filtered, skipped)


def default_weighting(*, text: bool) -> str:
    return "tfidf" if text else "unit"


def as_features(X: Any) -> sparse.csr_array:
    """Convert any matrix to finite float32 CSR with sorted int32 indices. `X` is not modified."""
    with np.errstate(over="ignore"):
        matrix = _canonical(X, "features")
    bad = np.flatnonzero(~np.isfinite(matrix.data))
    if bad.size:
        raise TailwiseError(
            f"The features hold NaN, infinity or a value too large for float32 "
            f"at {_place(matrix, bad[0])}."
        )
    return matrix


def as_labels(Y: Any) -> sparse.csr_array:
    """Convert a rows × labels matrix of 0 and 1 to float32 CSR that stores only the ones."""
    matrix = _canonical(Y, "labels")
    bad = np.flatnonzero(matrix.data != 1)
    if bad.size:
        raise TailwiseError(
            f"The labels must be 0 or 1, but {_place(matrix, bad[0])} is {matrix.data[bad[0]]:g}."
        )
    return matrix


def _canonical(values: Any, what: str) -> sparse.csr_array:
    if not sparse.issparse(values):
        try:
            values = np.asarray(values, dtype=np.float32)
        except ValueError:
            raise TailwiseError(f"The {what} must be a matrix of numbers.") from None
    if values.ndim != 2:
        raise TailwiseError(f"The {what} must be a matrix, not {values.ndim}-dimensional.")
    matrix = sparse.csr_array(checked(values, what), dtype=np.float32)
    if sparse.issparse(values) and values.format not in ("csr", "csc"):
        checked(matrix, what)
    if max(matrix.nnz, *matrix.shape) > np.iinfo(np.int32).max:
        raise TailwiseError(f"The {what} have over 2,147,483,647 rows, columns or entries.")
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    matrix.data = np.ascontiguousarray(matrix.data)
    matrix.indices = np.ascontiguousarray(matrix.indices, dtype=np.int32)
    matrix.indptr = np.ascontiguousarray(matrix.indptr, dtype=np.int32)
    return matrix


def _place(matrix: sparse.csr_array, entry: int) -> str:
    row = np.searchsorted(matrix.indptr, entry, side="right") - 1
    return f"row {row}, column {matrix.indices[entry]}"
