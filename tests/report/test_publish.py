import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tailwise.errors import TailwiseError
from tailwise.metrics.hits_file import HitsFile
from tailwise.pipeline.jobs import reporting
from tailwise.report.figure import Figure
from tailwise.report.page import render
from tailwise.report.publish import publish, republish
from tailwise.report.reference.packing import pack, unpack
from tailwise.report.results import NOT_ASKED_FOR
from tailwise.report.verify import verify
from tailwise.utils.files import read_json, write_json
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, contents_of, read, write_tables

SKILLS = {"a": {"br": FAIR, "tail": WEAK}, "b": {"tail": STRONG, "br": FAIR, "br/tuned": FAIR}}
CONFIG = {"methods": ["tail", "br"], "data": {"a": {"train": "/home/my_name/a b/x.csv"}}}
ELSEWHERE = "Put it at /home/my_name/mirror/c.zip, from https://example.org/sets/c.zip."


def show(folder):
    """The report without its pictures. Drawing is slow, and tested apart."""
    (folder / "figures").mkdir()
    for name, item in contents_of(folder).items.items():
        for suffix in ("png", "pdf") if isinstance(item, Figure) else ():
            (folder / "figures" / f"{name}.{suffix}").touch()
    write_tables(folder)
    reporting.write_claims(reporting.contents_of(folder), folder / "claims.csv")
    (folder / "report.html").write_text(render(reporting.contents_of(folder)))


def show_nothing(folder):
    (folder / "claims.csv").write_text("source\n")


def made(folder, names):
    run = MadeUpRun(folder, datasets=list(names), **CONFIG)
    for name in names:
        run.add(name, SKILLS[name], names=[f"{name}-label-{x}" for x in range(40)])
    for name in SKILLS.keys() - names:
        run.leave_out(name, NOT_ASKED_FOR)
    show(run.leave_out("c", ELSEWHERE).finish())
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {names: made(tmp_path_factory.mktemp(names), names) for names in ("a", "b", "ab")}


@pytest.fixture(scope="module")
def joint(runs, tmp_path_factory):
    publish(runs["ab"], folder := tmp_path_factory.mktemp("joint") / "reference", show)
    return folder


@pytest.fixture
def reference(joint, tmp_path):
    return shutil.copytree(joint, tmp_path / "results" / "reference")


@pytest.fixture
def run(runs, tmp_path):
    return shutil.copytree(runs["b"], tmp_path / "run")


