"""A program written against a release keeps working: the surface may grow, and never shrinks."""

import json
from pathlib import Path

import pytest

import tailwise
from tests.released import surface
from tests.support import toy_data

#: Arguments, each with the default that it had. CHANGELOG.md gives the new one, if it had any.
CHANGED_DEFAULTS = {("features", "'unit'"), ("y", None), ("precision", None)} | {
    ("reach", "512"),
    # The rivals, which chose among these and now start as published.
    *(("C", "(1.0, 0.1, 10.0)"), ("alpha", "(0.8, 0.9, 1.0)"), ("sparse_penalty", "(1.0, 10.0)")),
    *(("penalty", "(1.0, 0.25, 4.0, 16.0)"), ("penalty", "(1.0, 0.2, 5.0)")),
    *(("neighbours", "(30, 3, 10, 100, 300)"), ("neighbours", "(25, 4, 10, 70)")),
    *(("label_neighbours", "(50, 250)"), ("distance", "('euclidean', 'cosine')")),
    *(("l1", "(0.01, 0.1)"), ("refit", "(False, True)")),
}
#: A flag whose default now depends on a new one, and is unchanged without that.
STILL_DEFAULT = {"evaluate --labels": {"default": "all"}}
#: Methods that no user's page showed. They served the code of the methods themselves.
FORMER_HOOKS = {"classifiers", "extend", "settled", "shortcut", "tail_for_part"}
#: Rules that made nothing for users. CHANGELOG.md names them.
FORMER_RULES = {"finish_split", "require_every_dataset"}


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def test_exported_names_take_the_arguments_that_they_took(released):
    today = surface.calls()
    for name, arguments in released["calls"].items():
        if name.partition(".")[2] in FORMER_HOOKS:
            continue
        assert name in today
        by_place = [each for each in arguments if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert [x[:2] for x in today[name][: len(by_place)]] == [x[:2] for x in by_place], name
        lost = [each for each in arguments if each not in today[name]]
        assert {(x, default) for x, _, default in lost} <= CHANGED_DEFAULTS, name
        assert {x for x, _, _ in lost} <= {x for x, _, _ in today[name]}, name
        added = [each for each in today[name] if each not in arguments]
        assert all(default or "VAR" in kind for _, kind, default in added), name


def test_results_keep_their_attributes():
    data = toy_data()
    model = tailwise.BR(C=[1, 2]).fit(data.train.X, data.train.Y, schema=data.schema)
    for result, attributes in (
        (data, "train test schema synthetic save load"),
        (data.train, "X Y label_counts take"),
        (data.schema, "label_names feature_names label_base feature_base text options"),
        (model, "name tail_labels_ chosen_ schema_ label_counts_ n_features_in_"),
        (model.top_k(data.test.X), "labels scores label_set probabilities"),
        (tailwise.JPV().fit(data.train.Y), "propensities_ parameters_"),
    ):
        assert [name for name in attributes.split() if not hasattr(result, name)] == []


def test_commands_take_the_flags_that_they_took(released):
    today = surface.flags()
    for flag, was in released["flags"].items():
        now = today[flag] | STILL_DEFAULT.get(flag, {})
        assert (now["default"], now["values"]) == (was["default"], was["values"]), flag
        assert now["required"] <= was["required"], flag
        assert not now["choices"] or set(now["choices"]) >= set(was["choices"]), flag
    commands = {flag.split()[0] for flag in released["flags"]}
    added = (flag for flag in today.keys() - released["flags"] if flag.split()[0] in commands)
    assert not [flag for flag in added if today[flag]["required"]]


def test_config_keys_stay(released):
    assert set(released["config"]) <= set(surface.config_keys())


@pytest.mark.workflow
def test_rules_and_targets_keep_their_names(released):
    assert set(released["rules"]) - FORMER_RULES <= set(surface.rules())


def test_the_reference_keeps_its_columns_and_claims(released):
    today = surface.reference()
    for table, columns in released["columns"].items():
        assert today["columns"][table][: len(columns)] == columns
    judged = {name for name in released["claims"] if not name.startswith("pooled-")}
    assert judged <= set(today["claims"])
