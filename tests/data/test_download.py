"""Downloads, from a loopback server that misbehaves on cue."""

import hashlib
import socket
import threading
from types import SimpleNamespace

import pytest

from tailwise import TailwiseError
from tailwise.data import download, verify
from tailwise.data.catalogue import CATALOGUE, Entry, Source, fetch
from tests.data.stand_ins import serve

CONTENT = b"0,1 3:0.5 7:2\n" * 10_000
SIZE, SHA256 = len(CONTENT), hashlib.sha256(CONTENT).hexdigest()
PAGE = b"<!DOCTYPE html><p>scan warning</p>"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The data set `toy`, whose one file is pinned to the server."""
    (tmp_path / "web/toy").mkdir(parents=True)
    (tmp_path / "web/toy/rows.txt").write_bytes(CONTENT)
    monkeypatch.setenv("no_proxy", "*")
    with serve(tmp_path / "web") as server:

        def pin(*addresses, size=SIZE):
            files = {"rows.txt": Source(addresses, size, SHA256)}
            monkeypatch.setitem(CATALOGUE, "toy", Entry("Toy", "", {"default": [files]}, files))

        server.pin, server.url, server.pauses = pin, f"{server.address}/toy/rows.txt", []
        server.mirror, server.out = tmp_path / "mirror", tmp_path / "downloads/toy"
        server.fetch = lambda *bases: fetch("toy", "default", server.mirror, server.out, bases)
        monkeypatch.setattr(download, "time", SimpleNamespace(sleep=server.pauses.append))
        pin(server.url)
        yield server


def answer(*arguments, **headers):
    return lambda request: request.answer(*arguments, **headers)


def put(folder, content):
    folder.mkdir(parents=True)
    (folder / "rows.txt").write_bytes(content)


def assert_refused(site, cause):
    with pytest.raises(TailwiseError, match=cause) as error:
        site.fetch()
    assert f"put rows.txt in {site.mirror}/toy/" in str(error.value)
    assert not site.out.parent.exists()


def test_a_file_is_downloaded_once_with_progress(site, capsys):
    found = {"path": str(site.out / "rows.txt"), "sha256": SHA256, "origin": site.url}
    assert site.fetch() == {"rows.txt": found}
    assert "rows.txt: 100%" in capsys.readouterr().err
    assert site.fetch() == {"rows.txt": found | {"origin": "earlier download"}}
    assert len(site.asked) == 1
    assert [path.read_bytes() for path in site.out.iterdir()] == [CONTENT]


def test_the_mirror_comes_first_and_is_used_in_place(site):
    put(site.mirror / "toy", CONTENT)
    found = {"path": str(site.mirror / "toy/rows.txt"), "sha256": SHA256, "origin": "mirror"}
    assert site.fetch() == {"rows.txt": found}
    assert not site.asked and not site.out.exists()


BAD_COPIES = {
    "an HTML page": PAGE,
    "cut short, at 100 of 140,000 bytes": CONTENT[:100],
    "checksum is wrong": CONTENT[::-1],
    "empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
}


@pytest.mark.parametrize("cause", BAD_COPIES)
def test_a_bad_download_leaves_nothing_and_the_next_run_succeeds(site, cause):
    site.script = [answer(BAD_COPIES[cause])] * 4
    assert_refused(site, cause)
    site.script.clear()
    assert site.fetch()["rows.txt"]["sha256"] == SHA256


@pytest.mark.parametrize("cause", BAD_COPIES)
def test_a_bad_copy_in_the_mirror_is_an_error_and_is_left_alone(site, cause):
    put(site.mirror / "toy", BAD_COPIES[cause])
    assert_refused(site, f"mirror/toy/rows.txt: .*{cause}")
    assert (site.mirror / "toy/rows.txt").read_bytes() == BAD_COPIES[cause]
    assert not site.asked


def test_a_damaged_earlier_download_is_replaced_or_removed(site):
    put(site.out, CONTENT[::-1])
    assert site.fetch()["rows.txt"]["origin"] == site.url
    (site.out / "rows.txt").write_bytes(PAGE)
    site.script = [answer(b"", 404)]
    with pytest.raises(TailwiseError, match="404"):
        site.fetch()
    assert not list(site.out.iterdir())


@pytest.mark.parametrize(
    "mishap",
    [
        answer(b"", 503),
        answer(b"", 429),
        answer(CONTENT[:500], Content_Length=SIZE),
        answer(b"ff\r\ncut", Content_Length=None, Transfer_Encoding="chunked"),
        lambda request: None,
    ],
    ids=["unavailable", "too many requests", "cut", "cut chunk", "hang-up"],
)
def test_passing_failures_are_retried_with_growing_pauses(site, mishap):
    site.pin(site.url, size=None)
    site.script = [mishap] * 4
    assert_refused(site, "tried 4 times")
    assert site.pauses == [1, 3, 9]
    site.script = [mishap] * 3
    assert site.fetch()["rows.txt"]["sha256"] == SHA256


@pytest.mark.parametrize("begun", [False, True])
def test_a_silent_server_times_out(site, monkeypatch, begun):
    monkeypatch.setattr(download, "TIMEOUT", 0.3)
    monkeypatch.setattr(download, "PAUSES", ())
    over = threading.Event()

    def stall(request):
        if begun:
            request.answer(CONTENT[:10], Content_Length=SIZE)
        over.wait(60)

    site.script = [stall]
    try:
        assert_refused(site, "silent for 0.3 s")
    finally:
        over.set()


def test_no_network_fails_at_once(site):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        site.pin(f"http://127.0.0.1:{not_listening.getsockname()[1]}/rows.txt")
        assert_refused(site, "no connection could be made")
    assert not site.pauses


def test_the_next_address_is_tried_and_redirects_are_followed(site):
    site.pin(f"{site.address}/gone", f"{site.address}/page", f"{site.address}/moved")
    site.script = [answer(b"", 404), answer(PAGE), answer(b"", 302, Location=site.url)]
    assert site.fetch()["rows.txt"]["origin"] == f"{site.address}/moved"
    assert site.asked == ["/gone", "/page", "/moved", "/toy/rows.txt"]
    assert not site.pauses


def test_given_addresses_replace_the_pinned_ones(site):
    site.pin(f"{site.address}/pinned")
    assert site.fetch(f"{site.address}/")["rows.txt"]["origin"] == site.url
    assert site.asked == ["/toy/rows.txt"]


def test_an_endless_answer_is_not_saved_for_ever(site):
    def endless(request):
        request.answer(b"", Content_Length=None)
        for _ in range(1000):
            request.wfile.write(CONTENT)
        site.asked.append("all sent")

    site.script = [endless]
    assert_refused(site, "checksum is wrong")
    assert "all sent" not in site.asked


def test_only_web_addresses_are_opened(site):
    site.pin((site.folder / "toy/rows.txt").as_uri())
    assert_refused(site, "must begin with http")


def test_a_git_blob_id_is_what_git_prints(tmp_path):
    (tmp_path / "file").write_bytes(b"hello\n")
    assert verify.git_blob_id(tmp_path / "file") == "ce013625030ba8dba906f756967f9e9ca394464a"