def files(folder):
    return {str(x.relative_to(folder)): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


def recording(folder, config=(), **facts):
    provenance = read_json(folder / "provenance.json") | facts
    provenance["config"].update(config)
    write_json(folder / "provenance.json", provenance)
    return folder


def edit(path, change):
    change(read(path)).to_csv(path, index=False)


def refused(run, reference, words):
    before = files(reference.parent)
    with pytest.raises(TailwiseError, match=words):
        publish(run, reference, show_nothing)
    assert files(reference.parent) == before


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_one_at_a_time_equals_all_at_once(runs, joint, tmp_path, order):
    publish(runs[order[0]], tmp_path / "reference", show_nothing)
    said = publish(runs[order[1]], tmp_path / "reference", show)
    assert said == f"Published {order[1]}. Kept {order[0]}."
    assert files(tmp_path / "reference") == files(joint)


def test_the_report_is_that_of_the_joint_run(runs, joint):
    assert {"paired-tests.csv", "rare-labels.csv"} < files(joint / "tables").keys()
    for name, content in files(runs["ab"]).items():
        if name.startswith("tables") or name in ("claims.csv", "metrics.csv", "costs.csv"):
            assert (joint / name).read_bytes() == content.replace(b"/home/my_name/mirror/", b"")
    for link in (joint / "README.md").read_text().split("](")[1:]:
        assert link.startswith("#") or (joint / link.partition(")")[0]).exists()
    assert all(verify(run, joint).drift == [] for run in runs.values())


def test_local_paths_and_bulk_stay_behind(joint, tmp_path):
    assert not any(b"/home/my" in content for content in files(joint).values())
    assert "at c.zip, from https://example.org/sets/c.zip" in (joint / "datasets.csv").read_text()
    assert not [*joint.glob("hits"), *joint.glob("label*")]


def test_results_by_label_stay_behind_even_if_listed(run, reference):
    publish(run, reference, show, ["labels.csv", "label_samples.csv"])
    assert not list(reference.glob("label*"))
    assert 'id="labels"' not in (reference / "report.html").read_text()


def test_a_pack_gives_its_files_back(tmp_path):
    skills = {"br": FAIR, "tail": WEAK, "tail/tail-size": FAIR}
    run = MadeUpRun(tmp_path).add("a", skills, seeds=(0, 1)).add("a", {"br": FAIR}, "xc1").finish()
    pack((run / "hits/a").iterdir(), "naïve\n", tmp_path / "pack")
    assert unpack(tmp_path / "pack", tmp_path / "back") == "naïve\n"
    assert files(tmp_path / "back")["xc1.hits"] == files(run / "hits/a")["xc1.hits"]
    back, whole = (HitsFile(x / "default.hits") for x in (tmp_path / "back", run / "hits/a"))
    assert (back.keys, back.digests, len(whole.digests)) == (whole.keys, None, 600)
    for key in whole.keys:
        np.testing.assert_equal(vars(back.read(key)), vars(whole.read(key)))


def test_each_data_set_keeps_its_own_provenance(run, reference):
    before, first = files(reference), read_json(reference / "provenance.json")["runs"]["a"]
    config = {"methods": ["tail", "ridge", "br"], "head_sample": 5}
    recording(run, config, commit="1a7e", date="2031-02-03", machine="An <abacus>")
    publish(run, reference, show)
    provenance = read_json(reference / "provenance.json")
    assert (provenance["commit"], provenance["runs"]["a"]) == (None, first)
    assert provenance["config"]["methods"] == config["methods"]
    assert files(reference)["packed/a.xz"] == before["packed/a.xz"]
    for text in ((reference / name).read_text() for name in ("README.md", "report.html")):
        for words in ("1a7e", "2031-02-03", "&lt;abacus&gt;", first["date"], "0.1 CPU minutes"):
            assert words in text
        assert "different values of head" in text


def test_verify_owes_each_data_set_what_its_own_configuration_gave(runs, run, reference, tmp_path):
    publish(recording(run, {"seeds": [7]}), reference, show_nothing)
    other = shutil.copytree(runs["a"], tmp_path / "other")
    edit(other / "metrics.csv", lambda table: table.query("method != 'tail'"))
    assert "method=tail" in verify(other, reference).drift[0]


def test_a_data_set_is_replaced_whole_and_losses_are_named(run, reference):
    edit(run / "metrics.csv", lambda table: table.query("variant != 'tuned'"))
    assert "b no longer has br (tuned)." in publish(run, reference, show_nothing)
    assert "tuned" not in set(read(reference / "metrics.csv")["variant"])


def test_new_tables_and_columns_join_old_results(runs, run, reference):
    (run / "trials.csv").write_text("dataset,score\nb,1.50\n")
    edit(run / "costs.csv", lambda table: table.assign(watts="007"))
    publish(run, reference, show_nothing, ["trials.csv", "optional.csv"])
    publish(runs["a"], reference, show_nothing)
    assert (reference / "trials.csv").read_text() == "dataset,score\nb,1.50\n"
    assert list(read(reference / "costs.csv")["watts"]) == ["", "", "007", "007", "007"]


@pytest.mark.parametrize(
    ("config", "words"),
    [({"ks": [1, 3]}, r"a ran with ks = \[1, 3, 5\] and b with \[1, 3\]"), ({"beta": 2}, "beta")],
)
def test_other_columns_cannot_be_joined(run, reference, config, words):
    refused(recording(run, config), reference, words)


def test_a_name_means_one_thing(runs, run, reference, tmp_path):
    def defining(folder, unused, used):
        return recording(folder, {"plugins": {"x": {"class": unused}, "br": {"class": used}}})

    publish(defining(shutil.copytree(runs["a"], tmp_path / "a"), "A", "A"), reference, show_nothing)
    publish(defining(run, "B", "A"), reference, show_nothing)
    refused(defining(run, "A", "B"), reference, "plugins.br")


@pytest.mark.parametrize("status", ["ok", "not run"])
def test_an_unfinished_data_set_replaces_nothing(runs, reference, tmp_path, status):
    run = shutil.copytree(runs["ab"], tmp_path / "run")
    table = read(run / "datasets.csv")
    table.loc[1, ["status", "reason"]] = status, "It crashed."
    table.to_csv(run / "datasets.csv", index=False)
    refused(run, reference, "b did not finish.*It crashed")
    publish(run, tmp_path / "first", show_nothing)
    assert "It crashed." in (tmp_path / "first" / "datasets.csv").read_text()


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"other")])
def test_a_lost_pack_stops_all_but_its_own_data_set(runs, joint, reference, harm):
    harm(reference / "packed" / "a.xz")
    refused(runs["b"], reference, "a.xz: is missing, or")
    publish(runs["a"], reference, show_nothing)
    assert files(reference / "packed") == files(joint / "packed")


def test_an_older_reference_is_replaced_only_whole(runs, joint, reference):
    shutil.rmtree(reference / "packed")
    shutil.copy(runs["ab"] / "provenance.json", reference)
    refused(runs["b"], reference, "holds a without the per-row hits")
    for form in ("csv", "md", "tex"):
        (reference / "tables" / f"stale.{form}").touch()
    publish(runs["ab"], reference, show)
    assert files(reference) == files(joint)


def test_republish_needs_no_run(joint, reference):
    shutil.rmtree(reference / "tables")
    republish(reference, show)
    assert files(reference) == files(joint)

    edit(reference / "datasets.csv", lambda table: table.query("dataset != 'a'"))
    assert "Removed a" in republish(reference, show_nothing)
    assert set(read(reference / "metrics.csv")["dataset"]) == {"b"}
    assert '"a"' not in json.dumps(read_json(reference / "provenance.json"))


def test_a_failed_publish_leaves_the_reference_as_it_was(run, joint, reference, monkeypatch):
    with pytest.raises(ZeroDivisionError):
        publish(run, reference, lambda _: 1 / 0)
    rename = Path.rename
    monkeypatch.setattr(Path, "rename", lambda x, to: rename(x, to) if x.name != "new" else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        publish(run, reference, show_nothing)
    assert (files(reference), list(reference.parent.iterdir())) == (files(joint), [reference])
    (run / "report.html").unlink()
    refused(run, reference, "is missing")


def test_a_swap_that_was_killed_loses_nothing(run, reference):
    scratch = reference.with_name(".publish-reference-killed")
    (scratch / "new").mkdir(parents=True)
    reference.rename(scratch / "old")
    assert "Kept a." in publish(run, reference, show_nothing)


def test_publish_does_not_replace_a_folder_of_other_things(run, tmp_path):
    (folder := tmp_path / "home" / "thesis").mkdir(parents=True)
    (folder / "thesis.tex").touch()
    refused(run, folder, "not a reference")
