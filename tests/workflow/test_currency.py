"""Each way in which an old number could outlive its inputs."""

import json
import os
import re
import shutil
import signal
import subprocess
from dataclasses import replace

import pytest

from tests.workflow.support import (
    COMMAND,
    environment,
    planned,
    read_csv,
    run,
    snakemake,
    snakemakes_log,
    start,
    wait_for,
    write_users_rule,
)
from tests.workflow.world import World, write_long_ago

pytestmark = pytest.mark.workflow
TIDY, TABLE = "results/study/metrics.csv", "results/study/tables/tail-precision.md"
FIRST, PLAIN = World(), World(outside=False)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = FIRST.write(tmp_path_factory.mktemp("finished"))
    run(folder)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def precision(folder):
    lines = [x for x in read_csv(folder / TIDY) if (x["metric"], x["labels"]) == ("P@1", "all")]
    return {(x["dataset"], x["method"]): x["percent"] for x in lines if x["method"] != "perfect"}


def fitted(folder):
    rules = "prepare", "fit_shard", "run_plugin", "import_scores"
    return {rule for rule, _ in planned(folder) if rule in rules}


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({"rows": 1}, {"prepare", "fit_shard", "run_plugin", "import_scores"}),
        ({"scores": 1}, {"import_scores"}),
        ({"weight": 9}, {"run_plugin"}),
        ({"sign": "-"}, {"run_plugin"}),
    ],
)
def test_content_decides_under_an_old_date(folder, change, rules):
    assert fitted(replace(FIRST, **change).write(folder)) == rules


def test_comments_and_the_version_decide_nothing(folder, tmp_path):
    library = tmp_path / "library"
    run(folder, **FIRST.write_library(library))
    remarked = replace(FIRST, remark=1)
    assert "Nothing to be done" in run(remarked.write(folder), **remarked.write_library(library))

    before = precision(folder)
    run(folder, TIDY, **replace(FIRST, library="-").write_library(library))
    assert {key for key, x in precision(folder).items() if x != before[key]} == {("a", "centroid")}


def test_a_failed_job_fails_again_and_leaves_the_tables(folder):
    before, study = precision(folder), folder / "results" / "study"
    replace(FIRST, fault=2).write(folder)
    for words in ([], [TIDY]):
        printed = run(folder, *words, fails=True)
        assert "stopped by SIGKILL, perhaps for lack of memory" in printed.splitlines()[-1]
        assert "mine on a did not finish. Its log: results/study/logs/" in printed
        assert "CalledProcessError" not in printed
        assert "CalledProcessError" in snakemakes_log(printed)
        assert precision(folder) == {key: before[key] for key in before if key[1] != "mine"}
        assert "mine on a failed" in read_csv(study / "datasets.csv")[0]["reason"]
        assert words or "mine on a failed" in (study / "report.html").read_text()

    assert fitted(FIRST.write(folder)) == {"run_plugin"}
    run(folder, TIDY)
    assert precision(folder) == before


def test_snakemake_itself_leaves_no_table_after_a_failure(folder):
    replace(FIRST, bad_scores=True).write(folder)
    shutil.rmtree(folder / ".snakemake")
    snakemake(folder, TIDY, fails=True)
    assert not (folder / TIDY).exists()


def test_a_job_left_by_a_killed_run_overwrites_nothing(folder):
    replace(FIRST, sign="-").write(folder)
    (folder / "hold").touch()
    process = start(folder, TIDY)
    wait_for(lambda: list(folder.glob("held-*")))
    process.send_signal(signal.SIGKILL)
    process.wait()
    (held,) = folder.glob("held-*")
    left = int(held.name.removeprefix("held-"))
    os.kill(left, 0)  # It is still there.

    # The edit keeps the date and the size, which Python's own bytecode would fall for.
    run(replace(FIRST, weight=9).write(folder), TIDY)
    assert float(precision(folder)["a", "mine"]) > 50
    with pytest.raises(ProcessLookupError):
        os.kill(left, 0)
    assert len(list(folder.glob("results/study/rankings/a/default/mine/*"))) == 1


