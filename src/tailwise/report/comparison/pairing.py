"""Join two runs' test rows and labels, and say how they differ."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.interpret.cells import label_key
from tailwise.metrics.rowwise import RowHits
from tailwise.report.comparison.stored import Entry, StoredData
from tailwise.report.text import listed

#: The number of labels that are named as examples.
_EXAMPLES = 3


class Pairing:
    """One data set in two runs, with their test rows and labels joined."""

    def __init__(self, a: StoredData, b: StoredData) -> None:
        self.a, self.b = a, b
        #: (2, n_shared): the row numbers in A and in B of the test rows that both have.
        self.shared_rows = _shared_rows(a, b)
        self._same_rows = a.hits.test_rows == b.hits.test_rows == self.shared_rows.shape[1]
        self._labels = _labels_by_id(a, b)

    def same_in_every_row(self, ours: np.ndarray, theirs: np.ndarray) -> bool:
        """Whether A's and B's values, each (n_seeds, n_rows), agree in every test row."""
        in_a, in_b = self.shared_rows
        ours, theirs = ours.mean(axis=0)[in_a], theirs.mean(axis=0)[in_b]
        return self._same_rows and np.allclose(ours, theirs, rtol=1e-6, atol=0)

    def other_causes(
        self, first: Entry, second: Entry, ours: RowHits, theirs: RowHits, metric: str
    ) -> Iterator[str]:
        """Yield what may have changed a result, other than the method itself."""
        in_a, in_b = self.shared_rows
        if not self._same_rows:
            yield "other test rows" if len(in_a) else "other test rows, so the test is unpaired"
        if not self._same_label_set(first, second):
            yield f"the label set '{first.labels}' holds other labels"
        if not np.array_equal(ours.true_counts[in_a], theirs.true_counts[in_b]):
            yield "test rows have other true labels"
        elif metric.startswith("PS"):
            depth = min(ours.best.shape[1], theirs.best.shape[1])
            if not np.allclose(ours.best[in_a, :depth], theirs.best[in_b, :depth]):
                yield "other propensities"
        seeds = self.a.seeds(first), self.b.seeds(second)
        if seeds[0] != seeds[1] and min(map(len, seeds)) < 3:
            yield "other seeds, and fewer than three: the seed may be the cause"

    def differences(self) -> Iterator[str]:
        """A sentence for each of the test rows, the labels and the tail, if it differs."""
        if not self._same_rows:
            sizes = f"{self.a.hits.test_rows:,} test rows in A and {self.b.hits.test_rows:,} in B"
            if self.a.hits.digests is not None and self.b.hits.digests is not None:
                yield f"{sizes}; {self.shared_rows.shape[1]:,} are in both"
            else:
                yield f"{sizes}; they cannot be paired ({_other_source(self.a, self.b)})"
        ours, theirs = self._labels
        yield from _other_members("labels", ours.index, theirs.index)
        yield from _other_members("tail labels", *(x.index[x["tail"]] for x in (ours, theirs)))

    def _same_label_set(self, first: Entry, second: Entry) -> bool:
        cuts = first.tail_fraction, second.tail_fraction
        ours, theirs = self._labels
        if first.labels == "all":
            return bool(ours.index.equals(theirs.index))
        if first.labels == "tail" and cuts == (self.a.tail_fraction, self.b.tail_fraction):
            return bool(ours.index[ours["tail"]].equals(theirs.index[theirs["tail"]]))
        # The members of other sets are not stored, but they follow from the counts and the cut.
        return bool(ours["count"].equals(theirs["count"])) and first == second


def _shared_rows(a: StoredData, b: StoredData) -> np.ndarray:
    """Join rows by their digests or, if a run has none, by position within the same source."""
    if a.hits.digests is not None and b.hits.digests is not None:
        _, *places = np.intersect1d(a.hits.digests, b.hits.digests, return_indices=True)
        return np.array(places)[:, np.argsort(places[0])]
    return np.tile(np.arange(0 if _other_source(a, b) else a.hits.test_rows), (2, 1))


def _other_source(a: StoredData, b: StoredData) -> str:
    """Return why the two runs may have different test rows, or "" if they have the same."""
    ours, theirs = _sources(a), _sources(b)
    for what in ours:
        if ours[what] != theirs.get(what, ours[what]):
            return what
    if (ours or theirs) and not ours.keys() & theirs:
        return "another source"
    return "" if a.hits.test_rows == b.hits.test_rows else "another number of rows"


def _sources(data: StoredData) -> dict[str, Any]:
    """Return what determines the test rows. Files count by content, so they may be renamed."""
    given, files = data.record["config"]["data"].get(data.name, {}), data.record["data"]
    if "train" not in given:
        fetched = {name: x for name, x in files.items() if x["origin"] != "own file"}
        return {f"another {name}": x["sha256"] for name, x in fetched.items()}
    part = "test" if "test" in given else "train"
    names = {Path(given[key]).name for key in (part, f"{part}_labels") if key in given}
    return {
        "they come from another file": {
            x["sha256"] for path, x in files.items() if Path(path).name in names
        },
        "another split_seed": given.get("split_seed", 0) if part == "train" else None,
    }


def _labels_by_id(a: StoredData, b: StoredData) -> list[pd.DataFrame]:
    """Return each run's labels, sorted by id. A published reference has only their numbers."""
    found = []
    for labels in (a.labels, b.labels):
        ids = labels["label"].astype(str)
        if not (a.published or b.published):
            ids = labels["name"].map(label_key).where(labels["name"] != "", ids)
        found.append(labels.set_index(ids.astype(object)).sort_index(kind="stable"))
    return found


def _other_members(what: str, ours: pd.Index, theirs: pd.Index) -> Iterator[str]:
    parts = []
    for side, only in (("A", ours.difference(theirs)), ("B", theirs.difference(ours))):
        more = [f"{len(only) - _EXAMPLES:,} more"] if len(only) > _EXAMPLES else []
        if len(only):
            parts.append(f"only {side} has {listed([*map(repr, only[:_EXAMPLES]), *more])}")
    if parts:
        yield "; ".join([f"{len(ours):,} {what} in A and {len(theirs):,} in B", *parts])
