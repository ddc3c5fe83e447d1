import numpy as np

from tailwise import Centroid


def test_a_hand_worked_case():
    # Label 0 has the rows (1, 0) and (0, 1), so its centroid points along (1, 1).
    model = Centroid().fit([[2, 0], [0, 5], [-1, 0]], [[1, 0, 0], [1, 1, 0], [0, 0, 1]])
    scores = model.decision_function([[3, 4], [0, 0]])
    np.testing.assert_allclose(scores, [[1.4 / 2**0.5, 0.8, -0.6], [0, 0, 0]], atol=1e-6)


def test_long_rows_weigh_more_only_with_raw_features():
    X, Y = [[3, 0], [0, 4]], [[1], [1]]
    raw, unit = (Centroid(features=kind).fit(X, Y) for kind in ("raw", "unit"))
    np.testing.assert_allclose(raw.decision_function([[7, 0]]), 0.6, rtol=1e-6)
    np.testing.assert_allclose(unit.decision_function([[7, 0]]), 0.5**0.5, rtol=1e-6)


def test_positives_that_cancel_score_zero():
    model = Centroid().fit([[1, 2], [-1, -2]], [[1], [1]])
    assert model.decision_function([[1, 2]]) == 0


def test_several_parts_give_the_dense_cosines():
    rng = np.random.default_rng(0)
    X, rows, Y = rng.random((30, 8)), rng.random((5, 8)), rng.random((30, 5000)) < 0.5
    model, means = Centroid(features="raw").fit(X, Y), Y.T @ X
    assert len(model.parts_["centroids"]) > 1
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(means, axis=1))
    np.testing.assert_allclose(model.decision_function(rows), rows @ means.T / lengths, atol=1e-6)