def test_ctrl_c_stops_the_jobs_and_says_so_in_plain_lines(folder):
    replace(FIRST, weight=9).write(folder)
    (folder / "hold").touch()
    process = subprocess.Popen(
        [*COMMAND, "run"],
        cwd=folder,
        env=environment(),
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # A shell's `&` ignores it.
    )
    wait_for(lambda: list(folder.glob("held-*")))
    os.killpg(process.pid, signal.SIGINT)
    lines = process.communicate()[1].decode().splitlines()
    assert process.returncode == 130
    assert re.fullmatch(r"0 of \d+ jobs done. Running: mine on a", lines[0])
    if lines[1].startswith("mine on a did not finish."):  # The job may get the signal first.
        del lines[1]
    assert [line.split()[0] for line in lines[1:]] == ["Stopping", "Stopped.", "Snakemake's"]
    assert not list(folder.glob("results/study/work/leases/*"))


def test_a_job_that_ended_after_its_run_was_killed_holds_nothing_up(folder):
    replace(FIRST, weight=9).write(folder)
    (folder / "hold").touch()
    process = start(folder)
    wait_for(lambda: list(folder.glob("held-*")))
    process.send_signal(signal.SIGKILL)
    process.wait()
    next(folder.glob("held-*")).unlink()
    wait_for(lambda: not list(folder.glob("results/study/work/leases/*")))
    run(folder)
    assert (folder / "results" / "study" / "report.html").exists()


@pytest.fixture(scope="module")
def with_users_rule(tmp_path_factory):
    """Two folders in which a user's rule has copied a table: of the first rows, and of others."""
    folders = []
    for world in (PLAIN, replace(PLAIN, rows=1)):
        write_users_rule(folder := world.write(tmp_path_factory.mktemp("users-rule")), TABLE)
        snakemake(folder, "mine")
        folders.append(folder)
    return folders


def without_snakemakes_notes(folder, other):
    shutil.rmtree(folder / ".snakemake")


def with_dates_in_the_future(folder, other):
    without_snakemakes_notes(folder, other)
    for path in (folder / "results").rglob("*"):
        os.utime(path, (4e9, 4e9))


def restored_after_another_run(folder, other):
    """Snakemake's notes are then those of the new data, and the results those of the old."""
    without_snakemakes_notes(folder, other)
    shutil.copytree(other / ".snakemake", folder / ".snakemake")


@pytest.mark.parametrize(
    "meddle", [without_snakemakes_notes, with_dates_in_the_future, restored_after_another_run]
)
def test_a_users_rule_gets_current_numbers(with_users_rule, tmp_path, meddle):
    first, other = with_users_rule
    folder, expected = shutil.copytree(first, tmp_path / "copy"), (other / "mine.txt").read_text()
    assert (folder / "mine.txt").read_text() != expected
    meddle(replace(PLAIN, rows=1).write(folder), other)
    snakemake(folder, "mine", "--rerun-triggers", "mtime")
    assert (folder / "mine.txt").read_text() == expected


def test_a_users_rule_cannot_read_what_only_an_earlier_config_made(folder):
    replace(FIRST, datasets=("b",)).write(folder)
    write_users_rule(folder, "results/study/models/a/default/centroid/default.model")
    assert "Today's config does not make" in snakemake(folder, "mine", fails=True)
    FIRST.write(folder)
    run(folder, "results/study/tables/table-extra.md", "--config", "show={tables: {extra: {}}}")
    write_users_rule(folder, "results/study/tables/table-extra.md")
    assert "Unknown table" in snakemake(folder, "mine", fails=True)


