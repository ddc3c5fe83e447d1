from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from tailwise.data.dataset import Rows, as_labels
from tailwise.data.ratings import Ratings, simulate_ratings
from tailwise.propensity.controlled import Protocol, Repeat, compare_models, divide, judge


@pytest.fixture(scope="module")
def ratings():
    return simulate_ratings(users=3000, items=100)


def test_users_with_random_ratings_do_not_train(ratings):
    repeat = divide(ratings, 0)
    assert (len(repeat.train), len(repeat.validation), len(repeat.test)) == (1949, 525, 526)
    features, labels = (repeat.train.X > 0).toarray(), repeat.train.Y.toarray()
    assert np.array_equal(features + labels, ratings.chosen[1051:].toarray() >= 4)
    assert set(labels.sum(axis=1) - features.sum(axis=1)) == {0, 1}
    assert repeat.validation.Y.nnz + repeat.test.Y.nnz == (ratings.random >= 4).nnz
    assert (divide(ratings, 1).train.Y != repeat.train.Y).nnz


def test_everyone_trains_where_everyone_has_random_ratings():
    stars = sparse.csr_array(np.tile([5, 4, 3, 1], (6, 1)))
    repeat = divide(Ratings(stars, stars), 0)
    assert (len(repeat.train), len(repeat.test), repeat.train.Y.nnz) == (6, 3, 6)
    assert repeat.train.label_counts[2:].tolist() == [0, 0]


def test_the_known_propensities_are_those_of_the_training_labels(ratings):
    repeat = divide(ratings, 0)
    expected = ratings.relevant[1051:].sum(axis=0) * repeat.propensities
    deviations = (repeat.train.label_counts - expected) / np.sqrt(expected)
    assert abs(deviations.mean()) < 0.3 and deviations.std() < 1.3


def test_measures_by_hand():
    asked = as_labels([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 1]])
    liked = Rows(asked, as_labels([[1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]]))
    relevant = as_labels([[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 0, 0]])
    repeat = Repeat(liked, liked, liked, asked, 0.5, relevant, None)
    scores = np.array([[4, 3, 2, 1], [-2, -1, -4, -3], [1, 2, 3, 4]], np.float32)
    expected = {
        "controlled-P@1": 200 / 3,
        "controlled-P@5": 80 / 3,
        "rated-P@1": 200 / 3,
        "true-P@1": 200 / 3,
    }
    assert judge(repeat, scores) == pytest.approx(expected)
    assert judge(repeat, scores, drop_empty_users=True)["rated-P@1"] == 100


def test_test_users_shape_the_models_only_in_the_leaking_protocol():
    repeat = divide(simulate_ratings(users=400, items=40), 0)
    changed = replace(repeat, test=Rows(repeat.test.X, repeat.asked.sign()))

    def fitted(repeat, **choices):
        outcomes = compare_models(repeat, Protocol(learner={"epochs": 2}, **choices), 0)
        return {x.model: (x.propensities.tolist(), x.parameters) for x in outcomes if x.parameters}

    honest = fitted(repeat)
    assert len(honest) == 9
    assert fitted(changed) == honest
    assert fitted(changed, leak_test_users=True)["direct"] != honest["direct"]
