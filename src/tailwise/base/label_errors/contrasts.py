"""Compute the features of the suspected errors in one fold, and those of the decoys."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit

from tailwise.base.calibration.pairs import MARGIN
from tailwise.base.columns import Batch
from tailwise.base.evidence import has_evidence
from tailwise.base.folds import fit_without
from tailwise.base.label_errors.cooccurrence import Cooccurrence
from tailwise.base.label_errors.decoys import GIVEN, WRONG, PairsInContext, with_decoys
from tailwise.base.label_errors.similar_rows import SimilarRows
from tailwise.base.label_sets import label_set
from tailwise.base.method import Method
from tailwise.base.narrowing import narrow_labels
from tailwise.base.reasons import Pairs, scores_of
from tailwise.data.dataset import Rows, as_labels
from tailwise.metrics.hits import hit_matrix
from tailwise.ranking import NO_LABEL, Block, Ranking
from tailwise.ranking.top import TopK
from tailwise.utils.blocks import one_blas_thread

#: Missing labels are sought among a row's best labels: this many more than rows have on average.
CANDIDATES = 15


class Contrast(NamedTuple):
    """The suspects of one problem (missing or wrong), with their features and the decoys'."""

    rows: np.ndarray
    labels: np.ndarray
    #: (n_suspects, n_features) and (n_decoys, n_features).
    suspects: np.ndarray
    decoys: np.ndarray


def contrasts(
    method: Method, rows: Rows, copies: np.ndarray, fold: np.ndarray
) -> dict[str, Contrast]:
    """Return the "missing" and the "wrong" contrast of the rows `fold`, from a model of the others.

    Rows with no evidence are left out, and so are labels that no other row has. Rows with the same
    number in `copies` are copies of each other.
    """
    model, train, held_out = fit_without(method, rows, fold)
    # Copies of a row count once in all. Otherwise the labels of a much repeated row would seem to
    # belong together, and would look wrong wherever one of them occurs alone.
    weights = 1 / np.bincount(copies)[copies]
    # Here a label's id is its place among the labels in use, which may be few of those declared.
    in_use, counts = np.unique(rows.Y.indices, return_counts=True)
    own, scored = narrow_labels(held_out.Y, in_use), label_set(model, None, with_unseen=False)
    id_of = np.where(scored.id_of == NO_LABEL, NO_LABEL, np.searchsorted(in_use, scored.id_of))
    usable = np.array(has_evidence(model, Batch.of(held_out)))
    in_scope = np.isin(in_use, method.columns_.declared(method.scorable()))

    def checkable(Y: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
        return as_labels(Y.multiply(usable[:, None]).multiply(labels))

    # Add the decoys, and score them together with the labels that similar rows propose.
    similar = SimilarRows(rows.X[fold], own, copies[fold], method.threads)
    proposed = checkable(similar.candidates(), in_scope)
    checked = checkable(own, in_scope & (counts > 1))
    Y, source, pairs, kinds = with_decoys(own, checked, weights[fold], model.random_state)
    depth = CANDIDATES + train.Y.nnz // len(train)
    lacking = (proposed > own).nonzero()
    asked = np.hstack([(source[pairs.rows], pairs.labels), lacking])
    ranking, scores = _score(model, held_out, id_of, depth, *asked)
    scores, of_lacking = np.split(scores, [len(pairs.rows)])
    ranked, best = ranking.suggested[source], ranking.scores[source, 0]
    hits, discounts = hit_matrix(Y, ranked), 1 / np.log2(2 + np.arange(ranked.shape[1]))
    cooccurrence = Cooccurrence(narrow_labels(train.Y, in_use), np.delete(weights, fold), Y)

    def describe(pairs: PairsInContext, scores: np.ndarray) -> np.ndarray:
        """Return (n_pairs, 16) features.

        They are the pair's score, the row's best score, the DCG of the row's other labels, the
        label's co-occurrence with those, and the votes of similar rows.
        """
        both = np.column_stack([scores, best[pairs.rows]])
        both = logit(both.clip(1e-12, 1 - MARGIN)) if ranking.probabilities else both
        others = hits[pairs.rows] & (ranked[pairs.rows] != pairs.without[:, None])
        gain = np.log1p(np.einsum("ij,j", others, discounts), dtype=np.float32)
        votes = similar.features(source[pairs.rows], pairs.labels)
        return np.column_stack([both, gain, cooccurrence.features(*pairs), votes])

    def is_ranked(row: np.ndarray, label: np.ndarray) -> np.ndarray:
        return np.asarray((ranked[row] == label[:, None]).any(axis=1))

    # Wrong labels: the suspects are the given labels, and the decoys are those of other rows.
    features, (row, label, _) = describe(pairs, scores), pairs
    given = kinds == GIVEN
    wrong = Contrast(
        fold[row[given]], in_use[label[given]], features[given], features[kinds == WRONG]
    )

    # Missing labels: the decoys are given labels that would have been suspects had they been lost.
    is_proposed = hit_matrix(proposed[source[row]], label[:, None])[:, 0]
    decoys = features[(is_ranked(row, label) | is_proposed) & (kinds != WRONG)]
    # The suspects are the model's best labels, and then those that only similar rows propose.
    row, place = np.nonzero(((ranked != NO_LABEL) & ~hits)[: len(fold)] & usable[:, None])
    new = ~is_ranked(*lacking)
    scores = np.append(ranking.scores[row, place], of_lacking[new])
    row, label = np.hstack([(row, ranked[row, place]), np.array(lacking)[:, new]])
    suspects = describe(PairsInContext(row, label, label), scores)
    return {"missing": Contrast(fold[row], in_use[label], suspects, decoys), "wrong": wrong}


def _score(
    model: Method, held_out: Rows, id_of: np.ndarray, k: int, rows: np.ndarray, labels: np.ndarray
) -> tuple[Ranking, np.ndarray]:
    """Return each row's `k` best labels and the scores of the given pairs, in a single pass.

    `id_of` is as for `TopK`.
    """
    known = np.flatnonzero(id_of != NO_LABEL).astype(np.int32)
    top = TopK(len(held_out), id_of[known], k, id_of)

    def blocks() -> Iterator[Block]:
        for block in model.score_blocks(model.columns_.for_scoring(Batch.of(held_out)), known):
            top.add(block)
            yield block._replace(labels=id_of[block.labels])

    with one_blas_thread():
        scores = scores_of(Pairs(rows, labels), blocks(), -np.inf)
    ranking = top.finish(probabilities=model.gives_probabilities(), floor=model.floor)
    return ranking, scores.astype(np.float32)
