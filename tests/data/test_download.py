"""Downloads, from a loopback server that misbehaves on cue."""

import errno
import gzip
import hashlib
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from tailwise import TailwiseError
from tailwise.data import download, verify
from tailwise.data.catalogue import CATALOGUE, Entry, Source, fetch
from tests.data.stand_ins import serve

CONTENT = b"0,1 3:0.5 7:2\n" * 10_000
SIZE, SHA256 = len(CONTENT), hashlib.sha256(CONTENT).hexdigest()
PAGE = b"<!DOCTYPE html><p>scan warning</p>"
BUNDLES = "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The data set `toy`, whose one file is pinned to the server."""
    (tmp_path / "web/toy").mkdir(parents=True)
    (tmp_path / "web/toy/rows.txt").write_bytes(CONTENT)
    monkeypatch.setenv("no_proxy", "*")
    with serve(tmp_path / "web") as server:

        def pin(*addresses, size=SIZE, sha256=SHA256):
            files = {"rows.txt": Source(addresses, size, sha256)}
            monkeypatch.setitem(CATALOGUE, "toy", Entry("Toy", "", {"default": [files]}, files))

        server.pin, server.url, server.pauses = pin, f"{server.address}/toy/rows.txt", []
        server.mirror, server.out = tmp_path / "mirror", tmp_path / "downloads/toy"
        server.fetch = lambda *bases: fetch("toy", "default", server.mirror, server.out, bases)
        monkeypatch.setattr(download, "sleep", server.pauses.append)
        pin(server.url)
        yield server


def answer(*arguments, **headers):
    return lambda request: request.answer(*arguments, **headers)


def put(folder, content):
    folder.mkdir(parents=True)
    (folder / "rows.txt").write_bytes(content)


def cut_at(end, content=CONTENT):
    return answer(content[:end], Content_Length=len(content))


def left(site):
    return {path.name: path.read_bytes() for path in site.out.glob("*")}


def assert_downloaded(site):
    assert site.fetch()["rows.txt"]["sha256"] == SHA256
    assert left(site) == {"rows.txt": CONTENT}


def assert_refused(site, cause):
    with pytest.raises(TailwiseError, match=cause) as error:
        site.fetch()
    assert f"put rows.txt in {site.mirror}/toy/" in str(error.value)
    assert "rows.txt" not in left(site)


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
    assert not left(site)
    site.script.clear()
    assert site.fetch()["rows.txt"]["sha256"] == SHA256


@pytest.mark.parametrize("cause", BAD_COPIES)
def test_a_bad_copy_in_the_mirror_is_an_error_and_is_left_alone(site, cause):
    put(site.mirror / "toy", BAD_COPIES[cause])
    assert_refused(site, f"mirror/toy/rows.txt: .*{cause}")
    assert (site.mirror / "toy/rows.txt").read_bytes() == BAD_COPIES[cause]
    assert not site.asked


def test_a_file_that_fails_its_check_is_kept_aside_and_downloaded_again(site, capsys):
    put(site.out, CONTENT[::-1])
    assert site.fetch()["rows.txt"]["origin"] == site.url
    (site.out / "rows.txt").write_bytes(PAGE)
    site.script = [answer(b"", 404)]
    with pytest.raises(TailwiseError, match="404"):
        site.fetch()
    kept = {path.name: path.read_bytes() for path in site.out.glob("*/*")}
    assert kept == {"rows.txt": CONTENT[::-1], "rows-2.txt": PAGE}
    assert f"moved to {site.out}/kept/rows-2.txt" in capsys.readouterr().err
    assert not (site.out / "rows.txt").exists()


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
    monkeypatch.setattr(download, "TRIES", 1)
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
    assert_refused(site, "valid http:// or https:// address")


@pytest.mark.parametrize("location", ["/toy/rows.txt", "http://["], ids=["circle", "nonsense"])
def test_a_redirect_that_leads_nowhere_is_not_retried(site, location):
    site.script = [answer(b"", 302, Location=location)] * 40
    assert_refused(site, "does not lead to a valid")
    assert not site.pauses


@pytest.mark.parametrize(
    ("asked", "pause"),
    [(7, 7), (0, 1), (86_400, 60), ("Fri, 01 Jan 2100 00:00:00 GMT", 60), ("soon", 1)],
)
def test_a_server_may_ask_for_a_longer_pause_up_to_a_minute(site, asked, pause):
    site.script = [answer(b"", 429, Retry_After=asked)]
    assert_downloaded(site)
    assert site.pauses == [pause]


def test_a_cut_transfer_is_resumed_within_a_call_and_by_the_next(site):
    site.script = [cut_at(1000), *[answer(b"", 503)] * 3]
    assert_refused(site, "503")
    site.script = [answer(CONTENT[1000:3000], 206, Content_Length=SIZE - 1000)]
    assert_downloaded(site)
    assert site.ranges == [None, *["bytes=1000-"] * 4, "bytes=3000-"]


