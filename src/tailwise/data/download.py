"""Download one file, and check a file against what is known of it."""

from __future__ import annotations

import http.client
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tailwise import __version__
from tailwise._files import atomic
from tailwise.data.entries import Source
from tailwise.data.verify import BadFile, Interrupted

#: How long a server may stay silent, and the pause before each retry, in seconds.
TIMEOUT = 30.0
PAUSES = (1.0, 3.0, 9.0)

_CHUNK_BYTES = 1 << 16
_BUSY_STATUSES = (408, 425, 429, 500, 502, 503, 504)


def download(
    addresses: Sequence[str], target: Path, check: Callable[[Path], str], source: Source
) -> tuple[str, str]:
    """Save the first copy that passes `check`, and return its address and `check`'s answer.

    `check` raises `BadFile` to refuse a copy, and `target` appears only once a copy has passed.
    """
    new_folders = [folder for folder in target.parents if not folder.exists()]
    failures = []
    try:
        for address in addresses:
            try:
                return address, _download_with_retries(address, target, check, source.size)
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
        with suppress(Interrupted):
            return attempt()
        time.sleep(pause)
    try:
        return attempt()
    except Interrupted as failure:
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
            raise Interrupted(f"it is cut short, at {out.tell():,} of {announced:,} bytes")


def _open(address: str) -> http.client.HTTPResponse:
    if not address.lower().startswith(("http://", "https://")):
        raise BadFile("an address must begin with http:// or https://")
    try:
        request = urllib.request.Request(address, headers={"User-Agent": f"tailwise/{__version__}"})
        return urllib.request.build_opener().open(request, timeout=TIMEOUT)
    except urllib.error.HTTPError as error:
        error.close()
        failure = Interrupted if error.code in _BUSY_STATUSES else BadFile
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


def _broken(error: Exception) -> Interrupted:
    if isinstance(error, TimeoutError):
        return Interrupted(f"the server was silent for {TIMEOUT:g} s")
    return Interrupted(f"the transfer was cut short ({error})")
