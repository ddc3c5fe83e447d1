import re
import subprocess
import sys

import pytest
import yaml

from tailwise import TailwiseError
from tailwise.pipeline import schema
from tailwise.pipeline.config import Defaults, read_yaml
from tailwise.pipeline.study import load_studies
from tests.support import DEFAULTS, ROOT

TEXT = """\
data:
  007:
    train: données.csv
    title: no
    tail_fraction: 5e-1
seeds: [0, 010]
"""
MEANT = {
    "data": {"007": {"train": "données.csv", "title": "no", "tail_fraction": 0.5}},
    "seeds": [0, 10],
}


@pytest.fixture(autouse=True)
def no_mirror(monkeypatch):
    monkeypatch.delenv("TAILWISE_DATA", raising=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \t\n", "\n\n# note\n"])
def test_a_config_means_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "c.yaml").write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert DEFAULTS.checked(read_yaml(tmp_path / "c.yaml")) == MEANT


@pytest.mark.parametrize("encoding", ["cp1252", "iso-8859-2", "mac-roman"])
def test_the_encoding_of_a_config_is_not_guessed(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes("data:\n  mine:\n    title: Café\n".encode(encoding))
    with pytest.raises(TailwiseError, match=r"c.yaml, line 3: .*Save the file as UTF-8"):
        read_yaml(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds: [0]\nseeds: [1]\n", "line 2: not valid YAML: the key 'seeds' is given twice"),
        ("data:\n\tmine: {}\n", "line 2: .*Indent with spaces"),
        ('mirror: "C:\\Users\\data"\n', "line 1: .*single quotes"),
        ("- tail\n", "line 1: must hold lines of the form"),
        ("a: !!python/object/apply:os.getcwd []\n", "line 1: not valid YAML"),
        ("\0\1", "not a YAML text file"),
    ],
)
def test_bad_yaml_names_the_line_and_the_cause(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(TailwiseError, match=f"c.yaml.*{message}"):
        read_yaml(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"seed": 1}, "'seed'. Did you mean 'seeds'?"),
        (
            {"data": {"cve": {"feature": "raw"}}},
            "under data.cve: 'feature'. Did you mean 'features'?",
        ),
        ({"datasets": ["bibtx"]}, "Unknown data set 'bibtx'. Did you mean 'bibtex'?"),
        ({"methods": ["br", "tial"]}, "Unknown method 'tial'"),
        ({"experiments": ["sweep"]}, "Did you mean 'sweeps'?"),
        ({"settings": {"tail": {"gama": 1}}}, "Unknown tail setting 'gama'"),
        ({"settings": {"br": {"C": "-1"}}}, "br: C must be a number above 0, not -1"),
        ({"settings": {"br": {"random_state": 1}}}, "with the config key seeds"),
        ({"sweeps": {"gamma": ["much"]}}, "gamma must be a number"),
        ({"sweeps": {"br": {"c": [1]}}}, "Unknown br setting 'c'"),
        ({"sweeps": {"gamma": [[1, 2]]}}, "takes a list of single values"),
        ({"variants": {"x": {"tial": {}}}}, "Unknown method 'tial'"),
        ({"tail_sizes": {"methods": ["tial"]}}, "Unknown method 'tial'"),
        ({"shards": "many"}, "shards: 'many' is not auto, or a whole number"),
        ({"data": {"../x": {"train": "a"}}}, "is not a name"),
        ({"data": {"mine": {"test": "a"}}}, "has `test` but no `train`"),
        ({"data": {"mine": {"train": "a", "options": {"formt": "xc"}}}}, "Did you mean 'format'?"),
        ({"name": "reference"}, "results/reference is taken"),
        ({"final": {"metric": "ndcg@5"}}, "Did you mean 'nDCG@5'"),
        ({"final": {"metric": "abandonment@5"}}, "Unknown final.metric"),
        ({"final": {"methods": ["bf"]}}, "Unknown method 'bf'"),
        ({"depth": 3}, "depth must be at least"),
        ({"plugins": {"br": {"class": "a.B"}}}, "'br' is taken"),
        ({"plugins": {"x": {"class": "absent.Class"}}}, "Cannot import absent.Class"),
        ({"plugins": {"x": {"class": "fractions.Fraction"}}}, "needs `fit(X, Y)`"),
        ({"plugins": {"x": {}}}, "needs one of `class`, `command` and `example`"),
        ({"plugins": {"x": {"class": "a.B", "conda": "b"}}}, "`conda` is for a program"),
        ({"plugins": {"x": {"example": "parable"}}}, "Did you mean 'parabel'?"),
        ({"data": {"cve": {"features": "tf-idf"}}}, "data.cve.features: 'tf-idf'. Did you mean"),
        ({"seeds": [-1]}, "Config key seeds: Input should be greater than or equal to 0, not -1"),
        ({"predictions": {"x": {"files": {"synthetic": "absent"}}}}, "absent: no such file"),
    ],
)
def test_a_bad_setting_is_refused_with_the_valid_ones(overrides, message):
    with pytest.raises(TailwiseError, match=re.escape(message)):
        load_studies(DEFAULTS, overrides)