def test_a_killed_download_is_resumed(site):
    over = threading.Event()

    def stall(request):
        cut_at(1 << 16)(request)
        over.wait(60)

    site.script = [stall]
    entry = CATALOGUE["toy"]
    code = (
        "from tailwise.data.catalogue import *;"
        f"CATALOGUE['toy'] = {entry!r}; fetch('toy', 'default', None, {str(site.out)!r})"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as child:
        while child.poll() is None and not any(left(site).values()):
            time.sleep(0.01)
        child.kill()
    over.set()
    assert "rows.txt" not in left(site)
    assert_downloaded(site)
    assert site.ranges == [None, "bytes=65536-"]


@pytest.mark.parametrize(
    ("script", "ranges"),
    [
        ([cut_at(999), answer(CONTENT)], [None, "bytes=999-"]),
        ([cut_at(999), answer(CONTENT, 206)], [None, "bytes=999-", None]),
        ([cut_at(999, CONTENT[::-1])], [None, "bytes=999-", None]),
    ],
    ids=["range ignored", "wrong range sent", "file changed"],
)
def test_a_resumed_file_is_never_a_splice(site, script, ranges):
    site.script = list(script)
    assert_downloaded(site)
    assert site.ranges == ranges


@pytest.mark.parametrize(("content", "requests"), [(CONTENT, 1), (CONTENT + b"more", 2)])
def test_an_unfinished_file_may_be_whole_or_too_long(site, content, requests):
    site.out.mkdir(parents=True)
    (site.out / ".rows.txt.unfinished").write_bytes(content)
    assert_downloaded(site)
    assert len(site.asked) == requests


def test_a_file_without_a_checksum_starts_afresh(site):
    site.pin(site.url, size=None, sha256=None)
    site.out.mkdir(parents=True)
    (site.out / ".rows.txt.unfinished").write_bytes(b"from a killed run")
    site.script = [cut_at(999, CONTENT[::-1])]
    assert_downloaded(site)
    assert site.ranges == [None, None]


def test_a_file_without_a_checksum_must_have_its_size(site):
    site.pin(site.url, size=SIZE - 1, sha256=None)
    assert_refused(site, "more than the 139,999 bytes")


def test_downloads_at_the_same_time_do_not_mix(site):
    site.pin(site.url, size=None, sha256=None)

    def slowly(request):
        request.answer(CONTENT[:70_000], Content_Length=SIZE)
        time.sleep(0.05)
        request.wfile.write(CONTENT[70_000:])

    site.script = [slowly] * 4
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: site.fetch()["rows.txt"]["sha256"], range(4)))
    assert found == [SHA256] * 4
    assert left(site) == {"rows.txt": CONTENT}


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_needs_neither_locks_nor_links(site, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "Not here")

    for name in ("fcntl.flock", "fcntl.lockf", "os.link"):
        monkeypatch.setattr(name, refuse)
    site.script = [cut_at(999)]
    assert_downloaded(site)


def test_a_password_in_an_address_reaches_the_server_and_nothing_else(site):
    def guarded(request):
        right = request.headers["Authorization"] == f"Basic {b64encode(b'ann:opensesame').decode()}"
        request.answer(CONTENT, 200 if right else 401)

    site.script = [guarded, guarded]
    with pytest.raises(TailwiseError, match="401") as refused:
        site.fetch(site.address.replace("//", "//ann:closesesame@"))
    found = site.fetch(site.address.replace("//", "//ann:opensesame@"))
    assert found["rows.txt"]["origin"] == site.url.replace("//", "//***@")
    assert "sesame" not in str(refused.value)


def test_a_file_that_the_server_calls_compressed_keeps_its_bytes(site):
    packed = gzip.compress(CONTENT)
    site.pin(site.url, size=len(packed), sha256=hashlib.sha256(packed).hexdigest())
    site.script = [answer(packed, Content_Encoding="gzip")]
    site.fetch()
    assert left(site) == {"rows.txt": packed}


def test_a_proxy_is_taken_from_the_environment(site, monkeypatch):
    with serve(site.folder) as proxy:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.setenv("http_proxy", proxy.address)
        proxy.script = [answer(CONTENT)]
        assert_downloaded(site)
    assert (proxy.asked, site.asked) == ([site.url], [])


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
@pytest.mark.parametrize("variable", BUNDLES)
def test_a_failed_handshake_is_retried_and_certificates_are_checked(
    variable, site, tmp_path, monkeypatch
):
    for each in BUNDLES:
        monkeypatch.delenv(each, raising=False)
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1"  # RSA keys are slow to make.
    command = f"openssl req -x509 {key} -nodes -keyout key -out certificate"
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{command} {names}".split(), cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    mishaps = []

    def handshake(connection):
        if mishaps:
            with connection:
                connection.recv(1 << 16)
                connection.sendall(mishaps.pop())
            raise ConnectionAbortedError
        return context.wrap_socket(connection, server_side=True)

    with serve(site.folder, handshake) as secure:
        site.pin(f"{secure.address}/toy/rows.txt")
        assert_refused(site, "TLS handshake failed.*certificate verify failed")
        monkeypatch.setenv(variable, str(tmp_path / "certificate"))
        mishaps += [b"", b"This is not TLS."]
        site.pauses.clear()
        assert_downloaded(site)
    assert site.pauses == [1, 3]


def test_a_git_blob_id_is_what_git_prints(tmp_path):
    (tmp_path / "file").write_bytes(b"hello\n")
    assert verify.git_blob_id(tmp_path / "file") == "ce013625030ba8dba906f756967f9e9ca394464a"
