"""The job that gets a data set's files."""

from __future__ import annotations

from pathlib import Path

from tailwise.data.entries import Files, folder_of
from tailwise.data.fetching import fetch
from tailwise.pipeline import Config
from tailwise.pipeline.records import write_record


def download(dataset: str, group: str, sources: Config, found: str) -> None:
    """Find the files in the mirror or fetch them, verify them, and record where they came from."""
    write_record(found, files_of(dataset, group, sources, found))


def files_of(dataset: str, group: str, sources: Config, found: str) -> Files:
    """All runs share `results/downloads/`. `found` lies in `results/<run>/work/<data set>/`."""
    folder = Path(found).parents[3] / "downloads" / folder_of(dataset)
    return fetch(dataset, group, sources["mirror"], folder, sources["addresses"])
