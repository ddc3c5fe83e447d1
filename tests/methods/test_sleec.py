"""SLEEC keeps the cosines of label neighbours, and votes in the nearest cluster's embedding."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tailwise import SLEEC
from tailwise.base.neighbours import labelled_rows
from tailwise.data.dataset import as_labels
from tailwise.data.weighting import unit_rows
from tailwise.methods.sleec.completion import complete
from tailwise.methods.sleec.method import _label_cosines
from tests.support import toy_data

TRAIN, TEST = labelled_rows(toy_data().train), toy_data().test
SETTLED = {"label_neighbours": 20, "neighbours": 5, "distance": "euclidean", "rank": 10}


def test_a_row_is_linked_to_its_nearest_label_sets_only():
    Y = as_labels([[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]])
    half, two_thirds = 0.5**0.5, (2 / 3) ** 0.5
    expected = [[1, 0, two_thirds, 0], [half, 1, 0, 0], [two_thirds, 0, 1, 0], [0, 0, 0, 1]]
    cosines = _label_cosines(Y, 2, 1)
    np.testing.assert_allclose(cosines.toarray(), expected, rtol=1e-6)
    assert cosines.nnz == 7


def test_the_embedding_fits_the_links_far_better_than_a_singular_value_decomposition():
    M = _label_cosines(TRAIN.Y, 20, 1)
    left, values, right = np.linalg.svd(M.toarray())
    U, V = complete(M, 10, 0.01, 20, np.random.default_rng(0))
    ours, plain = (
        np.sum((fit - M.toarray())[M.nonzero()] ** 2)
        for fit in (U @ V.T, left[:, :10] * values[:10] @ right[:10])
    )
    assert ours < plain / 20


def test_with_a_feature_per_row_the_neighbours_are_rows_with_the_same_labels():
    labels = np.repeat([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1], [1, 0, 0, 0]], 5, axis=0)
    model = SLEEC(**SETTLED).fit(np.eye(20), labels)
    np.testing.assert_array_equal(model.decision_function(np.eye(20)), labels)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_scores_are_the_pooled_votes_of_each_learners_nearest_cluster(distance):
    model = SLEEC(**SETTLED | {"distance": distance}, learners=2, clusters=3).fit(TRAIN.X, TRAIN.Y)
    rows = unit_rows(TEST.X).toarray()[:40]
    rows = rows[rows.any(axis=1)]
    expected = np.zeros((len(rows), 30))
    for part in model.parts_["embeddings"]:
        centres = model.parts_["clusters"][part["learner"]]["centres"].toarray()
        for row in np.flatnonzero(cdist(rows, centres, "cosine").argmin(axis=1) == part["cluster"]):
            query = rows[row, part["features"]] @ part["V"]
            order = np.argsort(cdist([query], part["embedded"], distance)[0], kind="stable")
            expected[row] += part["Y"][order[:5]].sum(axis=0) / 10
    np.testing.assert_allclose(model.decision_function(rows)[:, :29], expected[:, :29], atol=1e-6)


def test_learners_differ_and_each_covers_every_row():
    model = SLEEC(**SETTLED, clusters=2).fit(TRAIN.X, TRAIN.Y)
    assert len({part["homes"].tobytes() for part in model.parts_["clusters"]}) == 3
    assert sum(len(part["embedded"]) for part in model.parts_["embeddings"]) == 3 * len(TRAIN)


def test_pruning_zeroes_that_share_of_the_regressor():
    (part,) = SLEEC(**SETTLED, pruning=0.7).fit(TRAIN.X, TRAIN.Y).parts_["embeddings"]
    assert np.mean(part["V"] == 0) == pytest.approx(0.7, abs=0.01)
