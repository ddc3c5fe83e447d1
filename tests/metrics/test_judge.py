import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import fbeta_score

from tailwise.errors import TailwiseError
from tailwise.metrics import Judge, evaluate, evaluate_in_detail
from tailwise.ranking import Ranking
from tailwise.ranking.top import rank_scores
from tests.support import ROOT


def truth_of(rows, n_labels):
    return np.array([[label in row for label in range(n_labels)] for row in rows], float)


def ranked(rows, n_labels):
    labels = np.array(rows, np.int32)
    scores = np.broadcast_to(-np.arange(labels.shape[1], dtype=np.float32), labels.shape)
    return Ranking(labels, scores, np.arange(n_labels))


def random_case(seed, rows=80, labels=25):
    rng = np.random.default_rng(seed)
    truth = rng.random((rows, labels)) < rng.uniform(0.01, 0.25, labels)
    return truth, truth + rng.normal(size=truth.shape), rng.uniform(0.05, 1, labels)


WORKED = (
    truth_of([{0, 2}, {1}, set(), {0, 3}], 5),
    ranked([(0, 1), (0, 1), (1, 2), (2, 3)], 5),
    1 / np.array([1, 2, 4, 5, 10]),
)


@pytest.mark.parametrize(
    ("name", "value"),
    {
        "P@2": 0.375,
        "PSP@2-unnormalised": 1.0,
        "PSP@2": 0.615385,
        "nDCG@2-fixed-denominator": 0.346713,
        "nDCG@2": 0.407732,
        "nDCG@2-labelled-rows": 0.543643,
        "RP@2": 2 / 3,
        "RP@1": 1 / 3,
        "PSnDCG@2-unnormalised-fixed-denominator": 0.830279,
        "PSnDCG@2-unnormalised": 0.952318,
        "PSnDCG@2": 0.459389,
        "abandonment@2": 0.25,
        "coverage@2": 0.6,
        "macro-F1@2": 0.4,
        "macro-F2@2": 0.442857,
    }.items(),
)
def test_worked_example(name, value):
    metrics = evaluate(*WORKED, ks=(1, 2)) | evaluate(*WORKED, ks=2, beta=2)
    assert metrics[name] / 100 == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_napkinxc(seed):
    peer = pytest.importorskip("napkinxc.metrics")
    truth, scores, propensities = random_case(seed)
    true = [np.flatnonzero(row).tolist() for row in truth]
    top, inverse = np.argsort(-scores)[:, :5].tolist(), 1 / propensities
    expected = {
        "P@{}": peer.precision_at_k(true, top, 5),
        "nDCG@{}": peer.ndcg_at_k(true, top, 5),
        "recall@{}-mean": peer.recall_at_k(true, top, 5),
        "PSP@{}": peer.psprecision_at_k(true, top, inverse, 5),
        "PSP@{}-unnormalised": peer.psprecision_at_k(true, top, inverse, 5, normalize=False),
        "PSnDCG@{}": peer.psndcg_at_k(true, top, inverse, 5),
        "PSnDCG@{}-unnormalised": peer.psndcg_at_k(true, top, inverse, 5, normalize=False),
        # napkinXC counts the rows with a hit, and only the labels that the test rows have.
        "abandonment@{}": 1 - peer.abandonment_at_k(true, top, 5),
        "coverage@{}": peer.coverage_at_k(true, top, 5) * truth.any(axis=0).mean(),
    }
    ours = evaluate(truth, scores, propensities, range(1, 6))
    for name, values in expected.items():
        assert [ours[name.format(k)] / 100 for k in range(1, 6)] == pytest.approx(values), name


@pytest.mark.parametrize("beta", [0.5, 1, 3])
def test_macro_f_agrees_with_scikit_learn(beta):
    truth, scores, _ = random_case(0)
    predicted = scores >= np.sort(scores)[:, [-3]]
    expected = fbeta_score(truth, predicted, beta=beta, average="macro", zero_division=0)
    assert evaluate(truth, scores, beta=beta)[f"macro-F{beta}@3"] == pytest.approx(100 * expected)


