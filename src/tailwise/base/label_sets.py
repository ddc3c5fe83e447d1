"""Resolve the `labels` argument of a call to the labels that are scored and ranked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tailwise.base.merges import Merges
from tailwise.base.method import Method
from tailwise.errors import TailwiseError, unknown_name
from tailwise.ranking import NO_LABEL, distinct
from tailwise.utils.csr import read_only
from tailwise.utils.memory import require_memory

#: "all", "tail", "head", "unseen", a list of columns, or a list of the ids in the user's files as
#: strings. None stands for every label that the method scores.
Labels = str | Sequence[int] | Sequence[str] | np.ndarray | None


@dataclass(frozen=True)
class LabelSet:
    #: The user's columns, ascending.
    ids: np.ndarray
    #: The internal ids of those that the method scores, ascending.
    known: np.ndarray
    #: For each internal id, the user's column if it is among `known`, and otherwise -1.
    id_of: np.ndarray
    #: Set if an update has merged labels into any of the `ids`.
    merges: Merges | None = None

    @property
    def scored_ids(self) -> np.ndarray:
        """The columns that are scored: the `ids`, and the labels that were merged into them."""
        return self.merges.scored_ids if self.merges else self.ids


def label_set(method: Method, labels: Labels, with_unseen: bool = True) -> LabelSet:
    """Resolve `labels`. A named set, such as "tail", is cached on the model."""
    make = partial(_label_set, method, labels, with_unseen)
    is_named = labels is None or isinstance(labels, str)
    return method.cached(("labels", labels, with_unseen), make) if is_named else make()


def _label_set(method: Method, labels: Labels, with_unseen: bool) -> LabelSet:
    columns, ids = method.columns_, distinct(label_ids(method, labels))
    known = columns.known if with_unseen else columns.seen
    own, successors = columns.declared(known), columns.successors
    known = known[np.isin(own if successors is None else successors[own], ids)]
    id_of = np.full(columns.n_labels if method.reads_text else len(method.counts), NO_LABEL)
    id_of[known] = columns.declared(known)
    merges = None if successors is None else Merges.of(ids, id_of[known], successors)
    ids, known, id_of = (read_only(each, np.int32) for each in (ids, known, id_of))
    return LabelSet(ids, known, id_of, merges)


def label_ids(method: Method, labels: Labels) -> np.ndarray:
    """Return the columns that `labels` stands for. Refuse labels that the method cannot rank."""
    columns = method.columns_
    if labels is None and method.tail_only:
        scored = method.scorable()
        return columns.current(scored, unless=np.setdiff1d(columns.seen, scored))
    if labels is None:
        labels = "all"
    if not isinstance(labels, str):
        ids, last = np.asarray(labels), columns.n_labels - 1
        if ids.ndim == 1 and ids.dtype.kind in "OU" and all(isinstance(x, str) for x in labels):
            ids = columns.with_keys(map(str, labels))
        if ids.ndim != 1 or ids.dtype.kind not in "iu" or np.any((ids < 0) | (ids > last)):
            raise TailwiseError(f"labels must be 'all', 'tail', 'head' or ids from 0 to {last}.")
    elif labels == "all":
        require_memory(24 * columns.n_labels, "A list of all labels", "Ask for the head or tail.")
        ids = np.arange(columns.n_labels, dtype=np.int32)
        ids = ids if columns.successors is None else ids[columns.successors == ids]
    elif labels == "tail":
        ids = method.tail_labels_
    elif labels == "head":
        ids = columns.current(method.label_split.head)
    elif labels == "unseen":
        if not (ids := columns.current(columns.unseen, unless=columns.seen)).size:
            raise TailwiseError("This model knows no label by its text alone.")
    else:
        raise unknown_name("label set", labels, ("all", "tail", "head", "unseen"))
    if method.tail_only and not np.isin(ids, columns.current(method.scorable())).all():
        raise TailwiseError(
            f"{method.title} learns classifiers for tail labels only, so it cannot rank other "
            "labels. Ask for the tail, or use a method such as br or pooled."
        )
    return ids
