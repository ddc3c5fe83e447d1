"""The rankings are the same however the work is shared out or interrupted."""

import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

from tests.workflow.support import (
    COMMAND,
    environment,
    rankings,
    run,
    snakemakes_log,
    start,
    wait_for,
)

pytestmark = pytest.mark.workflow
CONFIG = ["datasets=[synthetic]", "methods=[pfastrexml]", "seeds=[0]", "experiments=[]"]
CONFIG.append("settings={pfastrexml: {trees: 6, C: 1, alpha: 0.9}}")
RANKING = "results/study/rankings/synthetic/default/pfastrexml/default-seed0.ranking"
RANK = [RANKING, "--config", *CONFIG]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A local run in two shards. The tests compare runs in one, two and three with it."""
    run(folder := tmp_path_factory.mktemp("plain"), *RANK, "shards=2")
    return folder


@pytest.fixture
def expected(finished):
    assert len(rankings(finished)) == 1
    return rankings(finished)


def test_a_killed_run_resumes_without_redoing_finished_shards(tmp_path, expected):
    words = [*RANK, "shards=3", "threads=2"]
    process = start(tmp_path, *words)
    # Once the second stage has started, every shard of the first has finished.
    wait_for(lambda: list(tmp_path.glob("results/study/logs/*/*/*/*/stages/means/*.log")))
    os.killpg(process.pid, signal.SIGSTOP)
    assert "Another run is using" in run(tmp_path, *words, fails=True)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("trees/*.shard")}
    assert len(finished) == 3
    assert not rankings(tmp_path)
    half_written = next(iter(finished)).with_name(".0123456789ab.partial.0.shard")
    half_written.write_bytes(b"PK")

    run(tmp_path, *words)
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert not half_written.exists()
    assert rankings(tmp_path) == expected


def test_a_full_disk_fails_clearly_and_the_run_resumes(tmp_path, expected):
    private = ["unshare", "--map-root-user", "--mount", "bash", "-ec"]
    try:
        subprocess.run([*private, f"mount -t tmpfs none {shlex.quote(str(tmp_path))}"], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs a private mount namespace for a small file system")
    command = shlex.join([*COMMAND, "run", "results/study/metrics.csv", "--config", *CONFIG])
    models = "results/study/models"
    script = f"""
        mkdir -p {models}; mount -t tmpfs -o size=16k none {models}
        if {command} 2> first.log; then exit 1; fi
        find {models} -type f > left-behind.txt
        mount -o remount,size=64m {models}
        {command} 2> second.log
    """
    subprocess.run([*private, script], cwd=tmp_path, env=environment(), check=True)
    first = (tmp_path / "first.log").read_text()
    assert ".model: No space left on device." in first
    assert "Traceback" not in first
    assert (tmp_path / "left-behind.txt").read_text() == ""
    second = snakemakes_log((tmp_path / "second.log").read_text())
    assert "(Rule: merge)" in second
    assert "(Rule: fit_shard)" not in second
    assert rankings(tmp_path) == expected


#: Stand-ins that note their arguments, fail the first job of `rank`, and run the others.
SUBMIT = """#!/bin/bash
script=${!#}; rule=$(basename "$script" | cut -d. -f2)
echo "$rule $*" >> submitted.txt
[ "$rule" != rank ] || ! mkdir failed-once 2> /dev/null || exit 1
bash "$script" > /dev/null 2>&1 &
"""
SCHEDULERS = {
    "cluster-generic": ("qsub", "echo $!", r"ncpus=(\d+):mem=(\d+)mb"),
    "lsf": ("bsub", 'echo "Job <$!> is submitted to queue <normal>."', r"-n (\d+) .* -M (\d+)MB"),
}


@pytest.mark.parametrize("profile", SCHEDULERS)
def test_a_scheduler_gets_the_threads_and_more_memory_on_a_retry(
    tmp_path, finished, expected, profile
):
    name, answer, needs = SCHEDULERS[profile]
    from_scratch = profile == "cluster-generic"
    if not from_scratch:  # The profiles differ only in how they submit, which one job shows.
        shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
        (tmp_path / RANKING).unlink()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / name).write_text(SUBMIT + answer)
    (tmp_path / "bin" / name).chmod(0o755)
    path = f"{tmp_path / 'bin'}{os.pathsep}{environment()['PATH']}"
    words = "threads=8", "shards=2", "--profile", profile, "--seconds-between-status-checks", "1"
    log = snakemakes_log(run(tmp_path, *RANK, *words, PATH=path))
    assert re.search(r"with external jobid '\d+'", log)

    submitted = (tmp_path / "submitted.txt").read_text()
    asked = re.findall(rf"^(\S+) .*{needs}", submitted, re.MULTILINE)
    assert ("rank", "8") in {(rule, cpus) for rule, cpus, _ in asked}
    first, retry = (int(memory) for rule, _, memory in asked if rule == "rank")
    assert retry == 2 * first
    if from_scratch:
        assert ("fit_shard", "8") in {(rule, cpus) for rule, cpus, _ in asked}
        logs = list(tmp_path.glob("results/study/logs/**/trees/*.log"))
        assert [x.read_text().splitlines()[0] for x in logs] == ["fit_shard: 8 threads"] * 2
    assert rankings(tmp_path) == expected
