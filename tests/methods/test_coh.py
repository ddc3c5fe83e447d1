"""CoH against a plain dense version of its alternation and its search."""

import numpy as np
from scipy.linalg import polar
from scipy.spatial.distance import cdist

from tailwise import CoH
from tailwise.base.neighbours import labelled_rows
from tailwise.data.weighting import unit_rows
from tailwise.methods.coh import _LabelView
from tests.support import toy_data

TRAIN, TEST = labelled_rows(toy_data().train), toy_data().test
BITS, PENALTY = 11, 3.0


def centred(values):
    return values - values.mean(axis=0)


def fitted(alternations=4):
    model = CoH(bits=BITS, penalty=PENALTY, alternations=alternations, neighbours=7)
    (part,) = model.fit(TRAIN.X, TRAIN.Y).parts_["codes"]
    return model, part["U"], np.unpackbits(part["codes"], axis=1, count=BITS)


def test_the_fit_is_block_descent_on_the_objective():
    X, Y = (centred(unit_rows(each).toarray().astype(float)) for each in (TRAIN.X, TRAIN.Y))
    B = np.sign(_LabelView(TRAIN.Y[:, :29], 1).principal(BITS, np.random.default_rng(0)))
    objectives = []
    for alternations in range(1, 5):
        _, found, codes = fitted(alternations)
        U, exact = found[:-1], np.linalg.solve(X.T @ X + PENALTY * np.eye(120), X.T @ B)
        assert np.linalg.norm(U - exact) < 0.01 * np.linalg.norm(exact)
        from_labels = BITS**0.5 * Y @ polar(Y.T @ B)[0]
        assert np.mean(codes == (from_labels > 0)) > 0.999
        # A sign that flips changes all that follows, so the next step starts from the model's U.
        B = np.sign(unit_rows(TRAIN.X) @ U + 100 * found[-1] + from_labels)
        errors = np.sum((X @ U - B) ** 2) + np.sum((from_labels - B) ** 2)
        objectives.append(errors + PENALTY * np.sum(U**2))
    assert (np.diff(objectives) < 0).all()


def test_the_start_holds_nearly_as_much_variance_as_the_principal_directions():
    values = np.linalg.svd(centred(unit_rows(TRAIN.Y).toarray()), compute_uv=False)
    start = _LabelView(TRAIN.Y, 1).principal(5, np.random.default_rng(0))
    assert 0.9 < np.sum(start**2) / np.sum(values[:5] ** 2) <= 1


def test_a_feature_code_is_searched_among_the_label_codes_by_hamming_distance():
    model, U, codes = fitted()
    queries = unit_rows(TEST.X) @ U[:-1] + 100 * U[-1] > 0
    order = np.argsort(cdist(queries, codes, "hamming"), axis=1, kind="stable")
    expected = TRAIN.Y.toarray()[order[:, :7]].mean(axis=1)
    np.testing.assert_allclose(model.decision_function(TEST.X)[:, :29], expected[:, :29], atol=1e-6)
