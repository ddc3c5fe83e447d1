"""A plugin that ends the program has not passed, whatever status it ends it with."""

import subprocess

import pytest

from tests.workflow.support import COMMAND, run, write_text_data

PLUGIN = """
import os, sys

{on_import}

class Quitter:
    def __init__(self):
        {when_made}

    def fit(self, X, Y):
        {in_fit}
        self.sums_ = X.T @ Y

    def decision_function(self, X):
        {in_scoring}
        return (X @ self.sums_).toarray()
"""
PLACES = "on_import", "when_made", "in_fit", "in_scoring"


def write_plugin(folder, place, call):
    (folder / "quitter.py").write_text(
        PLUGIN.format(**dict.fromkeys(PLACES, "pass") | {place: call})
    )


@pytest.mark.parametrize("call", ["sys.exit(0)", "os._exit(0)"])
@pytest.mark.parametrize("place", PLACES)
def test_check_fails(place, call, tmp_path):
    write_plugin(tmp_path, place, call)
    command = [*COMMAND, "check", "quitter.Quitter"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("error: ")
    assert "quitter.Quitter" in done.stderr


@pytest.mark.workflow
@pytest.mark.parametrize("call", ["sys.exit(0)", "os._exit(0)"])
@pytest.mark.parametrize("place", ["on_import", "in_fit"])
def test_a_run_fails(place, call, tmp_path):
    write_plugin(tmp_path, place, call)
    write_text_data(tmp_path)
    config = "data={a: {train: train.csv}}", "plugins={q: {class: quitter.Quitter}}"
    only = "methods=[]", "experiments=[]"
    printed = run(tmp_path, "--until", "run_plugin", "--config", *config, *only, fails=True)
    assert "exit" in printed.lower().rpartition("error: ")[2]
