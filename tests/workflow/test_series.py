"""After any series of edits, failures and kills, the tables are a fresh run's, or they are gone.

TAILWISE_SERIES="SEED STEPS" runs another series, such as a long one.
"""

import os
import random
import shutil
import signal
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest

from tests.workflow.support import run, snakemake, start, wait_for, write_users_rule
from tests.workflow.world import World

pytestmark = pytest.mark.workflow
SEED, STEPS = map(int, os.environ.get("TAILWISE_SERIES", "0 4").split())
TIDY = "results/study/metrics.csv"
TABLES = [f"results/study/tables/{name}.csv" for name in ("tail-precision", "all-labels")]
MENDED = "the next run will make it again"
VALUES = {
    "rows": [0, 1],
    "scores": [0, 1],
    "power": [0, 1],
    "sign": "+-",
    "weight": [1, 9],
    "fault": [0, 0, 0, 1, 2],
    "bad_scores": [False, False, False, True],
    "remark": range(10),
    "datasets": [("a",), ("b",), ("a", "b")],
    "methods": [("centroid",), ("br",), ("br", "centroid")],
    "experiments": [(), ("tail-sizes",), ("propensity-sweep",)],
    "C": [1, 9],
    "library": "+-",
}


def tables(folder):
    """All that a run shows, but for what times it."""
    study = folder / "results" / "study"
    files = [*study.glob("*.csv"), *study.glob("tables/*.csv"), *study.glob("hits/*/*")]
    return {x.relative_to(study): x.read_bytes() for x in files if x.name != "costs.csv"}


def kill_a_run(folder, rng, variables):
    """At any moment, kill all of a run, or only its main process with a job left behind."""
    (folder / "fitting").unlink(missing_ok=True)
    process = start(folder, **variables)
    if alone := rng.random() < 0.5:
        (folder / "hold").touch()
        deadline = time.monotonic() + 15
        wait_for(lambda: (folder / "fitting").exists() or time.monotonic() > deadline)
    else:
        time.sleep(rng.uniform(1, 8))
    with suppress(ProcessLookupError):
        (os.kill if alone else os.killpg)(process.pid, signal.SIGKILL)
    process.wait()
    (folder / "hold").unlink(missing_ok=True)


def damage(folder, rng):
    """Delete, cut or zero any file of the run. Says whether a job may fail on reading it."""
    study = folder / "results" / "study"
    files = [x for x in study.rglob("[!.]*") if x.is_file() and "logs" not in x.parts]
    if files:
        file, way = rng.choice(sorted(files)), rng.randrange(3)
        half = file.read_bytes()[: file.stat().st_size // 2]
        file.unlink() if way == 0 else file.write_bytes(half + bytes(len(half) * (way - 1)))


def past_damage(attempt):
    """A job that meets a damaged file removes it and fails. Each run then gets further."""
    for _ in range(8):
        if MENDED not in attempt(unless=MENDED):
            return
    raise AssertionError("The damage is never mended.")


def compare_a_run(kept, fresh, words, fails, variables):
    past_damage(partial(run, kept, *words, fails=fails, **variables))
    release_jobs(kept)
    run(fresh, *words, fails=fails, **variables)
    found, expected = tables(kept), tables(fresh)
    assert expected
    assert {name: found.get(name) for name in expected} == expected
    assert words or found == expected


def compare_a_users_rule(kept, fresh, inputs, fails, variables):
    for folder in (kept, fresh):
        write_users_rule(folder, *inputs, workflow=variables["PYTHONPATH"].parent)
        words = "mine", "--nolock", "--rerun-incomplete"  # An earlier run may have been killed.
        past_damage(partial(snakemake, folder, *words, fails=fails, **variables))
    release_jobs(kept)
    assert fails or (kept / "mine.txt").read_bytes() == (fresh / "mine.txt").read_bytes()


def release_jobs(folder):
    """Whatever a killed run has left behind may now try to finish."""
    for held in folder.glob("held-*"):
        held.unlink()


def test_a_series_of_edits_failures_and_kills(tmp_path):
    rng, world, folder = random.Random(SEED), World(), tmp_path / "kept"
    for step in range(STEPS):
        for change in range(2):
            world = replace(world, **{x: rng.choice(VALUES[x]) for x in rng.sample([*VALUES], 2)})
            world.write(folder)
            variables = world.write_library(tmp_path / "library")
            if change == 0 and rng.random() < 0.4:
                kill_a_run(folder, rng, variables)
        if rng.random() < 0.4:
            damage(folder, rng)
        if rng.random() < 0.15:
            shutil.rmtree(folder / ".snakemake", ignore_errors=True)
        targets = rng.choice([[], [TIDY], TABLES[:1], TABLES[1:]])
        compare = compare_a_users_rule if targets and rng.random() < 0.5 else compare_a_run
        print(step, compare.__name__, targets, world)
        fresh = world.write(tmp_path / "fresh")
        compare(folder, fresh, targets, world.fails, variables)
        shutil.rmtree(fresh)
