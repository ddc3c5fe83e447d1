"""The labels that a call asks for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tailwise.errors import TailwiseError, unknown_name
from tailwise.methods._once import Once
from tailwise.methods.contract import Method
from tailwise.ranking.top import distinct
from tailwise.utils.memory import require_memory

#: "all", "tail", "head", "unseen", None for all that the method scores, or a list: of columns, or
#: of strings that spell the labels' ids as the user's files do.
Labels = str | Sequence[int] | Sequence[str] | np.ndarray | None


@dataclass(frozen=True)
class LabelSet:
    #: The user's columns, ascending.
    ids: np.ndarray
    #: The method's ids of those that it scores, ascending.
    known: np.ndarray
    #: What the model's shortcut has worked out for ranking these labels alone.
    prepared: Once = field(default_factory=Once)


def label_set(method: Method, labels: Labels, with_unseen: bool = True) -> LabelSet:
    """The labels asked for. A set with a name is worked out once for a model."""
    if not (labels is None or isinstance(labels, str)):
        return _label_set(method, labels, with_unseen)
    key = "labels", labels, with_unseen, method.tail_fraction, method.tail_at_most
    if key not in (kept := method.kept):
        kept[key] = _label_set(method, labels, with_unseen)
    return kept[key]


def _label_set(method: Method, labels: Labels, with_unseen: bool) -> LabelSet:
    columns, ids = method.columns_, distinct(label_ids(method, labels)).astype(np.int32)
    known = columns.known if with_unseen else columns.seen
    known = known[np.isin(columns.declared(known), ids)]
    ids.flags.writeable = known.flags.writeable = False  # Every call gets these same arrays.
    return LabelSet(ids, known)


def label_ids(method: Method, labels: Labels) -> np.ndarray:
    """The ids of a label set. Refuses labels that the method cannot rank."""
    columns = method.columns_
    if labels is None:
        labels = "tail" if method.tail_only else "all"
    if not isinstance(labels, str):
        ids, last = np.asarray(labels), columns.n_labels - 1
        if ids.ndim == 1 and ids.dtype.kind in "OU" and all(isinstance(x, str) for x in labels):
            ids = columns.with_keys(map(str, labels))
        if ids.ndim != 1 or ids.dtype.kind not in "iu" or np.any((ids < 0) | (ids > last)):
            raise TailwiseError(f"labels must be 'all', 'tail', 'head' or ids from 0 to {last}.")
    elif labels == "all":
        require_memory(24 * columns.n_labels, "A list of all labels", "Ask for the head or tail.")
        ids = np.arange(columns.n_labels, dtype=np.int32)
    elif labels in ("tail", "head"):
        ids = columns.declared(getattr(method.label_split, labels))
    elif labels == "unseen":
        if not (ids := columns.declared(columns.unseen)).size:
            raise TailwiseError("This model knows no label by its text alone.")
    else:
        raise unknown_name("label set", labels, ("all", "tail", "head", "unseen"))
    if method.tail_only and not np.isin(ids, columns.declared(method.scorable())).all():
        raise TailwiseError(
            f"{method.title} learns classifiers for tail labels only, so it cannot rank other "
            "labels. Ask for the tail, or use a method such as br or pooled."
        )
    return ids
