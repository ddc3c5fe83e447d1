"""A corpus that its makers publish as an archive with a file for each row."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from tailwise.data.archive import archive_members
from tailwise.data.verify import BadFile


def row_files(archive: Path, pattern: re.Pattern[str]) -> Iterator[tuple[re.Match[str], bytes]]:
    """Each file of a `.zip` or `.tar.gz` whose name fits the pattern, with its content."""
    with archive.open("rb") as stream:
        is_zip = stream.read(2) == b"PK"
    if not is_zip:
        for member, content in archive_members(archive, pattern.fullmatch):
            if content is not None and (place := pattern.fullmatch(member.name)):
                yield place, content
        return
    try:
        with zipfile.ZipFile(archive) as opened:
            for name in opened.namelist():
                if place := pattern.fullmatch(name):
                    yield place, opened.read(name)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BadFile(f"it is cut short, damaged or not a .zip archive ({error})") from None


def check_rows(archive: Path, pattern: re.Pattern[str], shape: Mapping[str, int]) -> None:
    """Refuse an archive that lacks rows. The pattern's group `part` says whose a file is."""
    found = Counter(place["part"] for place, _ in row_files(archive, pattern))
    for part, what in (("train", "training rows"), ("test", "test rows")):
        if found[part] != shape.get(what, found[part]):
            raise BadFile(f"it has {found[part]:,} {what}, not {shape[what]:,}")
