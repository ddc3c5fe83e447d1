import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from tailwise import TailwiseError
from tailwise.base.plugins import ClassPlugin as Plugin
from tailwise.metrics.hits import hit_matrix
from tailwise.pipeline.plugin_checks import check_plugin
from tests.support import toy_data

DATA = toy_data()
SETS = {"all": np.arange(30), "tail": np.arange(18, 29)}


def ranked(path, depth=5, **settings):
    plugin = Plugin(path, settings, "raw")
    plugin.fit_rows(DATA.train, DATA.schema)
    return plugin.rank_rows(DATA.test, SETS, depth)


def test_the_ranking_is_that_of_the_classs_own_scores():
    ridge = RidgeClassifier(alpha=3).fit(DATA.train.X, DATA.train.Y.toarray())
    best = ridge.decision_function(DATA.test.X)[:, SETS["tail"]].argmax(axis=1)
    found = ranked("sklearn.linear_model:RidgeClassifier", alpha=3)["tail"]
    np.testing.assert_array_equal(found.labels[:, 0], SETS["tail"][best])
    assert not found.probabilities


@pytest.mark.filterwarnings("ignore:Label not")
@pytest.mark.parametrize(
    ("path", "settings", "probabilities"),
    [
        ("sklearn.neighbors.KNeighborsClassifier", {}, True),
        (
            "sklearn.multiclass.OneVsRestClassifier",
            {"estimator": {"class": "sklearn.svm.LinearSVC"}},
            False,
        ),
        ("tailwise.Centroid", {}, False),
    ],
)
def test_common_classes_work(path, settings, probabilities):
    ranking = ranked(path, **settings)["all"]
    assert ranking.probabilities == probabilities
    assert hit_matrix(DATA.test.Y, ranking.labels)[:, 0].mean() > 0.5


def test_the_plt_example_cuts_nothing_off_before_the_tail_mask():
    pytest.importorskip("napkinxc")
    plugin = Plugin("tailwise.examples.PLT", {}, "raw")
    plugin.fit_rows(DATA.train, DATA.schema)
    everything = plugin.rank_rows(DATA.test, SETS, 30)["all"].labels
    expected = [row[np.isin(row, SETS["tail"])][:2] for row in everything]
    np.testing.assert_array_equal(plugin.rank_rows(DATA.test, SETS, 2)["tail"].labels, expected)


def test_the_plt_example_passes_the_contract_test():
    pytest.importorskip("napkinxc")
    assert {
        finding.outcome for finding in check_plugin({"class": "tailwise.examples.PLT"}, {})
    } == {"ok"}


class Narrow:
    def fit(self, X, Y):
        return self

    def decision_function(self, X):
        return np.zeros((X.shape[0], 2))


def test_scores_of_the_wrong_shape_are_refused():
    with pytest.raises(TailwiseError, match=r"shape \(150, 2\) for 150 rows and 30 labels"):
        ranked("tests.pipeline.test_plugins.Narrow")
