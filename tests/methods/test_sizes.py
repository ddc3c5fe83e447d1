"""Time and memory follow the content of the data, and absurd sizes are refused at once."""

import multiprocessing
import resource
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import tailwise
from tailwise import TailwiseError, load_model
from tailwise.base.fitting import all_stages
from tailwise.base.narrowing import narrowed
from tailwise.base.stages import Size
from tailwise.data.dataset import Rows
from tests.methods.cases import Case, each_case
from tests.support import toy_data, word_schema

DATA = toy_data(rows=80, features=24, labels=12)
FEATURES, LABELS = 10_000_000, 3_000_000
SMALL = {"trees": 2, "networks": 1, "bits": 8, "rank": 4, "learners": 1}

capped = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


def small(case, **settings):
    """A quick model with one value of each setting."""
    model = case.new().with_best_params()
    return model.set_params(**{x: SMALL[x] for x in SMALL if x in model.get_params()} | settings)


def spread(matrix, width):
    """The same entries, with the columns far apart."""
    columns = matrix.indices * (width // matrix.shape[1])
    return sparse.csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], width))


def named_where_used(X, Y):
    names = [""] * Y.shape[1]
    for label, feature in zip(np.unique(Y.indices), np.unique(X.indices), strict=False):
        names[label] = f"w{feature}"
    return replace(word_schema(X.shape[1]), label_texts=names)


def within_memory(work, megabytes=400):
    """Whether `work` succeeds in a forked process that may grow by only so much."""

    def run():
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        cap = pages * resource.getpagesize() + (megabytes << 20)
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        work()

    worker = multiprocessing.get_context("fork").Process(target=run)
    worker.start()
    worker.join()
    return worker.exitcode == 0


@capped
@each_case
def test_millions_of_empty_columns_cost_nothing(case, tmp_path):
    def work():
        # With text, a model keeps a word for each feature, and a name and a vector for each label.
        features, labels = (FEATURES // 100, LABELS // 100) if case.text else (FEATURES, LABELS)
        X, Y = spread(DATA.train.X, features), spread(DATA.train.Y, labels)
        schema = named_where_used(X, Y) if case.text else None
        case.fit(small(case, features="tfidf"), X, Y, schema).save(tmp_path / "model")
        model = load_model(tmp_path / "model")
        assert np.array_equal(model.label_counts_, Rows(X, Y).label_counts)
        ranking = model.top_k(case.rows(spread(DATA.test.X, features)), 2)
        assert Y[:, ranking.labels.ravel()].sum(axis=0).all()

    assert within_memory(work)
    assert (tmp_path / "model").stat().st_size < (8e6 if case.text else 6e6)


@pytest.mark.parametrize("name", ["br", "centroid", "dismec", "fastxml", "pdsparse", "pooled"])
def test_narrowing_changes_no_score_even_with_features_unseen_in_training(name):
    def scores(width):
        test = spread(DATA.test.X, width).toarray()
        test[:, 1:4] = np.random.default_rng(0).poisson(1, (len(test), 3))
        model = small(Case(name)).fit(spread(DATA.train.X, width), DATA.train.Y)
        assert model.width < 2000
        return model.decision_function(test)

    np.testing.assert_allclose(scores(24_000), scores(120), atol=2e-3)


def test_more_unseen_features_than_spare_columns_still_count_towards_a_rows_length():
    X = spread(DATA.train.X, 24_000)
    row = X[[0]].toarray()
    row[0, 1::12] = 0.1
    model = tailwise.Centroid().fit(X, DATA.train.Y)
    shrinkage = np.linalg.norm(X[[0]].data) / np.linalg.norm(row)
    expected = shrinkage * model.decision_function(X[[0]])[:, :-1]
    np.testing.assert_allclose(model.decision_function(row)[:, :-1], expected, atol=1e-6)


def test_narrowed_labels_keep_their_ids():
    plain = tailwise.BR(C=[1, 2]).fit(DATA.train.X, DATA.train.Y)
    wide = tailwise.BR(C=[1, 2]).fit(DATA.train.X, spread(DATA.train.Y, 120_000))
    np.testing.assert_array_equal(wide.tail_labels_, 10_000 * plain.tail_labels_)
    np.testing.assert_array_equal(
        wide.top_k(DATA.test.X).labels, 10_000 * plain.top_k(DATA.test.X).labels
    )
    found = wide.decision_function(DATA.test.X, [30_000, 7, 0, 0])
    np.testing.assert_array_equal(found, plain.decision_function(DATA.test.X, [3, 11, 0, 0]))


@each_case
def test_estimates_follow_the_content(case):
    size = Size(1000, 2 * 10**9, 2 * 10**9, 30_000, 3000, 200)
    assert max(x.cost(narrowed(size)).megabytes for x in all_stages(small(case))) < 1000


@capped
@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Some labels had not converged")
@each_case
def test_an_absurd_setting_works_or_is_refused(case):
    def work():
        for key, value in small(case).get_params().items():
            for absurd in (10**9, 10**30) if type(value) in (int, float, type(None)) else ():
                try:
                    model = case.fit(small(case, **{key: absurd}), DATA.train.X, DATA.train.Y)
                    assert np.isfinite(model.top_k(case.rows(DATA.test.X), 1).scores).all(), key
                except TailwiseError:
                    continue

    assert within_memory(work)


@capped
def test_an_absurd_k_works_or_is_refused():
    def work():
        model = tailwise.BR().fit(DATA.train.X, DATA.train.Y)
        assert model.top_k(DATA.test.X, 10**9).labels.shape == (40, 12)
        with pytest.raises(TailwiseError, match="at most 10,000,000"):
            tailwise.evaluate(DATA.test.Y, model.top_k(DATA.test.X), ks=10**9)
        model.fit(DATA.train.X, spread(DATA.train.Y, LABELS))
        with pytest.raises(TailwiseError, match=r"3,000,000 labels .* Lower k"):
            model.top_k(sparse.vstack([DATA.test.X] * 50), 10**9)

    assert within_memory(work)


@capped
def test_a_model_that_cannot_fit_is_refused_before_any_work():
    def work():
        rows = sparse.eye_array(100_000, format="csr")
        with pytest.raises(TailwiseError, match=r"LEML needs at least .* GiB"):
            tailwise.LEML(rank=10**9, penalty=1).fit(rows, rows)

    assert within_memory(work)
