import shutil
from pathlib import Path

import pytest

from tailwise.errors import TailwiseError
from tailwise.report.lines import Metric
from tailwise.report.publish import publish
from tailwise.report.verify import verify
from tests.report.runs import FAIR, MadeUpRun, contents_of, read, write_everything

CONFIG = {"datasets": ["a", "b"], "methods": ["br", "tail"], "seeds": [0], "experiments": ["tuned"]}
SKILLS = {"br": FAIR, "tail": FAIR, "br/tuned": FAIR}
ONE_NUMBER = "dataset == 'a' and method == 'tail' and metric == 'P@1'"


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return (
        MadeUpRun(tmp_path_factory.mktemp("ref"), **CONFIG)
        .add("a", SKILLS)
        .add("b", SKILLS)
        .finish()
    )


def changed(reference, folder, rows, percent, file="metrics.csv", column="percent"):
    """A copy with `percent` applied to the `rows`; without it, the rows are dropped."""
    run = shutil.copytree(reference, folder / "run")
    table = read(run / file)
    chosen = table.eval(rows)
    if percent:
        table.loc[chosen, column] = [str(percent(float(x))) for x in table[column][chosen]]
    (table if percent else table[~chosen]).to_csv(run / file, index=False)
    return run


def test_a_run_agrees_with_itself(reference):
    lines = sum(len(read(reference / f"{name}.csv")) for name in ("metrics", "data_statistics"))
    assert verify(reference, reference) == ([], lines)


@pytest.mark.parametrize(
    ("percent", "words"),
    [
        (lambda x: x + 0.3, None),
        (lambda x: x - 1.5, "metric=P@1: "),
        (lambda x: "", "undefined, but the reference has"),
        (None, "lacks 1 numbers"),
    ],
)
def test_one_number(reference, tmp_path, percent, words):
    drift, _ = verify(changed(reference, tmp_path, ONE_NUMBER, percent), reference)
    assert [words in line for line in drift] == ([True] if words else [])


@pytest.mark.parametrize(("seeds", "lines"), [("seed == '0'", 0), ("seed != ''", 1)])
def test_one_seed_may_stray_further_than_all_seeds_together(tmp_path, seeds, lines):
    reference = MadeUpRun(tmp_path / "reference").add("a", {"tail": FAIR}, seeds=range(6)).finish()
    spread = read(reference / "metrics.csv").query(ONE_NUMBER)["percent"].astype(float).std()
    run = changed(reference, tmp_path, f"{ONE_NUMBER} and {seeds}", lambda x: x + 1.9 * spread)
    assert ["seed=mean" in line for line in verify(run, reference).drift] == [True] * lines


def test_an_unstable_method_may_move_further(reference, tmp_path):
    run = changed(reference, tmp_path, ONE_NUMBER, lambda x: x - 1.5)
    assert verify(run, reference, unstable=["br"]).drift
    assert not verify(run, reference, unstable=["tail"]).drift


@pytest.mark.parametrize(("found", "agrees"), [(92, True), (84, False)])
def test_an_unstable_method_may_move_within_a_lopsided_interval(tmp_path, found, agrees):
    for name, percent in {"reference": 100, "run": found}.items():
        line = Metric(method="m", metric="coverage@5", percent=percent, low=86.7, high=100)
        MadeUpRun(tmp_path / name).describe("a").measure("a", "methods", [line]).finish()
    assert (verify(tmp_path / "run", tmp_path / "reference", ["m"]).drift == []) == agrees


def test_numbers_from_the_data_alone_must_be_equal(reference, tmp_path):
    ceiling = ONE_NUMBER.replace("'tail'", "'perfect' and labels == 'tail'")
    assert (
        len(verify(changed(reference, tmp_path / "1", ceiling, lambda x: x + 0.01), reference)[0])
        == 1
    )
    statistic = "statistic == 'labels'", lambda x: x + 1, "data_statistics.csv", "value"
    assert len(verify(changed(reference, tmp_path / "2", *statistic), reference)[0]) == 2


@pytest.mark.parametrize("rows", ["method == 'tail'", "variant == 'tuned'", "dataset == 'b'"])
def test_work_that_was_asked_for_but_lost_is_drift(reference, tmp_path, rows):
    drift, _ = verify(changed(reference, tmp_path, rows, None), reference)
    assert drift
    assert all("lacks" in line for line in drift)


def test_a_narrower_run_is_compared_on_what_it_covers(reference, tmp_path):
    config = CONFIG | {"datasets": ["a"], "methods": ["br"], "experiments": []}
    drift, compared = verify(
        MadeUpRun(tmp_path, **config).add("a", {"br": FAIR}).finish(), reference
    )
    assert drift == []
    assert 100 < compared < verify(reference, reference).compared / 2


def test_propensities_are_compared_point_by_point(reference, tmp_path):
    def with_values(name, second):
        folder = shutil.copytree(reference, tmp_path / name)
        with (folder / "propensities.csv").open("a") as stream:
            for value in (0.1, second):
                stream.write(f"a,controlled,direct,0,propensity,10,{value}\n")
        return folder

    theirs = with_values("theirs", 0.3)
    assert verify(with_values("same", 0.3), theirs).drift == []
    [line] = verify(with_values("moved", 0.32), theirs).drift
    assert "0.32, but the reference has 0.3 " in line


def test_comparing_nothing_fails(reference, tmp_path):
    drift, compared = verify(MadeUpRun(tmp_path).add("c", SKILLS).finish(), reference)
    assert compared == 0
    assert "No result was compared" in drift[0]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run = MadeUpRun(
        tmp_path_factory.mktemp("run"), data={"a": {"train": "/home/my_name/a b/x.csv"}}
    )
    run.leave_out("b", "Put it at /home/my_name/mirror/b.zip, from https://example.org/sets/b.zip.")
    folder = run.add("a", {"br": FAIR, "tail": FAIR}).finish()
    (folder / "figures").mkdir()
    for name in contents_of(folder).items.keys() & {"headline", "figure1", "long-tails"}:
        (folder / "figures" / f"{name}.png").touch()  # Drawing is slow, and tested apart.
        (folder / "figures" / f"{name}.pdf").touch()
    return write_everything(folder, figures=False)


def test_publish_replaces_the_reference_without_local_paths_or_bulk(finished, tmp_path):
    target = tmp_path / "reference"
    (target / "tables").mkdir(parents=True)
    (target / "tables" / "stale.md").touch()
    publish(finished, target)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not {"stale.md", "label_counts.csv", "default.hits"} & {path.name for path in files}
    assert not any(b"/home/my" in path.read_bytes() for path in files)
    assert "at b.zip, from https://example.org/sets/b.zip" in (target / "datasets.csv").read_text()
    for link in (target / "README.md").read_text().split("](")[1:]:
        assert (target / link.partition(")")[0]).exists()
    assert verify(finished, target).drift == []


def test_a_failed_publish_leaves_the_reference_as_it_was(
    finished, reference, tmp_path, monkeypatch
):
    target = tmp_path / "reference"
    target.mkdir()
    (target / "metrics.csv").write_text("old")
    with pytest.raises(TailwiseError, match="is missing"):
        publish(reference, target)
    rename = Path.rename
    monkeypatch.setattr(Path, "rename", lambda x, to: rename(x, to) if x.name != "new" else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        publish(finished, target)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["old"]


def test_publish_does_not_replace_a_folder_of_other_things(finished, tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(TailwiseError, match="not a reference"):
        publish(finished, tmp_path)
