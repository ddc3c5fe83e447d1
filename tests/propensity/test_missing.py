import numpy as np
import pytest

from tailwise.data.dataset import Rows, as_labels
from tailwise.data.weighting import unit_rows
from tailwise.metrics import evaluate
from tailwise.propensity.missing import (
    Harm,
    by_row,
    estimates_over_removals,
    removal_models,
    remove_labels,
    train_and_evaluate,
)
from tailwise.ranking.top import rank_scores
from tests.support import toy_data


@pytest.fixture(scope="module")
def case():
    truth = toy_data().train.Y
    noise = np.random.default_rng(0).standard_normal(truth.shape)
    return truth, rank_scores(2 * truth.toarray() + noise, 5), removal_models(toy_data().train)


def test_labels_only_disappear_and_at_their_own_rates():
    Y = as_labels(np.random.default_rng(0).random((20_000, 3)) < 0.5)
    kept = remove_labels(Y, [0.1, 0.5, 1], seed=1)
    assert (Y - kept).min() == 0 and (Y.data == 1).all()
    assert kept.sum(axis=0) / Y.sum(axis=0) == pytest.approx([0.1, 0.5, 1], abs=0.015)


def test_removal_models_differ_in_shape_only(case):
    counts, models = toy_data().train.label_counts, case[2]
    shares = [np.average(each, weights=counts) for each in models.values()]
    assert shares == pytest.approx([shares[0]] * 4)
    assert len({round(each.min(), 3) for each in models.values()}) == 4


def test_equally_frequent_labels_get_constant_propensities():
    rows = Rows(as_labels(np.eye(6)), as_labels(np.eye(6)))
    for propensities in removal_models(rows).values():
        assert propensities == pytest.approx([1 / np.log(6)] * 6)


@pytest.mark.parametrize("k", [1, 5])
def test_psp_with_the_true_propensities_is_unbiased_and_with_others_is_not(case, k):
    truth, ranking, models = case
    target = evaluate(truth, ranking, ks=k)[f"P@{k}"]
    found = estimates_over_removals(truth, ranking.labels, models["jpv"], models, 400, 0)
    errors = {
        name: abs(found[name, k].mean() - target) / (found[name, k].std() / 20) for name in models
    }
    assert errors["jpv"] < 2  # In standard errors of the mean.
    assert errors["richards"] > 10


def test_the_experiment_estimates_what_the_metrics_do(case):
    truth, ranking, models = case
    found = estimates_over_removals(truth, ranking.labels, models["jpv"], models, 1, 7)
    metrics = evaluate(remove_labels(truth, models["jpv"], 7), ranking, models["richards"])
    assert found["richards", 5][0] == pytest.approx(metrics["PSP@5-unnormalised"])


def test_a_repeat_crosses_every_model_with_every_other():
    data = toy_data(rows=1200)
    train, test = (Rows(unit_rows(rows.X), rows.Y) for rows in (data.train, data.test))
    lines = list(train_and_evaluate(train, test, 0))
    found = {each[:4]: each.percent for each in lines if not isinstance(each, Harm)}
    assert sum(key[3] == "PSP@1-unnormalised" for key in found) == 4 * 5 * 5
    rare = "true-recall@5[rarest third]"
    assert found["complete", "none", "", rare] > found["jpv", "none", "", rare]
    assert found["jpv", "jpv", "", rare] > found["jpv", "none", "", rare]
    assert found["jpv", "complete", "none", "PSP@1-unnormalised-bias"] < -10
    harms = {each.cause: each.values.mean() for each in lines if isinstance(each, Harm)}
    whole, thinned = (found[x, "none", "", "true-P@5"] for x in ("complete", "constant"))
    recalls = [found["complete", "none", "", x] for x in (rare.replace("rar", "common"), rare)]
    assert harms == pytest.approx({"missing": whole - thinned, "rare": recalls[0] - recalls[1]})


def test_a_ratios_values_by_row_vary_as_the_jackknife_says():
    rng = np.random.default_rng(0)
    possible = rng.poisson(3, 2000)
    gained = rng.binomial(possible, 0.4)
    without_one = 100 * (gained.sum() - gained) / (possible.sum() - possible)
    values = by_row(gained, possible)
    assert values.mean() == pytest.approx(100 * gained.sum() / possible.sum())
    assert values.std() == pytest.approx(1999 * without_one.std(), rel=0.01)
