import numpy as np

from tailwise import Centroid
from tailwise.methods import centroid
from tests.support import toy_data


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


def test_several_parts_give_the_dense_cosines(monkeypatch):
    monkeypatch.setattr(centroid, "_LABELS_PER_PART", 7)
    data = toy_data()
    model = Centroid(features="raw").fit(data.train.X, data.train.Y)
    means, rows = (data.train.Y.T @ data.train.X).toarray()[:-1], data.test.X.toarray()
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(means, axis=1))
    assert len(model.parts_["centroids"]) == 5
    found = model.decision_function(data.test.X)[:, :-1]
    np.testing.assert_allclose(found, rows @ means.T / lengths.clip(1e-9), atol=1e-6)
