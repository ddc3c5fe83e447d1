"""`tailwise check` passes sound classes, and each check fails on the fault that it is for."""

import itertools
from typing import ClassVar

import numpy as np
import pytest
from scipy import sparse

from tailwise.cli import main
from tailwise.pipeline.plugin_checks import _CHECKS, check_plugin


class Sound:
    search_space: ClassVar = {"smoothing": [1, 10]}
    probabilities = True

    def __init__(self, smoothing=1, n_jobs=1):
        self.smoothing, self.n_jobs = smoothing, n_jobs

    def fit(self, X, Y):
        self.means = (X.T @ Y).toarray() / (Y.getnnz(axis=0) + self.smoothing)

    def decision_function(self, X):
        return X @ self.means


class Crashing(Sound):
    def fit(self, X, Y):
        return np.linalg.inv(np.zeros((2, 2)))


class Shifted(Sound):
    def decision_function(self, X):
        return np.roll(X @ self.means, 1, axis=1)


class Unseeded(Sound):
    draws = itertools.count()

    def __init__(self, smoothing=1):
        self.smoothing = smoothing + next(self.draws)


class Racing(Sound):
    def decision_function(self, X):
        return X @ self.means / self.n_jobs


class Scaling(Sound):
    def decision_function(self, X):
        return X @ self.means / (X @ self.means).max()


class Cutting(Sound):
    def top_scores(self, X, k, labels):
        scores = X @ self.means
        return sparse.csr_array(scores * (scores >= np.sort(scores)[:, [-k]]))


class Overconfident(Sound):
    def decision_function(self, X):
        return X @ self.means * 10


class Dividing(Sound):
    search_space: ClassVar = {}

    def __init__(self):
        self.smoothing = 0


class Untunable(Sound):
    search_space: ClassVar = {"smoothing": [1, None]}


FAULTS = {
    Crashing: ("scores", "test_plugin_checks.py, line 30, in fit: LinAlgError"),
    Shifted: ("learning", "column j must be label j"),
    Unseeded: ("repeatability", "Take `random_state`"),
    Racing: ("threads", "with two threads"),
    Scaling: ("blocks of rows", "in another block"),
    Cutting: ("label sets", "before it cuts to k"),
    Overconfident: ("probabilities", "set `probabilities = False`"),
    Dividing: ("gaps in the data", "NaN"),
    Untunable: ("search space", "With smoothing = None"),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("faulty", FAULTS)
def test_a_fault_fails_its_own_check_and_no_other(faulty):
    findings = check_plugin({"class": f"{__name__}.{faulty.__name__}"}, {})
    (failed,) = (x for x in findings if x.outcome == "FAILED")
    assert failed.check == FAULTS[faulty][0]
    assert FAULTS[faulty][1] in failed.text


def test_every_check_has_a_fault_above_and_passes_a_sound_class():
    assert [check for check, _ in FAULTS.values()] == list(_CHECKS)
    assert [x.outcome for x in check_plugin({"class": f"{__name__}.Sound"}, {})] == ["ok"] * len(
        _CHECKS
    )


def test_the_command_prints_findings_and_its_status_says_whether_any_failed(capsys):
    assert main(["check", "sklearn.linear_model.RidgeClassifier", "--set", "alpha=2"]) == 0
    assert "ok       learning" in capsys.readouterr().out
    assert main(["check", f"{__name__}.Racing"]) == 1
    printed = capsys.readouterr()
    assert "FAILED   threads" in printed.out
    assert printed.err.endswith("Racing failed on: threads.\n")
    assert main(["check", f"{__name__}.Sound", "--set", "smoothing"]) == 1
    assert "--set takes KEY=VALUE" in capsys.readouterr().err


def test_a_plugin_of_the_config_is_checked_with_its_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plugin = f"{{class: {__name__}.Sound, settings: {{smoothing: -1e9}}}}"
    (tmp_path / "tailwise.yaml").write_text(f"plugins: {{mine: {plugin}}}")
    assert main(["check", "mine"]) == 1
    assert main(["check", "mine", "--set", "smoothing=2"]) == 0
