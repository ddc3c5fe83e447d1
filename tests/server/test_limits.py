"""Large, slow and failing requests harm no others."""

import select
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.server.support import FORM, TEXT, answer_on, serving

#: The text "wait" holds its thread until a line comes on standard input, and two others raise.
SCRIPTED = """
import sys
from tailwise.base.columns import Columns
from tailwise.errors import DamagedFile
from tailwise.server import listening
listening.MAX_CONNECTIONS, listening.SHUTDOWN_SECONDS, batch_of = 20, 0.1, Columns.batch_of
def scripted(self, texts):
    if texts[0].startswith("wait"):
        print("waiting", flush=True)
        sys.stdin.readline()
    if texts[0].startswith("fail"):
        raise KeyError(texts[0])
    if texts[0] == "damaged":
        raise DamagedFile("/private/path", "a checksum is wrong")
    return batch_of(self, texts)
Columns.batch_of = scripted
"""


@pytest.fixture(scope="module")
def scripted(folder):
    with serving(folder, "--model sure.model --model plain.model", SCRIPTED) as started:
        yield started


def is_closed(connection):
    with suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


def test_a_large_body_is_refused_before_it_is_sent(server):
    with server.begin("sure/suggest", "Content-Length: 2000001") as connection:
        status, text = answer_on(connection)
    assert (status, "at most 2,000,000 bytes" in text) == (413, True)
    assert server.post("sure/suggest", {"text": "w" * 5_000_000}).status_code == 413


def test_a_body_without_a_length_is_refused_before_its_end(server):
    chunks = (b"10000\r\n" + b"w" * 0x10000 + b"\r\n") * 31
    with server.begin("sure/suggest", "Transfer-Encoding: chunked", chunks) as connection:
        assert answer_on(connection)[0] == 413
    parts = iter([b"text=", TEXT.encode()])
    response = server.post("sure/suggest", parts, headers={"Content-Type": FORM})
    assert response.json()["results"] == server.results("sure/suggest")


def test_a_head_without_an_end_is_refused(server):
    with server.connect() as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nCookie: " + b"w" * 20_000)
        assert answer_on(connection)[0] == 400


def test_many_large_bodies_at_once_take_little_memory(server):
    """They are 300 MB in all, and each lacks its last byte until all have begun."""
    body, process = b"text=w3&other=".ljust(2_000_000, b"w"), psutil.Process(server.process.pid)
    before = process.memory_info().rss
    with ExitStack() as stack, ThreadPoolExecutor(150) as pool:
        begun = (server.begin("sure/suggest", f"Content-Length: {len(body)}") for _ in range(150))
        sent = dict.fromkeys(map(stack.enter_context, begun), 0)
        while ready := select.select([], [x for x in sent if sent[x] < len(body) - 1], [], 0.3)[1]:
            for connection in ready:
                sent[connection] += connection.send(memoryview(body)[sent[connection] : -1])
        for _ in range(20):
            assert server.results("sure/suggest")
        grown = process.memory_info().rss - before

        def finish(connection):
            connection.sendall(body[sent[connection] :])
            return answer_on(connection)[0]

        assert set(pool.map(finish, sent)) == {200}
    assert grown < 150e6


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("sure/suggest", {"data": {"text": "wait" * 5000}}),
        ("sure/suggest-batch", {"json": {"documents": [{"text": "wait"}]}}),
        ("sure/explain", {"data": {"text": "wait"}}),
        ("plain/suggest", {"data": {"text": "wait"}}),
    ],
)
def test_a_slow_request_stalls_no_quick_one(scripted, path, arguments):
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(scripted.post, path, **arguments)
        assert scripted.process.stdout.readline() == "waiting\n"
        assert scripted.results("sure/suggest")
        assert not slow.done()
        print(file=scripted.process.stdin, flush=True)
        assert slow.result().ok


def test_a_damaged_model_is_not_blamed_on_the_client(scripted):
    response = scripted.post("sure/suggest", {"text": "damaged"})
    assert (response.status_code, "private" in response.text) == (503, False)


def test_idle_connections_make_room_for_new_ones(scripted):
    with ExitStack() as stack:
        idle = [stack.enter_context(scripted.connect()) for _ in range(30)]
        assert scripted.results("sure/suggest")
        closed = select.select(idle, [], [], 0)[0]
        assert len(closed) == 11
        assert all(map(is_closed, closed))


def test_a_slow_client_is_dropped(folder):
    prelude = "from tailwise.server import listening; listening.REQUEST_SECONDS = 0.3"
    with (
        serving(folder, "--model sure.model", prelude) as server,
        server.connect() as silent,
        server.begin("sure/suggest", "Content-Length: 100", b"text=") as unfinished,
    ):
        assert is_closed(silent)
        assert is_closed(unfinished)
        assert server.stop(signal.SIGINT) == (130, "")


def test_a_failure_is_logged_without_the_text_and_sigterm_ends_cleanly(folder):
    with serving(folder, "--model sure.model", SCRIPTED) as server:
        response = server.post("sure/suggest", {"text": "fail secret"})
        assert (response.status_code, response.json()["status"]) == (500, 500)
        assert (
            server.post("sure/suggest?secret", {"text": "a", "limit": "secret"}).status_code == 400
        )
        with server.begin("sure/suggest", "Content-Length: 100", b"text=secret"):
            assert server.results("sure/suggest")
            status, log = server.stop(signal.SIGTERM)
    assert status == -signal.SIGTERM
    assert "in scripted\nKeyError\n" in log
    assert "secret" not in log + response.text
    assert "File" not in log.partition("KeyError")[2]
