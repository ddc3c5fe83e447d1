import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy  # noqa: F401  Loads BLAS.
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tailwise.utils.blocks import one_blas_thread, thread_map


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """Set from a thread that ends, since threadpoolctl lets a living one veto all others."""
    with ThreadPoolExecutor(1) as setter:
        limits = setter.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as setter:
        setter.submit(limits.restore_original_limits).result()


@pytest.mark.parametrize("leaving", [(0, 1), (1, 0)])
def test_blas_has_one_thread_until_the_last_caller_leaves(two_blas_threads, leaving):
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        callers = [(first, one_blas_thread()), (second, one_blas_thread())]
        for thread, call in callers:
            thread.submit(call.__enter__).result()
        seen = []
        for thread, call in (callers[each] for each in leaving):
            seen.append(thread.submit(blas_threads).result())
            thread.submit(call.__exit__, None, None, None).result()
        assert [*seen, blas_threads()] == [{1}, {1}, {2}]


def test_accelerates_switch_is_set_in_each_thread_and_then_restored(monkeypatch):
    """Against a stand-in, since the library exists only on macOS."""
    state = threading.local()
    accelerate = SimpleNamespace(
        BLASGetThreading=lambda: getattr(state, "model", 0),
        BLASSetThreading=lambda model: setattr(state, "model", model),
    )
    monkeypatch.setattr("tailwise.utils.blocks._accelerate", lambda: accelerate)
    with one_blas_thread():
        assert accelerate.BLASGetThreading() == 1
        assert set(thread_map(lambda _: accelerate.BLASGetThreading(), range(9), 3)) == {1}
    assert accelerate.BLASGetThreading() == 0
