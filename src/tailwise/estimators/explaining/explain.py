"""A row's suggestions, each with its strongest reasons."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.errors import TailwiseError
from tailwise.estimators import answers
from tailwise.estimators.explaining import terms
from tailwise.estimators.explaining.terms import BIAS, NEIGHBOUR, WORD, Terms
from tailwise.methods._label_sets import Labels
from tailwise.methods.contract import Method
from tailwise.text.encoder import remembering
from tailwise.utils.blocks import one_blas_thread, slices

#: By the name of the method that does the scoring.
_TERMS: dict[str, Callable[[Any, Rows, terms.Asked], Iterator[list[Terms]]]] = {
    **dict.fromkeys(("br", "centroid", "dismec", "named_br", "weighted_br"), terms.of_classifiers),
    **dict.fromkeys(("leml", "pdsparse", "reml", "ridge"), terms.of_linear_scores),
    "blend": terms.of_blend,
    "bm25": terms.of_bm25,
    "knn": terms.of_knn,
    "nearest_name": terms.of_nearest_name,
    "pooled": terms.of_pooled,
}
_ONLY_EVIDENCE = {"pooled"}
_ROWS_AT_ONCE = 64


class Reason(NamedTuple):
    #: word, neighbour, name, encoder, bias or rest.
    kind: str
    what: str
    value: float


class Explanation(NamedTuple):
    """A suggestion and what led to it."""

    label: str
    score: float
    name: str | None
    #: The sum of the reasons, which is the method's own score or its logit. It is None if the
    #: reasons are evidence, and no parts of the score.
    total: float | None
    reasons: list[Reason]

    def __str__(self) -> str:
        note = "evidence, not parts of the score"
        note = note if self.total is None else f"parts that add up to {self.total:.2f}"
        label = f"{self.label} ({self.name})" if self.name else self.label
        lines = (f"  {value:+.2f} {kind} {what}".rstrip() for kind, what, value in self.reasons)
        return "\n".join([f"{label} {self.score:.2f}, with {note}:", *lines])


def check_explains(method: Method, most: int) -> None:
    if not isinstance(most, Integral) or most < 1:
        raise TailwiseError(f"The number of reasons must be a whole number from 1, not {most!r}.")
    if _scorer(method) not in _TERMS:
        raise TailwiseError(
            f"{method.title} cannot explain its predictions, as its score is no sum over words, "
            f"neighbours or names. These methods can: {', '.join(sorted(_TERMS))}."
        )


def explain(
    method: Method, rows: Rows, k: int, labels: Labels, threshold: float | None, most: int
) -> Iterator[list[Explanation]]:
    """Each row's suggestions, with up to `most` reasons of each kind."""
    check_explains(method, most)
    for some in slices(len(rows), _ROWS_AT_ONCE):
        with remembering():
            batch = rows.take(np.arange(some.start, some.stop))
            found = _explained(method, batch, k, labels, threshold, most)
        yield from found


def _explained(
    method: Method, rows: Rows, k: int, labels: Labels, threshold: float | None, most: int
) -> list[list[Explanation]]:
    suggested = list(answers.for_rows(method, rows, k, labels, threshold))
    columns, scorer = method.columns_, _scorer(method)
    own_id = np.zeros(columns.n_labels, np.int64)
    own_id[columns.declared(columns.known)] = columns.known
    asked = [
        (row, int(label))
        for row, found in enumerate(suggested)
        for label in own_id[columns.with_keys(each.label for each in found)]
    ]
    if not asked:
        return [[] for _ in suggested]
    with one_blas_thread():
        of_pairs = list(_TERMS[scorer](method.settled(), columns.for_scoring(rows), asked))
    reasons = (_reasons(method, x, most, whole=scorer not in _ONLY_EVIDENCE) for x in of_pairs)
    return [[Explanation(*each, *next(reasons)) for each in found] for found in suggested]


def _reasons(
    method: Method, of_pair: list[Terms], most: int, *, whole: bool
) -> tuple[float | None, list[Reason]]:
    """The largest terms of each kind. If they make up the `whole` score, the others are summed."""
    reasons, rest = [], list[float]()
    for kind, sources, given in of_pair:
        values = np.asarray(given, np.float64)
        order = np.argsort(-np.abs(values), kind="stable")[: np.count_nonzero(values)]
        reasons += [
            Reason(kind, _spelled(method, kind, sources[at]), values[at].item())
            for at in order[:most]
        ]
        rest += values[order[most:]].tolist()
    if not whole:
        return None, reasons
    reasons.sort(key=lambda reason: (reason.kind == BIAS, -abs(reason.value)))
    if rest:
        reasons.append(Reason("rest", f"{len(rest):,} more", sum(rest)))
    return float(sum(reason.value for reason in reasons)), reasons


def _spelled(method: Method, kind: str, source: Any) -> str:
    """What the user's files call a feature or a training row."""
    if kind == NEIGHBOUR:
        ids = vars(method).get("row_ids_") or ()
        return (source < len(ids) and ids[source]) or f"row {source}"
    if kind != WORD:
        return str(source)
    kept, schema = method.columns_.features, method.schema_
    if kept is not None and source >= len(kept):
        return "(not in training)"
    feature = int(source if kept is None else kept[source])
    names = schema.feature_names or ()
    if len(names) == method.columns_.n_features:  # Not so if features were selected or added.
        return names[feature]
    return str(feature + schema.feature_base)


def _scorer(method: Method) -> str:
    """A subclass that scores in its own way does not inherit its parent's reasons."""
    scorer = next(each for each in type(method).__mro__ if "score_blocks" in vars(each))
    return str(vars(scorer).get("name")) if scorer.__module__.startswith("tailwise.") else ""
