import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, logit

from tailwise.data.dataset import as_features, as_labels
from tailwise.data.weighting import unit_rows
from tailwise.errors import TailwiseError
from tailwise.propensity import PEJL, UnbiasedLogistic
from tailwise.propensity.adam import LOSSES, Adam
from tailwise.propensity.missing import remove_labels
from tests.support import toy_data


def logistic_data(rows, seed=0):
    """Rows whose four labels follow known logistic models, and those models' probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 3))
    chances = expit(X @ [[2, -1, 0, 1], [0, 1, 2, 1], [1, 0, -1, 0]] - 1)
    return X, rng.random(chances.shape) < chances, chances


def losses(name, theta, X, y, fixed):
    """Each loss as its definition has it. `fixed` holds what the alternating one does not vary."""
    (f, p), (f0, p0) = ((expit(X @ t[:-2] + t[-2]), expit(t[-1])) for t in (theta, fixed))

    def entropy(target, q):
        return -(target * np.log(q) + (1 - target) * np.log(1 - q)).sum(axis=0) / len(X)

    if name == "product":
        return entropy(y, p * f)
    if name == "unbiased":
        return entropy(y / p0, f)
    return entropy(y / np.maximum(p0, 1e-3), f) + entropy(y / np.maximum(f0, 1e-3), p + 0 * f)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_kernel_equals_plain_adam_on_numerical_gradients(loss):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 4)) * (rng.random((50, 4)) < 0.6)
    y, p = rng.random((50, 37)) < 0.2, rng.uniform(0.3, 0.9, 37)
    rows = rng.permutation(50)
    adam = Adam(as_features(X), as_labels(y), np.full(37, 0.23), p, loss)
    theta = np.vstack([np.zeros((4, 37)), logit(0.23 / p), logit(p)])
    mean, square = np.zeros_like(theta), np.zeros_like(theta)
    for step, batch in enumerate(2 * [rows[:20], rows[20:40], rows[40:]], 1):
        nudges = 1e-6 * np.eye(6)[:, :, None]
        data = X[batch], y[batch], theta
        ends = [[losses(loss, theta + sign * h, *data) for h in nudges] for sign in (1, -1)]
        gradient = np.subtract(*ends) / 2e-6
        gradient[:4] += 0.1 * theta[:4]
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        theta = theta - 0.05 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step) + 1e-15)
    for _ in range(2):
        adam.epoch(rows, 0.1, 0.05, 20)
    weights, biases, learned = adam.unpack(adam.parameters)
    assert np.vstack([weights, biases]) == pytest.approx(theta[:-1], abs=2e-3)
    assert learned == pytest.approx(expit(theta[-1]), abs=1e-3)
    assert adam.observed_loss(rows) == pytest.approx(
        losses("product", theta, X, y, theta).sum(), rel=1e-4
    )


def test_the_unbiased_loss_recovers_the_probabilities_of_complete_labels():
    X, Y, chances = logistic_data(20_000)
    p = [0.2, 0.4, 0.7, 1]
    observed = remove_labels(Y, p)

    def error(model):
        return np.abs(expit(model.decision_function(X)) - chances).mean(axis=0)

    assert error(UnbiasedLogistic().fit(X, observed, p)).max() < 0.03
    assert error(UnbiasedLogistic().fit(X, observed))[0] > 0.2


def test_the_penalty_is_chosen_on_held_out_rows():
    X, Y, _ = logistic_data(2000)
    noise = np.random.default_rng(1).standard_normal((2000, 200))
    assert UnbiasedLogistic(penalty=[1e-3, 10]).fit(X, Y).penalty_ == 1e-3
    assert UnbiasedLogistic(penalty=[1e-3, 10]).fit(noise, Y).penalty_ == 10


def test_joint_learning_finds_propensities_where_the_chance_of_a_label_levels_off():
    rng = np.random.default_rng(0)
    X = 3 * rng.standard_normal((6000, 3))
    Y = rng.random(X.shape) < expit(2 * X)
    model = PEJL(patience=10).fit(X, remove_labels(Y, [0.2, 0.5, 0.8]))
    assert model.propensities_ == pytest.approx([0.2, 0.5, 0.8], abs=0.07)


@pytest.mark.parametrize("model", [UnbiasedLogistic(), PEJL(), PEJL("alternating")])
def test_learners_beat_popularity_and_repeat_exactly(model):
    data = toy_data()
    X, test_X, truth = unit_rows(data.train.X), unit_rows(data.test.X), data.test.Y.toarray()
    model.batch = 32
    first, second = (model.fit(X, data.train.Y).top_k(test_X, 3) for _ in range(2))
    assert np.array_equal(first.scores, second.scores)
    assert not first.probabilities
    hits = np.take_along_axis(truth, first.labels[:, :1], 1)
    assert hits.mean() > truth.mean(axis=0).max() + 0.1


@pytest.mark.parametrize(
    ("model", "extra", "message"),
    [
        (UnbiasedLogistic(), ([1, 1, 2, 1],), "label 2 has 2"),
        (UnbiasedLogistic(), ([1, 1, np.nan, 1],), "label 2 has nan"),
        (UnbiasedLogistic(), ([1, 1],), "2 propensities for 4 labels"),
        (UnbiasedLogistic(penalty=0), (), "penalty must be"),
        (UnbiasedLogistic(penalty=[]), (), "penalty must be"),
        (UnbiasedLogistic(batch=0), (), "batch must be"),
        (UnbiasedLogistic(step="fast"), (), "step must be"),
        (PEJL("alternate"), (), "Did you mean 'alternating'"),
        (PEJL(start=1), (), "between 0 and 1"),
    ],
)
def test_bad_settings_are_refused(model, extra, message):
    with pytest.raises(TailwiseError, match=message):
        model.fit(*logistic_data(20)[:2], *extra)


@pytest.mark.parametrize("scale", [1e25, 1e37])
def test_features_that_overflow_are_refused(scale):
    X, Y, _ = logistic_data(50)
    with pytest.raises(TailwiseError, match="overflowed"):
        UnbiasedLogistic().fit(scale * X, Y)


def test_shapes_that_cannot_work_are_refused():
    with pytest.raises(TailwiseError, match="20,000 features × 20,000 labels"):
        UnbiasedLogistic().fit(*[sparse.eye_array(5, 20_000)] * 2)
    X, Y, _ = logistic_data(20)
    with pytest.raises(TailwiseError, match="on 3 features, not 2"):
        UnbiasedLogistic().fit(X, Y).top_k(X[:, :2])
    with pytest.raises(TailwiseError, match="not fitted"):
        UnbiasedLogistic().top_k(X)
