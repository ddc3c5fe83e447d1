"""The cache of compiled kernels, as separate processes see it."""

import os
import subprocess
import sys

import pytest

KERNELS = """
from tailwise.utils.kernels import kernel

from toy.constants import SCALE
from toy import steps


@kernel
def compute(values, at):
    return steps.step(values[at]) * SCALE
"""
STEPS = """
from tailwise.utils.kernels import helper


@helper
def step(value):
    return value + 1
"""
CALL = "import numpy, toy.kernels as k; print(k.compute(numpy.arange(5), {at}))"


@pytest.fixture
def toy(tmp_path):
    (package := tmp_path / "toy").mkdir()
    sources = {"__init__": "", "constants": "SCALE = 10\n", "steps": STEPS, "kernels": KERNELS}
    for name, source in sources.items():
        (package / f"{name}.py").write_text(source)
    return package


def start(toy, code=None, **variables):
    plain = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    variables = {"NUMBA_CACHE_DIR": str(toy.parent / "cache")} | variables
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code or CALL.format(at=2)],
        cwd=toy.parent,
        env=plain | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def outcome(process):
    """What it printed, and how often it said that it compiles."""
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return out.strip(), err.count("Compiling")


def test_an_edit_to_another_file_is_compiled_and_nothing_else_is(toy):
    assert outcome(start(toy)) == ("30", 1)
    assert outcome(start(toy)) == ("30", 0)
    (toy / "constants.py").write_text("SCALE = 20\n")
    assert outcome(start(toy)) == ("60", 1)
    (toy / "steps.py").write_text(STEPS.replace("+ 1", "+ 2"))
    assert outcome(start(toy)) == ("80", 1)
    assert not list(toy.glob("*/"))  # Nothing is written into the install.


def test_jobs_that_start_together_compile_once(toy):
    jobs = [start(toy) for _ in range(3)]
    assert sorted(map(outcome, jobs)) == [("30", 0), ("30", 0), ("30", 1)]


def test_without_a_folder_to_write_in_it_compiles_each_time(toy):
    nowhere = str(toy / "steps.py" / "cache")
    assert outcome(start(toy, NUMBA_CACHE_DIR=nowhere)) == ("30", 1)
    assert not list(toy.glob("*/"))


def test_bounds_checks_are_not_served_from_the_cache_of_unchecked_code(toy):
    outcome(start(toy))
    _, err = start(toy, CALL.format(at=5), NUMBA_BOUNDSCHECK="1").communicate(timeout=120)
    assert "IndexError" in err


def test_a_child_forked_during_compilation_can_use_the_kernel(toy):
    code = """
import multiprocessing, threading, time, numpy, toy.kernels as k

(thread := threading.Thread(target=k.compute, args=(numpy.arange(5), 2))).start()
time.sleep(0.05)
child = multiprocessing.get_context("fork").Process(target=k.compute, args=(numpy.ones(5), 2))
child.start(), child.join(60), thread.join()
print(child.exitcode)
"""
    assert outcome(start(toy, code))[0] == "0"


def test_a_first_call_imports_nothing_that_a_fork_would_not_wait_for(toy):
    code = """
import sys, numpy, toy.kernels as k
from numba.core.compiler_lock import global_compiler_lock

class Spy:
    def find_spec(self, name, *_):
        if not global_compiler_lock.is_locked():
            print(name)

sys.meta_path.insert(0, Spy())
print(k.compute(numpy.arange(5), 2))
"""
    assert outcome(start(toy, code)) == ("30", 1)
    assert outcome(start(toy, code)) == ("30", 0)


def test_compiling_does_not_count_as_work(toy):
    code = """
import time, numpy, toy.kernels as k
from tailwise.utils.clock import cpu_seconds

before, real = cpu_seconds(), time.process_time()
k.compute(numpy.arange(5), 2)
print(cpu_seconds() - before < (time.process_time() - real) / 2)
"""
    assert outcome(start(toy, code))[0] == "True"
