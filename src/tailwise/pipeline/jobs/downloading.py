"""The job that gets a data set's files."""

from __future__ import annotations

from collections.abc import Sequence

from tailwise.data.fetching import fetch
from tailwise.pipeline.records import write_record


def download(
    dataset: str, group: str, mirror: str | None, folder: str, addresses: Sequence[str], found: str
) -> None:
    """Find the files in the mirror or fetch them into `folder`, verify them, and record where."""
    write_record(found, fetch(dataset, group, mirror, folder, addresses))