def test_the_default_target_is_the_demo_until_data_is_named():
    assert load_studies(DEFAULTS, {"methods": "br"})["default"].name == "demo"
    study = load_studies(DEFAULTS, {"data": {"mine": {"train": "a.txt"}}})["default"]
    assert (study.name, list(study.datasets)) == ("study", ["mine"])


def test_the_demos_headline_compares_pooled_too():
    trials = load_studies(DEFAULTS, {})["demo"].datasets["synthetic"].trials
    assert "pooled" in {trial.method for trial in trials if trial.search}


def test_a_supplied_set_joins_the_paper_only_if_the_mirror_holds_it(tmp_path):
    assert "yahoo-r3" in [spec.name for spec in load_studies(DEFAULTS, {})["paper"].left_out]
    (tmp_path / "yahoo-r3").mkdir()
    (tmp_path / "yahoo-r3" / "ydata-ymusic-rating-study-v1_0-train.txt").touch()
    assert "yahoo-r3" in load_studies(DEFAULTS, {"mirror": str(tmp_path)})["paper"].datasets


def test_propensity_constants_are_never_guessed_from_a_name():
    overrides = {
        "data": {"amazon-mine": {"train": "a"}},
        "datasets": ["amazon-mine", "amazon-670k"],
    }
    specs = load_studies(DEFAULTS, overrides)["default"].datasets.values()
    assert [(s.propensities["a"], s.propensities["b"]) for s in specs] == [(0.55, 1.5), (0.6, 2.6)]


def test_every_key_of_the_schema_has_a_default():
    assert DEFAULTS.config.keys() == schema.Workflow.__annotations__.keys()


@pytest.mark.parametrize("name", ["tuned", "plug-in", "head-sample"])
def test_a_variant_may_not_take_the_name_of_another_trial(name):
    overrides = {"variants": {name: {"br": {"C": 3}}}, "datasets": ["synthetic"]}
    alone, beside = (
        load_studies(DEFAULTS, overrides | {"experiments": experiments})["default"]
        for experiments in ([], ["tuned", "rules", "head-labels"])
    )
    assert name in [trial.variant for trial in alone.datasets["synthetic"].trials]
    with pytest.raises(TailwiseError, match=f"both named '{name}'"):
        _ = beside.datasets["synthetic"].trials


def test_a_key_that_the_schema_lacks_has_the_shape_of_its_default(tmp_path):
    text = (ROOT / "config.yaml").read_text() + "toy: {sizes: [1, 2], word: a}\n"
    (tmp_path / "config.yaml").write_text(text)
    checked = Defaults(tmp_path / "config.yaml").checked
    assert checked({"toy": {"sizes": "3, 4"}}) == {"toy": {"sizes": [3, 4]}}
    for wrong, message in (
        ({"size": [1]}, "Did you mean 'sizes'"),
        ({"sizes": ["x"]}, "toy.sizes"),
    ):
        with pytest.raises(TailwiseError, match=message):
            checked({"toy": wrong})


def test_a_sweep_may_be_one_value_a_list_in_a_text_or_nothing():
    given = {"sweeps": {"gamma": "0.1", "negatives": "1, 2", "C": None, "br": {"C": "3"}}}
    meant = {"gamma": [0.1], "negatives": [1, 2], "C": [], "br": {"C": [3]}}
    assert DEFAULTS.checked(given) == {"sweeps": meant}


def test_the_schemas_file_is_what_the_code_writes():
    written = subprocess.check_output([sys.executable, "-m", schema.__name__], text=True)
    stored = (ROOT / "workflow/schemas/config.schema.yaml").read_text()
    assert yaml.safe_load(written) == yaml.safe_load(stored)


def test_what_the_user_asks_for_beats_a_presets_own_settings_of_a_data_set():
    def spec(dataset, **asked):
        return load_studies(DEFAULTS, {"datasets": [dataset], **asked})["paper"].datasets[dataset]

    assert "sweeps" not in spec("cve").setup.experiments
    asked = spec("cve", experiments=["sweeps"], seeds=[1, 2]).setup
    assert ("sweeps" in asked.experiments, asked.seeds) == (True, [1, 2])
    assert spec("cve", experiments=["sweeps"]).setup.seeds == [0]
    large = spec("amazon-670k", methods=["br"], settings={"pfastrexml": {"C": 5}})
    assert (large.setup.methods, large.settings["pfastrexml"]) == (["br"], {"C": 5, "alpha": 0.8})
