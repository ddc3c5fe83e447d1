"""Download one file, and check a file against what is known of it."""

from __future__ import annotations

import hashlib
import http.client
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tailwise import __version__
from tailwise._files import atomic, sha256
from tailwise.errors import TailwiseError

#: How long a server may stay silent, and the pause before each retry, in seconds.
TIMEOUT = 30.0
PAUSES = (1.0, 3.0, 9.0)

_CHUNK_BYTES = 1 << 16
_BUSY_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_PAGE_OPENINGS = (b"<!doctype html", b"<html", b"<head", b"<body", b"<!--", b"<?xml")


class BadFile(TailwiseError):
    """Why a file cannot be had or trusted, as a clause. Callers add the file and the cure."""


class _Interrupted(BadFile):
    """A failure that another try may not meet."""


def verify(
    path: Path, size: int | None = None, checksum: str | None = None, git_blob: str | None = None
) -> str:
    """The file's SHA-256, if it is data that has the given size, SHA-256 and git blob id."""
    found = path.stat().st_size
    with path.open("rb") as stream:
        opening = stream.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if opening.startswith(_PAGE_OPENINGS):
        raise BadFile("it is an HTML page, not data")
    if opening.startswith(b"version https://git-lfs"):
        raise BadFile("it is a Git LFS pointer, not data")
    if found == 0:
        raise _Interrupted("it is empty")
    if size is not None and found < size:
        raise _Interrupted(f"it is cut short, at {found:,} of {size:,} bytes")
    digest = sha256(path)
    if checksum not in (None, digest):
        raise BadFile(f"its checksum is wrong (SHA-256 {digest}, expected {checksum})")
    if git_blob is not None and (blob := git_blob_id(path)) != git_blob:
        raise BadFile(f"its checksum is wrong (git blob id {blob}, expected {git_blob})")
    return digest


def git_blob_id(path: Path) -> str:
    """What `git hash-object` prints for the file."""
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: start).hexdigest()


def download(
    addresses: Sequence[str], target: Path, check: Callable[[Path], str], size: int | None = None
) -> tuple[str, str]:
    """Save the first copy that passes `check`, and return its address and `check`'s answer.

    `check` raises `BadFile` to refuse a copy, and `target` appears only once a copy has passed.
    """
    new_folders = [folder for folder in target.parents if not folder.exists()]
    failures = []
    try:
        for address in addresses:
            try:
                return address, _download_with_retries(address, target, check, size)
            except BadFile as failure:
                failures.append(f"{address}: {failure}")
        raise BadFile("; ".join(failures))
    finally:
        for folder in new_folders:
            with suppress(OSError):  # It holds something, and stays.
                folder.rmdir()


def _download_with_retries(
    address: str, target: Path, check: Callable[[Path], str], size: int | None
) -> str:
    def attempt() -> str:
        with atomic(target) as partial:
            _save(address, partial, target.name, size)
            return check(partial)

    for pause in PAUSES:
        with suppress(_Interrupted):
            return attempt()
        time.sleep(pause)
    try:
        return attempt()
    except _Interrupted as failure:
        raise BadFile(f"{failure} (tried {len(PAUSES) + 1} times)") from None


def _save(address: str, path: Path, title: str, size: int | None) -> None:
    from tqdm import tqdm

    with _open(address) as response, path.open("wb") as out:
        announced = response.length
        total = announced or size
        with tqdm(desc=title, total=total, unit="B", unit_scale=True, mininterval=1) as progress:
            while chunk := _read(response):
                out.write(chunk)
                progress.update(len(chunk))
                if size is not None and out.tell() > size:
                    return  # Enough for the check to say what is wrong, however much may follow.
        if announced is not None and out.tell() < announced:
            raise _Interrupted(f"it is cut short, at {out.tell():,} of {announced:,} bytes")


def _open(address: str) -> http.client.HTTPResponse:
    if not address.lower().startswith(("http://", "https://")):
        raise BadFile("an address must begin with http:// or https://")
    try:
        request = urllib.request.Request(address, headers={"User-Agent": f"tailwise/{__version__}"})
        return urllib.request.build_opener().open(request, timeout=TIMEOUT)
    except urllib.error.HTTPError as error:
        error.close()
        failure = _Interrupted if error.code in _BUSY_STATUSES else BadFile
        raise failure(f"the server answered {error.code} {error.reason}") from None
    except urllib.error.URLError as error:
        if isinstance(error.reason, ConnectionResetError | BrokenPipeError):
            raise _broken(error.reason) from None
        # No name service, no route or nobody listening: waiting would not help.
        raise BadFile(f"no connection could be made ({error.reason})") from None
    except (ValueError, http.client.InvalidURL) as error:
        raise BadFile(f"it is not a valid address ({error})") from None
    except (OSError, http.client.HTTPException) as error:
        raise _broken(error) from None


def _read(response: http.client.HTTPResponse) -> bytes:
    """Kept apart from writing, so that a full disk is not blamed on the network."""
    try:
        return response.read(_CHUNK_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise _broken(error) from None


def _broken(error: Exception) -> _Interrupted:
    if isinstance(error, TimeoutError):
        return _Interrupted(f"the server was silent for {TIMEOUT:g} s")
    return _Interrupted(f"the transfer was cut short ({error})")
