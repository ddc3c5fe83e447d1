import ast
import copy
import importlib
import inspect
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.estimator_checks import check_estimator

import tailwise
from tailwise.data.dataset import Schema
from tailwise.base.estimator import Estimator
from tailwise.base.loading import estimator_class
from tailwise.methods import br, training
from tailwise.base.registry import method_class, method_names
from tailwise.model_selection.validation import validation_split
from tests.methods.cases import each_case
from tests.stored.write import SMALL
from tests.support import in_words, toy_data, word_schema

DATA = toy_data()


def supply_text(monkeypatch):
    """scikit-learn's checks pass bare matrices, so name their columns once they are validated."""
    fit, rows_of = training.fit, Estimator._rows

    def fit_named(method, rows, schema):
        names = [f"w{label}" for label in range(rows.Y.shape[1])]
        fit(method, in_words(rows), replace(word_schema(rows.X.shape[1]), label_texts=names))

    monkeypatch.setattr(training, "fit", fit_named)
    monkeypatch.setattr(Estimator, "_rows", lambda self, X: in_words(rows_of(self, X)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@each_case
def test_scikit_learns_checks(case, monkeypatch):
    estimator = estimator_class(case.name)(**case.settings)
    if case.text:
        supply_text(monkeypatch)
        estimator.set_params(**SMALL.get(case.name, {}))
    assert getattr(tailwise, type(estimator).__name__) is type(estimator)
    # One value of each setting: the checks fit dozens of times.
    estimator.set_params(**{key: x[0] for key, x in estimator.listed_settings().items()})
    # The contract tests check this at the precision of float32.
    rounding = {"check_methods_sample_order_invariance": "BLAS may round a row by its place."}
    dense = case.name in ("leml", "reml", "pooled")
    check_estimator(estimator, expected_failed_checks=rounding if dense else None)


def test_every_public_name_exists():
    assert all(callable(getattr(tailwise, name)) for name in tailwise.__all__)


def test_the_tail_scorer_is_precision_within_the_tail():
    pipeline = make_pipeline(Normalizer(), tailwise.Centroid(tail_fraction=0.4))
    tail = pipeline.fit(DATA.train.X, DATA.train.Y)[-1].tail_labels_
    best = np.argsort(-pipeline.decision_function(DATA.test.X)[:, tail], axis=1, kind="stable")[
        :, :2
    ]
    expected = np.take_along_axis(DATA.test.Y.toarray()[:, tail], best, axis=1).mean()
    assert tailwise.tail_scorer(2)(pipeline, DATA.test.X, DATA.test.Y) == pytest.approx(expected)


def test_a_listed_setting_is_chosen_on_validation_rows():
    train, validation = validation_split(DATA.train)
    values = [1e-4, 1.0, 1e-3]

    def score(C):
        ranking = tailwise.BR(C=C).fit(train.X, train.Y).top_k(validation.X)
        return sum(tailwise.evaluate(validation.Y, ranking)[f"P@{k}"] for k in (1, 3, 5))

    model = tailwise.BR(C=values).fit(DATA.train.X, DATA.train.Y)
    assert model.chosen_ == {"C": max(values, key=score)} == {"C": 1.0}
    plain = tailwise.BR(C=1.0).fit(DATA.train.X, DATA.train.Y)
    np.testing.assert_array_equal(*(each.decision_function(DATA.test.X) for each in (model, plain)))


def test_a_loaded_model_can_be_copied_and_saved_over_its_own_file(tmp_path):
    fitted = tailwise.Centroid().fit(DATA.train.X, DATA.train.Y)
    fitted.save(tmp_path / "m")
    loaded = tailwise.load_model(tmp_path / "m")
    assert isinstance(loaded, BaseEstimator)
    loaded.save(tmp_path / "m")
    for model in (loaded, copy.deepcopy(loaded), tailwise.load_model(tmp_path / "m")):
        assert (model.predict(DATA.test.X) != fitted.predict(DATA.test.X)).nnz == 0


@pytest.mark.parametrize("name", method_names())
def test_a_public_class_has_source_and_documents_every_parameter(name):
    public, method = estimator_class(name), method_class(name)
    assert inspect.getsource(public).startswith(f"class {method.__name__}(")
    assert public().get_params() == method().get_params()
    lines = re.findall(r"^ {8}(\w[\w, ]*): ", inspect.getsource(public), re.MULTILINE)
    assert sorted(", ".join(lines).split(", ")) == sorted(method().get_params())


def test_type_checkers_see_the_names_that_python_sees():
    tree = ast.parse(inspect.getsource(tailwise))
    static = next(node for node in tree.body if isinstance(node, ast.If)).body
    homes = {alias.name: node.module for node in static for alias in node.names}
    assert sorted(homes) == sorted(tailwise.__all__)
    for name, home in homes.items():
        assert getattr(tailwise, name) is getattr(importlib.import_module(home), name)


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import tailwise.base.model_file", "scipy"),
        (
            "import tailwise.base.training, tailwise.base.registry as r; "
            "list(map(r.method_class, r.method_names()))",
            "sklearn",
        ),
    ],
)
def test_jobs_import_no_more_than_they_need(code, heavy):
    modules = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert heavy not in modules.split()


def test_cross_validated_scores_are_those_of_each_fold():
    X, Y = DATA.train.X, DATA.train.Y.toarray()
    found = cross_val_predict(tailwise.BR(), X, Y, cv=KFold(2), method="decision_function")
    for train, test in KFold(2).split(X):
        expected = tailwise.BR().fit(X[train], Y[train]).decision_function(X[test])
        np.testing.assert_array_equal(found[test], expected)


def test_hooks_get_the_schema_and_each_rows_id_and_text_also_in_validation():
    seen = []

    class Reader(br.BR):
        def stages(self):
            (stage,) = super().stages()
            return [replace(stage, tasks=lambda train: stage.tasks(self.noted(train)))]

        def score_blocks(self, test, labels):
            assert test.Y.nnz == 0
            return super().score_blocks(self.noted(test), labels)

        def noted(self, rows):
            assert self.schema_ is schema and list(rows.texts) == [f"text {x}" for x in rows.ids]
            assert np.array_equal(rows.X.indices, DATA.train.X[np.int64(rows.ids)].indices)
            seen.append(len(rows))
            return rows

    ids, schema = [str(row) for row in range(300)], Schema(label_texts=["a"] * 30)
    rows = replace(DATA.train, ids=ids, texts=[f"text {x}" for x in ids])
    training.fit(Reader(C=[1, 2]), rows, schema)
    assert seen == [240, 60, 240, 60, 300]


def test_a_scoring_setting_fixed_after_the_fit_is_saved(tmp_path):
    model = tailwise.CoH(bits=8).fit(DATA.train.X, DATA.train.Y).set_params(neighbours=7)
    model.save(tmp_path / "m")
    found = tailwise.load_model(tmp_path / "m").decision_function(DATA.test.X)
    np.testing.assert_array_equal(found, model.decision_function(DATA.test.X))
    np.testing.assert_allclose(7 * found[:, :29], np.rint(7 * found[:, :29]), atol=1e-5)
