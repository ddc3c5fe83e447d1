"""Download one file, with retries, resuming where a failure or a killed run left off.

A cut transfer, a failed TLS handshake, a silent server or a "busy" status is tried again. Any other
failure leads to the next address at once. Only a file with a checksum is resumed, because nothing
else would expose a file joined from two versions. A resumed file that fails its check is dropped,
and the next try starts from the first byte.
"""

from __future__ import annotations

import functools
import os
import shutil
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import sleep
from typing import IO

import requests
import tenacity
from tqdm import tqdm
from urllib3 import Retry
from urllib3.exceptions import HTTPError, InvalidHeader, MaxRetryError, ReadTimeoutError

from tailwise import __version__
from tailwise.data.entries import Source
from tailwise.data.verify import BadFile, Interrupted
from tailwise.utils.files import atomic
from tailwise.utils.secrets import masked, revealed, scrubbed

TRIES = 4
#: In seconds: the wait for a connection, how long a server may then stay silent, and the longest
#: pause before a retry that it may ask for.
CONNECT_TIMEOUT, TIMEOUT, LONGEST_PAUSE = 10.0, 30.0, 60.0

_BUSY_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_HEADERS = {"User-Agent": f"tailwise/{__version__}", "Accept-Encoding": "identity"}
_progress = functools.partial(tqdm, unit="B", unit_scale=True, mininterval=1)


def download(
    addresses: Sequence[str], target: Path, check: Callable[[Path], str], source: Source
) -> tuple[str, str]:
    """Save the first copy that passes `check`, and return its address and `check`'s answer.

    `check` raises `BadFile` to refuse a copy, and `target` appears only once a copy has passed.
    """
    retry, stop = tenacity.retry_if_exception_type(Interrupted), tenacity.stop_after_attempt(TRIES)
    retrying = tenacity.Retrying(sleep, stop, _pause, retry, reraise=True)
    failures = []
    for address in addresses:
        shown = masked(address, all_settings=True)
        try:
            return shown, retrying(_attempt, revealed(address), target, check, source)
        except BadFile as failure:
            tries = f" (tried {TRIES} times)" if isinstance(failure, Interrupted) else ""
            failures.append(f"{shown}: {scrubbed(str(failure), address)}{tries}")
    raise BadFile("; ".join(failures))


def _attempt(address: str, target: Path, check: Callable[[Path], str], source: Source) -> str:
    """Try one download, and return the result of `check`.

    Each attempt writes a file of its own, so two runs need no lock. A hard link to that file,
    `.<name>.unfinished`, outlives a failure or a kill, and the next attempt starts from a copy of
    it.
    """
    unfinished = target.with_name(f".{target.name}.unfinished")
    with atomic(target) as partial, partial.open("wb") as out:
        if source.has_checksum:
            with suppress(FileNotFoundError), unfinished.open("rb") as earlier:
                shutil.copyfileobj(earlier, out)
        try:
            resumed = _receive(address, out, target.name, source.size, unfinished)
        except BadFile:
            raise
        except (requests.RequestException, HTTPError, ValueError) as error:
            raise _explained(error) from None
        unfinished.unlink(missing_ok=True)
        out.flush()
        try:
            return check(partial)
        except BadFile as failure:
            raise Interrupted(str(failure)) if resumed else failure from None


def _receive(address: str, out: IO[bytes], title: str, size: int | None, alias: Path) -> bool:
    """Append the rest of the file to `out`, and say whether its earlier bytes were kept."""
    start, system = out.tell(), ssl.get_default_verify_paths()
    headers = _HEADERS | ({"Range": f"bytes={start}-"} if start else {})
    # We pass the system's certificates, so requests would not read these variables by itself.
    named = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    trusted, limits = named or system.cafile or system.capath or True, (CONNECT_TIMEOUT, TIMEOUT)
    with requests.get(
        address, headers=headers, stream=True, timeout=limits, verify=trusted
    ) as response:
        status = response.status_code
        if start and status == requests.codes.range_not_satisfiable:
            return True  # Nothing follows what we have.
        if status == requests.codes.ok:
            start = out.seek(out.truncate(0))
        elif not (start and status == requests.codes.partial_content):
            raise _refusal(response)
        alias.unlink(missing_ok=True)
        with suppress(OSError):  # A file system without hard links cannot resume.
            alias.hardlink_to(out.name)
        total = size or (start + rest if (rest := response.raw.length_remaining) else None)
        with _progress(desc=title, initial=start, total=total) as progress:
            for chunk in response.raw.stream(1 << 16, decode_content=False):
                progress.update(out.write(chunk))
                out.flush()
                if size is not None and out.tell() > size:
                    break  # Enough for the check to say what is wrong, however much may follow.
    return start > 0


def _refusal(response: requests.Response) -> BadFile:
    cause = f"the server answered {response.status_code} {response.reason}"
    if response.status_code not in _BUSY_STATUSES:
        return BadFile(cause)
    failure = Interrupted(cause)
    with suppress(InvalidHeader):
        failure.retry_after = Retry().get_retry_after(response.raw) or 0
    return failure


def _explained(error: Exception) -> BadFile:
    """Put a failure into words. It becomes an `Interrupted` if another try may help."""
    cause = error.args[0] if error.args else error
    if isinstance(error, ReadTimeoutError | requests.ReadTimeout):
        return Interrupted(f"the server was silent for {TIMEOUT:g} s")
    if isinstance(error, requests.exceptions.SSLError):
        return Interrupted(f"the TLS handshake failed ({getattr(cause, 'reason', cause)})")
    if isinstance(cause, MaxRetryError):  # No name service, no route or nobody listening.
        return BadFile(f"no connection could be made ({cause.reason})")
    if isinstance(error, ValueError | requests.TooManyRedirects):
        return BadFile(f"it does not lead to a valid http:// or https:// address ({error})")
    return Interrupted(f"the transfer was cut short ({cause})")


def _pause(state: tenacity.RetryCallState) -> float:
    """Return the pause before a retry: 1, 3 and 9 seconds, or longer if the server asks."""
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0)
    return min(max(3.0 ** (state.attempt_number - 1), asked), LONGEST_PAUSE)