HIDDEN_READS = """
import pathlib, sys

class Mine:
    def __init__(self, weights): ...

    def fit(self, X, Y):
        sys.path.insert(0, "elsewhere")
        import late
        self.sums_ = late.SIGN * float(pathlib.Path("sig" + "n.txt").read_text()) * (X.T @ Y)

    def decision_function(self, X):
        return (X @ self.sums_).toarray()
"""


def test_a_plugin_runs_again_for_what_it_really_read(folder):
    (folder / "elsewhere").mkdir()
    files = {"mine.py": HIDDEN_READS, "elsewhere/late.py": "SIGN = +1", "sign.txt": "+1"}
    for name, text in files.items():
        write_long_ago(folder / name, text)
    run(folder, TIDY)
    first = precision(folder)["a", "mine"]
    write_long_ago(folder / "helper.py", "No longer imported.")
    assert fitted(folder) == set()

    write_long_ago(folder / "elsewhere/late.py", "SIGN = -1")
    run(folder, TIDY)
    assert float(precision(folder)["a", "mine"]) < float(first) / 2
    write_long_ago(folder / "sign.txt", "-1")
    run(folder, TIDY)
    assert precision(folder)["a", "mine"] == first


def test_an_edit_during_a_job_fails_it(folder):
    replace(FIRST, weight=9).write(folder)
    (folder / "hold").touch()
    process = start(folder, TIDY)
    wait_for(lambda: list(folder.glob("held-*")))
    write_long_ago(folder / "helper.py", "SIGN = -1\n")
    next(folder.glob("held-*")).unlink()
    assert process.wait() == 1
    assert (
        "helper.py changed during the run"
        in read_csv(folder / "results/study/datasets.csv")[0]["reason"]
    )


def test_a_damaged_file_fails_its_reader_and_is_made_again(folder):
    study, before = folder / "results" / "study", (folder / TIDY).read_text()
    (data,), (ranking,) = study.rglob("prepared.data"), study.rglob("centroid/*.ranking")
    whole = data.read_bytes()
    for path, damaged in {data: whole[:2000] + bytes(500) + whole[2500:], ranking: b"PK"}.items():
        path.write_bytes(damaged)
        printed = run(folder, TIDY, "--config", "beta=2", fails=True)
        assert "the next run will make it again" in printed
        run(folder, TIDY)
        assert (data.read_bytes(), (folder / TIDY).read_text()) == (whole, before)


def test_data_sets_come_and_go(folder):
    seen = {}
    for datasets, words in ((("a", "b"), []), (("b",), [TIDY])):
        run(replace(FIRST, datasets=datasets).write(folder), *words)
        if not words:
            files = json.loads((folder / "results/study/provenance.json").read_text())["data"]["a"]
            assert files.keys() == {"a-train.txt", "a-test.txt", "scores.txt", "weights.txt"}
        assert {dataset for dataset, _ in precision(folder)} == set(datasets)
        assert all(seen.setdefault(key, x) == x for key, x in precision(folder).items())


def test_a_forced_job_reaches_the_tables(folder):
    rules = {rule for rule, _ in planned(folder, "--forcerun", "run_plugin")}
    assert rules >= {"run_plugin", "evaluate", "gather", "write_report"}


def test_verify_refuses_a_run_of_other_code(folder):
    shutil.copytree(folder / "results" / "study", folder / "results" / "paper")
    run(folder, "publish")
    replace(FIRST, sign="-").write(folder)
    assert "out of date: helper.py has changed" in run(folder, "verify", fails=True)


def test_a_job_that_needs_more_memory_than_there_is_is_refused(folder):
    replace(FIRST, methods=("centroid", "br")).write(folder)
    printed = run(folder, TIDY, "--resources", "mem_mb=250", fails=True)
    assert "too little for" in printed
    assert "MB of memory, but there are 250 MB" in printed
    assert "asks for 99,000,000 MB" in run(
        folder, "--set-resources", "rank:mem_mb=99000000", fails=True
    )
