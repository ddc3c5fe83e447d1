"""REML is LEML plus a part with sparse outputs."""

import numpy as np

from tailwise import LEML, REML
from tailwise.data.weighting import unit_rows
from tailwise.methods import reml
from tailwise.metrics.hits import hit_matrix
from tests.support import toy_data

TRAIN, TEST = toy_data().train, toy_data().test
X, Y = unit_rows(TRAIN.X).toarray().astype(float), TRAIN.Y.toarray()


def pieces(model, factors, sparse):
    part = model.parts_[f"factors-{factors}"][0]
    S = (
        reml._joined(model.parts_[f"sparse-{sparse}"]).toarray().T
        if sparse
        else np.zeros((120, 30))
    )
    return part["W"], part["H"], S


def test_a_huge_sparse_penalty_gives_leml():
    shared = {"rank": 6, "penalty": 1.0, "features": "unit"}
    ours = REML(sparse_penalty=1e9, rounds=2, alternations=3, **shared).fit(TRAIN.X, TRAIN.Y)
    leml = LEML(alternations=6, **shared).fit(TRAIN.X, TRAIN.Y)
    np.testing.assert_allclose(
        ours.decision_function(TEST.X), leml.decision_function(TEST.X), atol=1e-4
    )


def test_with_a_feature_per_row_the_sparse_part_is_the_soft_thresholded_residual():
    rows = np.eye(300)
    model = REML(rank=2, sparse_penalty=0.5, l1_penalty=0.4, epochs=4).fit(rows, Y)
    W, H, S = pieces(model, 2, 2)
    residuals = Y - W @ H.T
    expected = np.sign(residuals) * np.maximum(np.abs(residuals) - 0.2, 0) / 1.5
    np.testing.assert_allclose(S, expected, atol=1e-5)
    np.testing.assert_allclose(
        model.decision_function(rows)[:, :29], (W @ H.T + S)[:, :29], atol=1e-5
    )


def test_every_stage_lowers_the_objective():
    model = REML(rank=3, penalty=1.0, sparse_penalty=1.0, l1_penalty=0.05, rounds=3)
    model.fit(TRAIN.X, TRAIN.Y)
    objectives = []
    for turns in [(1, 0), (1, 1), (2, 1), (2, 2), (3, 2), (3, 3)]:
        W, H, S = pieces(model, *turns)
        squares = sum(np.sum(each**2) for each in (Y - X @ (W @ H.T + S), W, H, S))
        objectives.append(squares + 0.05 * np.abs(X @ S).sum())
    assert (np.diff(objectives) < 0).all()


def test_the_sparse_part_finds_the_tail_that_a_low_rank_misses():
    def tail_hits(model):
        ranking = model.fit(TRAIN.X, TRAIN.Y).top_k(TEST.X, 1, "tail")
        return hit_matrix(TEST.Y, ranking.labels).sum()

    shared = {"rank": 3, "penalty": 1.0, "tail_fraction": 0.5}
    assert tail_hits(REML(sparse_penalty=1.0, **shared)) > 2 * tail_hits(LEML(**shared))


def test_a_label_keeps_its_largest_weights():
    full, cut = (
        pieces(REML(sparse_penalty=1.0, rounds=1, max_weights=most).fit(TRAIN.X, TRAIN.Y), 1, 1)[2]
        for most in (None, 7)
    )
    seventh = np.sort(np.abs(full), axis=0)[-7]
    np.testing.assert_array_equal(cut, full * (np.abs(full) >= seventh))


def test_equal_labels_share_a_solution_and_many_labels_fill_several_parts():
    labels = np.random.default_rng(0).random((len(Y), 1500)) < 0.05
    labels[:, [700, 1499]] = labels[:, [3]]
    model = REML(rank=3, sparse_penalty=1.0).fit(TRAIN.X, labels)
    solved = [part["S"].shape[0] for part in model.parts_["sparse-2"]]
    assert len(solved) > 1 and sum(solved) == 1498
    scores = model.decision_function(TRAIN.X)
    np.testing.assert_allclose(scores[:, [700, 1499]], scores[:, [3, 3]], atol=1e-5)
    separation = (scores * labels).sum(0) / labels.sum(0) - (scores * ~labels).sum(0) / (
        ~labels
    ).sum(0)
    assert separation.min() > 0
