"""For one fold, the pairs of a row and a label that may be errors, beside decoys that are errors.

A decoy for a missing label is one that the row has, described as if the row lacked it. A decoy for
a wrong label is one of another row. So decoys and given labels are equally often rare, and being
rare does not tell them apart.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from tailwise.base.calibration.pairs import MARGIN
from tailwise.base.columns import Batch
from tailwise.base.evidence import has_evidence
from tailwise.base.folds import fit_without
from tailwise.base.label_errors.cooccurrence import Cooccurrence
from tailwise.base.label_sets import label_set
from tailwise.base.method import Method
from tailwise.base.narrowing import narrow_labels
from tailwise.data.dataset import Rows
from tailwise.metrics.hits import hit_matrix
from tailwise.ranking import NO_LABEL, Ranking
from tailwise.ranking.top import TopK
from tailwise.utils.blocks import one_blas_thread

#: A missing label is sought among a row's best: so many more than rows have on average.
CANDIDATES = 15
#: For so many given labels, one decoy comes with the rest of its own row's labels.
_PER_MISPLACED_ROW = 8


class Contrast(NamedTuple):
    """The suspects of one problem, and the features of these and of the decoys."""

    rows: np.ndarray
    labels: np.ndarray
    #: (n_suspects, n_features) and (n_decoys, n_features).
    suspects: np.ndarray
    decoys: np.ndarray


def contrasts(
    method: Method, rows: Rows, weights: np.ndarray, fold: np.ndarray
) -> dict[str, Contrast]:
    """The `missing` and the `wrong` contrast of the rows `fold`, by a model of the other rows.

    They leave out rows with no evidence, and labels that none of the other rows has. `weights` say
    how much each row counts towards how common labels are, alone and together.
    """
    model, train, held_out = fit_without(method, rows, fold)
    # Here a label's id is its place among the labels in use, which may be few of those declared.
    in_use = np.unique(rows.Y.indices)
    Y, scored = narrow_labels(held_out.Y, in_use), label_set(model, None, with_unseen=False)
    id_of = np.where(scored.id_of == NO_LABEL, NO_LABEL, np.searchsorted(in_use, scored.id_of))
    usable, (row, label) = _with_evidence(model, held_out), Y.nonzero()
    kept = usable[row] & np.isin(label, id_of)
    row, label = row[kept], label[kept]
    rng, chance = np.random.default_rng(model.random_state), weights[fold[row]]
    donor = rng.choice(len(row), len(row), p=chance / chance.sum()) if len(row) else row
    depth, asked = CANDIDATES + train.Y.nnz // len(train), np.stack([label, label[donor]])
    ranking, (given_scores, decoy_scores) = _score(model, held_out, id_of, depth, row, asked)
    cooccurrence = Cooccurrence(narrow_labels(train.Y, in_use), np.delete(weights, fold), Y)

    def describe(rows: np.ndarray, scores: np.ndarray, of_labels: np.ndarray) -> np.ndarray:
        both = np.column_stack([scores, ranking.scores[rows, 0]])
        both = logit(both.clip(1e-12, 1 - MARGIN)) if ranking.probabilities else both
        return np.hstack([both, of_labels])

    in_place = cooccurrence.features(row, label, without=label)
    given, ranked = describe(row, given_scores, in_place), ranking.suggested
    # A decoy takes the place of one given label, or with its own row's labels that of all.
    is_new = ~np.isin(*(row.astype(np.int64) * len(in_use) + asked[::-1]))
    swapped = describe(row, decoy_scores, cooccurrence.features(row, label[donor], without=label))
    misplaced = describe(row, decoy_scores, in_place[donor])
    decoys = np.vstack([swapped[is_new], misplaced[is_new][::_PER_MISPLACED_ROW]])
    wrong = Contrast(fold[row], in_use[label], given, decoys)

    hidden = given[(ranked[row] == label[:, None]).any(axis=1)]
    row, place = np.nonzero((ranked != NO_LABEL) & usable[:, None] & ~hit_matrix(Y, ranked))
    label, scores = ranked[row, place], ranking.scores[row, place]
    absent = describe(row, scores, cooccurrence.features(row, label, without=label))
    return {"missing": Contrast(fold[row], in_use[label], absent, hidden), "wrong": wrong}


def _with_evidence(model: Method, rows: Rows) -> np.ndarray:
    features = np.split(rows.X.indices, rows.X.indptr[1:-1])
    texts = rows.texts or [""] * len(rows)
    return np.array([has_evidence(model, *row) for row in zip(features, texts, strict=True)])


def _score(
    model: Method, held_out: Rows, id_of: np.ndarray, k: int, rows: np.ndarray, labels: np.ndarray
) -> tuple[Ranking, np.ndarray]:
    """In one pass, each row's `k` best labels, and the scores of the pairs that are asked for.

    `rows` ascend, and `labels` is (n, len(rows)). `id_of` is as for `TopK`.
    """
    known = np.flatnonzero(id_of != NO_LABEL).astype(np.int32)
    top = TopK(len(held_out), id_of[known], k, id_of)
    scores = np.full(labels.shape, -np.inf, np.float32)
    with one_blas_thread():
        for block in model.score_blocks(model.columns_.for_scoring(Batch.of(held_out)), known):
            top.add(block)
            first, scored, values = block
            asked = slice(*np.searchsorted(rows, [first, first + len(values)]))
            column_of = np.full(id_of.max() + 2, -1)  # The last takes the labels without an id.
            column_of[id_of[scored]] = np.arange(len(scored))
            at = column_of[labels[:, asked]]
            np.copyto(scores[:, asked], values[rows[asked] - first, at], where=at >= 0)
    return top.finish(probabilities=model.gives_probabilities(), floor=model.floor), scores
