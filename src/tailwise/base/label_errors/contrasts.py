"""For one fold, the features of the labels that may be errors, beside those of the decoys."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from tailwise.base.calibration.pairs import MARGIN
from tailwise.base.columns import Batch
from tailwise.base.evidence import has_evidence
from tailwise.base.folds import fit_without
from tailwise.base.label_errors.cooccurrence import Cooccurrence
from tailwise.base.label_errors.decoys import GIVEN, WRONG, Pairs, with_decoys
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
    usable = _with_evidence(model, held_out)
    checked = Y.multiply(usable[:, None]).multiply(np.isin(np.arange(len(in_use)), id_of)).tocsr()
    Y, source, pairs, kinds = with_decoys(Y, checked, weights[fold], model.random_state)
    depth = CANDIDATES + train.Y.nnz // len(train)
    ranking, scores = _score(model, held_out, id_of, depth, source[pairs.rows], pairs.labels)
    ranked, best = ranking.suggested[source], ranking.scores[source, 0]
    hits, discounts = hit_matrix(Y, ranked), 1 / np.log2(2 + np.arange(ranked.shape[1]))
    cooccurrence = Cooccurrence(narrow_labels(train.Y, in_use), np.delete(weights, fold), Y)

    def describe(pairs: Pairs, scores: np.ndarray) -> np.ndarray:
        """The score, the row's best, how well its other labels rank, and how they go with this."""
        both = np.column_stack([scores, best[pairs.rows]])
        both = logit(both.clip(1e-12, 1 - MARGIN)) if ranking.probabilities else both
        others = hits[pairs.rows] & (ranked[pairs.rows] != pairs.without[:, None])
        gain = np.log1p(np.einsum("ij,j", others, discounts), dtype=np.float32)
        return np.column_stack([both, gain, cooccurrence.features(*pairs)])

    features, (row, label, _) = describe(pairs, scores), pairs
    given, is_candidate = kinds == GIVEN, (ranked[row] == label[:, None]).any(axis=1)
    wrong = Contrast(
        fold[row[given]], in_use[label[given]], features[given], features[kinds == WRONG]
    )
    row, place = np.nonzero(((ranked != NO_LABEL) & ~hits)[: len(fold)] & usable[:, None])
    label, hidden = ranked[row, place], features[is_candidate & (kinds != WRONG)]
    absent = describe(Pairs(row, label, label), ranking.scores[row, place])
    return {"missing": Contrast(fold[row], in_use[label], absent, hidden), "wrong": wrong}


def _with_evidence(model: Method, rows: Rows) -> np.ndarray:
    features = np.split(rows.X.indices, rows.X.indptr[1:-1])
    texts = rows.texts or [""] * len(rows)
    return np.array([has_evidence(model, *row) for row in zip(features, texts, strict=True)])


def _score(
    model: Method, held_out: Rows, id_of: np.ndarray, k: int, rows: np.ndarray, labels: np.ndarray
) -> tuple[Ranking, np.ndarray]:
    """In one pass, each row's `k` best labels, and the scores of the pairs that are asked for.

    `id_of` is as for `TopK`.
    """
    known = np.flatnonzero(id_of != NO_LABEL).astype(np.int32)
    top = TopK(len(held_out), id_of[known], k, id_of)
    scores = np.full(len(rows), -np.inf, np.float32)
    by_row = np.argsort(rows)
    starts = np.searchsorted(rows[by_row], np.arange(len(held_out) + 1))
    with one_blas_thread():
        for block in model.score_blocks(model.columns_.for_scoring(Batch.of(held_out)), known):
            top.add(block)
            first, scored, values = block
            asked = by_row[starts[first] : starts[first + len(values)]]
            column_of = np.full(id_of.max() + 2, -1)  # The last takes the labels without an id.
            column_of[id_of[scored]] = np.arange(len(scored))
            asked = asked[column_of[labels[asked]] >= 0]
            scores[asked] = values[rows[asked] - first, column_of[labels[asked]]]
    return top.finish(probabilities=model.gives_probabilities(), floor=model.floor), scores