def test_cell_ids_beyond_int32_without_a_dense_array():
    one = sparse.csr_array(([1.0], ([49_999], [49_999])), (50_000, 50_000))
    tracemalloc.start()
    metrics = evaluate(one, one, ks=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert metrics["P@1"] == pytest.approx(0.002)
    assert metrics["short-rankings@1"] == pytest.approx(99.998)
    assert peak < 50e6


def test_normalised_psp_is_a_ratio_of_sums_and_above_100_is_flagged():
    case = truth_of([{0, 2}, {1}], 3), ranked([[0], [1]], 3), [1, 0.5, 0.25]
    metrics = evaluate_in_detail(*case, ks=1).metrics
    assert [metrics[name].percent for name in ("P@1", "PSP@1-unnormalised", "PSP@1")] == [
        100,
        150,
        50,
    ]
    assert "against the propensities" in metrics["PSP@1-unnormalised"].note
    assert metrics["P@1"].note == metrics["PSP@1"].note == ""


def test_the_two_recalls():
    metrics = evaluate(truth_of([{0, 1}, {2}], 3), ranked([[0], [2]], 3), ks=1)
    assert (metrics["recall@1-mean"], metrics["recall@1-micro"]) == pytest.approx((75, 200 / 3))


@pytest.mark.parametrize(("drop", "value", "rows"), [(False, 50, 2), (True, 100, 1)])
def test_empty_rows(drop, value, rows):
    case = truth_of([{0}, set()], 2), ranked([[0], [0]], 2)
    result = evaluate_in_detail(*case, ks=1, drop_empty_rows=drop)
    assert {result.metrics[name].percent for name in ("P@1", "recall@1-mean", "nDCG@1")} == {value}
    assert (result.rows, result.empty_rows) == (rows, 1)


@pytest.mark.parametrize(
    ("labels", "f1", "coverage"), [(None, 2 / 9, 1 / 3), ([0, 1], 1 / 3, 1 / 2)]
)
def test_labels_unseen_in_training(labels, f1, coverage):
    metrics = evaluate(truth_of([{0}, {2}], 3), ranked([[0], [0]], 3), ks=1, labels=labels)
    found = [metrics[name] / 100 for name in ("P@1", "macro-F1@1", "coverage@1")]
    assert found == pytest.approx([0.5, f1, coverage])


def test_a_bin_without_test_positives_is_undefined_and_says_why():
    metrics = evaluate_in_detail(*WORKED, ks=2, label_counts=[30, 30, 3, 3, 1]).metrics
    assert metrics["PSP@2[count 1]"].percent is None
    assert "no test row" in metrics["PSP@2[count 1]"].note
    assert metrics["PSP@2[count 2-4]"].percent == pytest.approx(100 * 5 / 9)
    assert metrics["recall@2-micro[count 20-49]"].percent == pytest.approx(100 * 2 / 3)
    assert metrics["coverage@2[count 2-4]"].percent == 50


def test_a_label_set_is_masked_before_the_top_k():
    truth, scores, propensities = random_case(1)
    tail = np.array([3, 8, 9, 15, 20, 24])
    expected = evaluate(truth[:, tail], scores[:, tail], propensities[tail])
    for ranking in (scores, rank_scores(scores), rank_scores(scores, 5, tail)):
        assert evaluate(truth, ranking, propensities, labels=tail) == pytest.approx(expected)


def test_k_beyond_the_ranking():
    assert evaluate(*WORKED, ks=3)["P@3"] is None
    whole = evaluate(truth_of([{0, 1}], 2), ranked([(1, 0)], 2), ks=5)
    assert (whole["P@5"], whole["nDCG@5"], whole["short-rankings@5"]) == (40, 100, 0)


def test_no_truth_at_all():
    case = np.zeros((2, 3)), np.eye(2, 3), [1, 1, 1]
    assert (evaluate(*case)["P@1"], evaluate(*case)["PSP@1"]) == (0, None)
    assert set(evaluate(*case, drop_empty_rows=True).values()) == {None}


def test_the_ceiling_is_what_the_truth_itself_scores():
    truth, _, propensities = random_case(2)
    oracle = evaluate(truth, sparse.csr_array(truth / propensities), propensities)
    for name, estimate in Judge(truth, np.arange(25), propensities).ceiling().items():
        assert estimate.percent == pytest.approx(oracle[name]), name


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"propensities": [1, 2, 4, 5, 10]}, "inverse propensities"),
        ({"propensities": [1, 1, np.nan, 1, 1]}, "label 2 has nan"),
        ({"propensities": [1, 1]}, "2 propensities for 5 labels"),
        ({"ks": (0,)}, "at least 1"),
        ({"labels": [7]}, "label 7"),
        ({"labels": [True, False]}, "label ids"),
        ({"beta": 0}, "beta"),
        ({"ranking": ranked([[0]], 5)}, "1 rows, but the truth has 4"),
        ({"ranking": np.zeros((4, 3))}, "shape"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(TailwiseError, match=message):
        evaluate(**{"truth": WORKED[0], "ranking": WORKED[1]} | change)


def test_the_manuals_example_has_the_values_in_its_table():
    page, example = (ROOT / "docs/metrics.md").read_text(), {}
    exec(page.split("```python\n")[1].split("```")[0], example)
    lines = [line.split("|") for line in page.splitlines() if line.startswith("| `")]
    shown = {line[1].split("`")[1].replace("@k", "@2"): float(line[-2]) for line in lines}
    shown |= {"macro-F1@2": 55.6, "coverage@2": 66.7}
    assert {name: round(value, 1) for name, value in example["metrics"].items()} == shown
