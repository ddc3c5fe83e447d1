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
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.estimator_checks import check_estimator

import tailwise
from tailwise.base.columns import Batch
from tailwise.base.registry import method_class, method_names
from tailwise.data.dataset import Rows, Schema
from tailwise.model_selection.validation import validation_split
from tests.methods.cases import each_case
from tests.stored.write import SMALL
from tests.support import in_words, toy_data, word_schema

DATA = toy_data()


def for_bare_matrices(cls, names_columns):
    """scikit-learn's checks pass bare matrices, so a method that reads text gets names for their
    columns. TAIL's `transform` needs a label, and so is hidden from the checks of transformers."""

    class Checked(cls):
        transform = property()

        def fit_rows(self, rows, schema, reusable=None):
            if names_columns:
                names = [f"w{label}" for label in range(rows.Y.shape[1])]
                schema = replace(word_schema(rows.X.shape[1]), label_texts=names)
            return super().fit_rows(in_words(rows) if names_columns else rows, schema, reusable)

        def _batch(self, X):
            batch = super()._batch(X)
            rows = Rows(batch.X.to_scipy(), batch.X.to_scipy())
            return Batch.of(in_words(rows)) if names_columns else batch

    Checked.__qualname__ = name = f"Checked{cls.__name__}{names_columns}"
    globals()[name] = Checked  # For pickle.
    return Checked


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning", "ignore:.*not inherit")
@each_case
def test_scikit_learns_checks(case):
    cls = method_class(case.name)
    assert getattr(tailwise, cls.__name__) is cls
    if case.text or hasattr(cls, "transform"):
        cls = for_bare_matrices(cls, case.text)
    estimator = cls(**case.settings | SMALL.get(case.name, {}))
    # One value of each setting: the checks fit dozens of times.
    estimator.set_params(**{key: x[0] for key, x in estimator.listed_settings().items()})
    # The contract tests check this at the precision of float32.
    rounding = {"check_methods_sample_order_invariance": "BLAS may round a row by its place."}
    dense = case.name in ("leml", "reml", "pooled")
    check_estimator(estimator, expected_failed_checks=rounding if dense else None)


def test_an_estimator_shows_the_settings_that_differ_from_the_defaults():
    assert repr(tailwise.BR(tolerance=0.1, n_jobs=2, C=[1, 2])) == "BR(C=[1, 2], n_jobs=2)"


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
    assert type(loaded) is tailwise.Centroid
    loaded.save(tmp_path / "m")
    for model in (loaded, copy.deepcopy(loaded), tailwise.load_model(tmp_path / "m")):
        assert (model.predict(DATA.test.X) != fitted.predict(DATA.test.X)).nnz == 0


@pytest.mark.parametrize("name", method_names())
def test_a_class_documents_every_setting(name):
    lines = re.findall(r"^ +(\w+(?:, \w+)*): ", method_class(name).__doc__, re.MULTILINE)
    assert sorted(", ".join(lines).split(", ")) == sorted(method_class(name)().get_params())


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
        ("import tailwise.base.shards", "scipy"),
        ("import tailwise.metrics, tailwise.data.read", "numba"),
        (
            "import tailwise.cli.evaluate, tailwise.cli.compare, tailwise.cli._compare_runs",
            "tailwise.base.method",
        ),
        (
            "import tailwise.base.loading, tailwise.base.registry as r; "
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

    class Reader(tailwise.BR):
        def stages(self):
            (stage,) = super().stages()
            return [replace(stage, tasks=lambda train: stage.tasks(self.noted(train)))]

        def score_blocks(self, test, labels):
            rows = [int(text.split()[1]) for text in test.texts]
            assert np.array_equal(test.X.indices, DATA.train.X[rows].indices)
            seen.append(len(rows))
            return super().score_blocks(test, labels)

        def noted(self, rows):
            assert self.schema_ is schema and list(rows.texts) == [f"text {x}" for x in rows.ids]
            assert np.array_equal(rows.X.indices, DATA.train.X[np.int64(rows.ids)].indices)
            seen.append(len(rows))
            return rows

    ids, schema = [str(row) for row in range(300)], Schema(label_texts=["a"] * 30)
    rows = replace(DATA.train, ids=ids, texts=[f"text {x}" for x in ids])
    Reader(C=[1, 2]).fit_rows(rows, schema)
    assert seen == [240, 60, 240, 60, 300]


def test_a_scoring_setting_fixed_after_the_fit_is_saved(tmp_path):
    model = tailwise.CoH(bits=8).fit(DATA.train.X, DATA.train.Y).set_params(neighbours=7)
    model.save(tmp_path / "m")
    found = tailwise.load_model(tmp_path / "m").decision_function(DATA.test.X)
    np.testing.assert_array_equal(found, model.decision_function(DATA.test.X))
    np.testing.assert_allclose(7 * found[:, :29], np.rint(7 * found[:, :29]), atol=1e-5)
