"""One data set of a finished run or of a published reference, opened to be compared."""

from __future__ import annotations

import io
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tailwise.metrics.hits_file import HitsFile, HitsKey
from tailwise.metrics.rowwise import RowHits
from tailwise.report.reference.joining import HITS, LABELS, kept_part
from tailwise.report.reference.packing import unpack
from tailwise.report.results import Results, read_table


class Entry(NamedTuple):
    """A method in one variant on one label set, over all its seeds."""

    method: str
    variant: str
    labels: str
    tail_fraction: float


class StoredData:
    """One data set of a run, on its default split. A reference's pack is opened in `scratch`."""

    def __init__(self, run: Results, name: str, scratch: Path) -> None:
        self.name, self.record = name, run.provenance_of(name)
        self.tail_fraction = float(run.finished[name]["tail_fraction"])
        folder, counts = run.path / HITS / name, run.path / LABELS
        self._counts: Any = counts
        #: A published data set keeps only a few of its labels' names.
        self.published = name in run.provenance.get("runs", {})
        if self.published:
            folder, self._counts = (
                scratch,
                io.StringIO(unpack(kept_part(name, run).packed, scratch)),
            )
        self.hits = HitsFile(folder / "default.hits")
        self.entries: dict[Entry, list[HitsKey]] = {}
        for key in (x for x in self.hits.keys if "[" not in x.labels):  # Not by frequency.
            entry = Entry(key.method, key.variant, key.labels, key.tail_fraction)
            self.entries.setdefault(entry, []).append(key)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Each label's number, name, count and side of the cut."""
        table = read_table(self._counts)
        return table[table["dataset"] == self.name].reset_index(drop=True)

    def read(self, entry: Entry) -> list[RowHits]:
        return [self.hits.read(key) for key in self.entries[entry]]

    def seeds(self, entry: Entry) -> list[int]:
        return sorted(key.seed for key in self.entries[entry])
