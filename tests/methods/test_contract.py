"""What every method promises. A new method is tested here as soon as its file exists."""

import copy
import functools
import multiprocessing
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from tailwise import TailwiseError, load_model
from tailwise.base.fitting import all_stages, fit_shard
from tailwise.base.shards import merge_shards
from tailwise.base.stages import Size
from tailwise.base.training import result_settings
from tailwise.metrics.hits import hit_matrix
from tests.methods.cases import CASES
from tests.support import toy_data

pytestmark = [pytest.mark.parametrize("case", CASES, ids=str), pytest.mark.usefixtures("stand_in")]
DATA = toy_data()
#: Smaller ensembles, which still have several tasks to share out and several pieces to score.
ENSEMBLES = {"networks": 2, "trees": 12}


def new(case, **settings):
    known = case.new().get_params()
    return case.new(**{key: ENSEMBLES[key] for key in ENSEMBLES if key in known} | settings)


def fit(case, model):
    data = case.data()
    return case.fit(model, data.train.X, data.train.Y, data.schema)


@functools.cache
def fitted(case):
    return fit(case, new(case))


def assert_same_scores(case, model):
    expected = fitted(case).decision_function(case.rows(DATA.test.X))
    np.testing.assert_array_equal(model.decision_function(case.rows(DATA.test.X)), expected)


def test_ranks_the_tail_far_better_than_chance(case):
    ranking = fitted(case).top_k(case.rows(DATA.test.X), 1, "tail")
    chance = DATA.test.Y[:, ranking.label_set].mean()
    assert hit_matrix(DATA.test.Y, ranking.labels).mean() > 3 * chance


def test_top_k_is_a_stable_sort_of_the_scores(case):
    model = fitted(case)
    ranking = model.top_k(case.rows(DATA.test.X), 7)
    scores = model.decision_function(case.rows(DATA.test.X))[:, ranking.label_set]
    order = np.argsort(-scores, axis=1, kind="stable")[:, :7]
    np.testing.assert_array_equal(ranking.labels, ranking.label_set[order])


def test_scores_depend_on_neither_the_other_labels_nor_the_other_rows(case):
    model = fitted(case)
    some = model.tail_labels_[::3]
    expected = model.decision_function(case.rows(DATA.test.X))[5:20, some]
    assert np.isfinite(expected).all()
    found = model.decision_function(case.rows(DATA.test.X[5:20]), some)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_a_row_alone_gets_the_scores_of_a_pass_over_the_parts(case):
    many = DATA.test.X[np.arange(600) % len(DATA.test)]
    # BLAS rounds a row differently in each batch.
    exact = not (case.encoder or case.name in ("leml", "reml", "pooled"))
    for labels in (None, fitted(case).tail_labels_[::3]):
        model = copy.deepcopy(fitted(case))  # A copy keeps nothing in memory at first.
        expected = model.decision_function(case.rows(many), labels)
        for rows in (slice(3, 4), slice(5, 25)):
            found = model.decision_function(case.rows(many[rows]), labels)
            np.testing.assert_allclose(found, expected[rows], rtol=0, atol=0 if exact else 1e-5)


def test_a_label_without_a_positive_or_text_ranks_last_or_is_refused(case):
    model = fitted(case)
    if model.tail_only:
        with pytest.raises(TailwiseError, match="tail labels only"):
            model.top_k(case.rows(DATA.test.X), labels="all")
    else:
        assert (model.top_k(case.rows(DATA.test.X), 1000).labels[:, -1] == 29).all()


def test_a_saved_model_scores_the_same_and_holds_no_pickle(case, tmp_path):
    fitted(case).save(tmp_path / "model")
    assert_same_scores(case, load_model(tmp_path / "model"))
    with zipfile.ZipFile(tmp_path / "model") as archive:
        for member in set(archive.namelist()) - {"manifest.json"}:
            assert np.load(archive.open(member), allow_pickle=False).dtype != object


def test_shards_give_the_model_that_one_fit_gives(case, tmp_path):
    data, files = case.data(), []
    for stage in all_stages(new(case)):
        earlier = list(files)
        for shard in range(3):
            files.append(tmp_path / f"{stage.name}-{shard}")
            fit_shard(new(case), data.train, data.schema, stage.name, shard, 3, earlier, files[-1])
    merge_shards(files, tmp_path / "merged")
    assert_same_scores(case, load_model(tmp_path / "merged"))


def test_threads_change_nothing_and_the_seed_and_the_cut_only_where_declared(case):
    model = fitted(case)
    ignored = {"random_state": 7, "tail_fraction": 0.2}
    ignored = {key: ignored[key] for key in ignored if key not in result_settings(model)}
    assert_same_scores(case, fit(case, clone(model).set_params(n_jobs=2, **ignored)))


def test_odd_rows_work_and_read_only_input_stays_untouched(case):
    X = np.array([[1, 0, 2], [1, 0, 2], [0, 0, 0], [0, 3, -1], [1, 0, 2], [0, 1, 0]], np.float32)
    Y = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 1], [1, 0, 0], [0, 0, 0], [1, 0, 0]], np.float32)
    X, Y = sparse.csr_array(X), sparse.csr_array(Y)
    for array in (X.data, X.indices, X.indptr, Y.data, Y.indices, Y.indptr):
        array.flags.writeable = False
    model = case.fit(new(case, tail_fraction=0.7), X, Y)
    assert np.isfinite(model.decision_function(case.rows(X), "tail")).all()


def test_costs_are_estimated_without_data(case):
    small, large = (
        Size(1000, 500, 100, 30_000, 3000, 200, 100 * case.text, 10**5 * case.text),
        Size(10**5, 10**5, 10**4, 10**7, 10**6, 10**4, 10**4 * case.text, 10**8 * case.text),
    )
    seconds = [
        sum(stage.cost(size).seconds for stage in all_stages(case.new())) for size in (small, large)
    ]
    assert 0 < seconds[0] < seconds[1]


def test_the_order_of_the_rows_changes_no_score(case):
    order = np.random.default_rng(0).permutation(len(DATA.test))
    expected = fitted(case).decision_function(case.rows(DATA.test.X))[order]
    found = fitted(case).decision_function(case.rows(DATA.test.X[order]))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_threads_and_forked_workers_share_a_loaded_model(case, tmp_path):
    fitted(case).save(tmp_path / "model")
    model, X = load_model(tmp_path / "model"), case.rows(DATA.test.X[:4])
    expected = fitted(case).decision_function(X)

    def score(_=None):
        for _ in range(2):
            np.testing.assert_array_equal(model.decision_function(X), expected)

    workers = [multiprocessing.get_context("fork").Process(target=score) for _ in range(3)]
    for worker in workers:
        worker.start()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(score, range(3)))
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Some labels had not converged")
def test_a_huge_value_gives_our_error_or_finite_scores(case):
    data = toy_data(rows=60, features=24, labels=12)
    X = data.train.X.copy()
    X.data[5] = 1e30
    try:
        model = case.fit(new(case, features="raw"), X, data.train.Y)
        scores = model.decision_function(case.rows(X), "tail")
    except TailwiseError as error:
        assert "too large" in str(error)
    else:
        assert np.isfinite(scores).all()
