"""Explain a row's suggestions by listing the strongest reasons for each."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple

import numpy as np

from tailwise.base.columns import Batch
from tailwise.base.label_sets import label_set
from tailwise.base.method import Method
from tailwise.base.reasons import BIAS, NEIGHBOUR, WORD, Pairs, Terms
from tailwise.base.scoring import own_scores
from tailwise.base.suggestions import Request, check_request, suggest
from tailwise.errors import TailwiseError
from tailwise.text.encoder import remembering
from tailwise.utils.blocks import one_blas_thread, slices

#: Rows are explained in batches with about this many terms of one kind.
_TERMS_AT_ONCE = 1 << 21


class Reason(NamedTuple):
    """One term behind a suggestion, such as a word and what it adds to the score."""

    #: word, neighbour, name, encoder, bias or rest.
    kind: str
    what: str
    value: float


class Explanation(NamedTuple):
    """A suggestion and what led to it."""

    label: str
    score: float
    name: str | None
    #: The sum of the reasons, which is the uncalibrated score or its logit. It is None if the
    #: method's reasons do not sum to its score.
    total: float | None
    reasons: list[Reason]

    def __str__(self) -> str:
        note = "evidence that does not sum to the score"
        note = note if self.total is None else f"parts that add up to {self.total:.2f}"
        label = f"{self.label} ({self.name})" if self.name else self.label
        lines = (f"  {value:+.2f} {kind} {what}".rstrip() for kind, what, value in self.reasons)
        return "\n".join([f"{label} {self.score:.2f}, with {note}:", *lines])


def can_explain(kind: type[Method]) -> bool:
    return kind.reasons is not Method.reasons


def check_explains(method: Method, most: int) -> None:
    if not isinstance(most, Integral) or most < 1:
        raise TailwiseError(f"The number of reasons must be a whole number from 1, not {most!r}.")
    if not can_explain(type(method)):
        raise TailwiseError(
            f"{method.title} cannot explain its predictions, because its score is not a sum over "
            "words, neighbours or names. Methods such as br, centroid, knn and pooled can."
        )


def explain(
    method: Method, batch: Batch, request: Request, most: int
) -> Iterator[list[Explanation]]:
    """Yield each row's suggestions, with up to `most` reasons of each kind."""
    check_explains(method, most)
    check_request(method, request)
    n_rows = batch.X.n_rows
    terms_per_pair = len(batch.X.data) // max(1, n_rows) + (1000 if method.names_rows else 1)
    for rows in slices(n_rows, max(1, _TERMS_AT_ONCE // (request.k * terms_per_pair))):
        with remembering(afresh=True):
            found = _explained(method, batch.rows(rows), request, most)
        yield from found


def _explained(
    method: Method, batch: Batch, request: Request, most: int
) -> list[list[Explanation]]:
    suggested, columns = list(suggest(method, batch, request)), method.columns_
    rows = np.repeat(np.arange(len(suggested)), list(map(len, suggested)))
    if not rows.size:
        return [[] for _ in suggested]
    labels = columns.with_keys(x.label for found in suggested for x in found)
    pairs = Pairs(rows, _internal_ids(method.with_best_params(), batch, rows, labels))
    with one_blas_thread():
        by_kind = method.with_best_params().reasons(columns.for_scoring(batch), pairs)
    reasons = _reasons(method, by_kind, len(rows), most)
    return [[Explanation(*each, *next(reasons)) for each in found] for found in suggested]


def _internal_ids(method: Method, batch: Batch, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each suggested label's internal id. For a merged label, that of its best source."""
    columns, scored = method.columns_, labels.copy()
    if merges := label_set(method, None).merges:
        for label in np.intersect1d(labels, merges.targets):
            wanted = label_set(method, [label])
            best = own_scores(method, batch, wanted, wanted.scored_ids).argmax(axis=1)
            scored[labels == label] = wanted.scored_ids[best[rows[labels == label]]]
    own_id = np.zeros(columns.n_labels, np.int64)
    own_id[columns.declared(columns.known)] = columns.known
    return np.asarray(own_id[scored])


def _reasons(
    method: Method, by_kind: list[Terms], n_pairs: int, most: int
) -> Iterator[tuple[float | None, list[Reason]]]:
    """Yield each pair's total and its `most` largest terms of each kind.

    If the terms sum to the score, they are sorted across kinds with the bias last, and the
    remaining terms follow as one reason of the kind "rest".
    """
    shown: list[Terms] = []
    n_others, others = np.zeros(n_pairs, int), np.zeros(n_pairs)
    for kind, pairs, sources, values in by_kind:
        order = np.lexsort((-np.abs(values), pairs))
        order = order[values[order] != 0]
        starts = np.searchsorted(pairs[order], np.arange(n_pairs))
        ranks = np.arange(len(order)) - starts[pairs[order]]
        top, rest = order[ranks < most], order[ranks >= most]
        shown.append(Terms(kind, pairs[top], sources[top], values[top].astype(np.float64)))
        n_others += np.bincount(pairs[rest], minlength=n_pairs)
        others += np.bincount(pairs[rest], values[rest], n_pairs)
    listed = [
        Reason(each.kind, what, value)
        for each in shown
        for what, value in zip(_source_names(method, each), each.values.tolist(), strict=True)
    ]
    pairs = np.concatenate([each.pairs for each in shown])
    sizes = np.concatenate([np.abs(each.values) * (each.kind != BIAS) for each in shown])
    order = np.lexsort((-sizes * method.reasons_add_up, pairs))
    listed = [listed[at] for at in order.tolist()]
    spans = pairwise(np.searchsorted(pairs[order], np.arange(n_pairs + 1)).tolist())
    for (start, end), count, value in zip(spans, n_others.tolist(), others.tolist(), strict=True):
        reasons = listed[start:end]
        if count and method.reasons_add_up:
            reasons.append(Reason("rest", f"{count:,} more", value))
        yield float(sum(x.value for x in reasons)) if method.reasons_add_up else None, reasons


def _source_names(method: Method, terms: Terms) -> list[str]:
    """Return the words, feature ids or row ids by which the user knows the terms' sources."""
    sources, kept, schema = terms.sources.tolist(), method.columns_.features, method.schema_
    if terms.kind == NEIGHBOUR:
        ids = vars(method).get("row_ids_") or ()
        return [(row < len(ids) and ids[row]) or f"row {row}" for row in sources]
    if terms.kind != WORD:
        return list(map(str, sources))
    names = schema.feature_names or ()
    has_names = len(names) == method.columns_.n_features  # Not if features were selected or added.

    def word(source: int) -> str:
        if kept is not None and source >= len(kept):
            return "(not in training)"
        feature = source if kept is None else kept[source]
        return names[feature] if has_names else str(feature + schema.feature_base)

    return list(map(word, sources))
