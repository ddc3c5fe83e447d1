"""Count how often each label is suggested and right, and pick test rows that show it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.metrics.hits import hit_matrix
from tailwise.metrics.labelwise import f_scores
from tailwise.ranking import NO_LABEL, Ranking
from tailwise.report.entrants import Role

#: The columns of labels.csv that tell whose results a line holds.
WHOSE = "method", "variant", "role", "labels", "tail_fraction"
#: Its columns of sample rows: true and suggested, true only, and suggested only.
SAMPLES = "hit_rows", "missed_rows", "wrong_rows"
#: Its column of the labels that each of the `missed_rows` got: `3 7|4 5` for two rows.
INSTEAD = "suggested_instead"

_ROLES = Role.METHOD, Role.OWN, Role.EQUAL_TERMS
_SAMPLE_ROWS = 2
_TEXT_LENGTH = 240


class LabelCounter:
    """Takes rankings, and gives the record from which `gather` writes labels.csv.

    A label is suggested for a row if it is among the row's first k, and has a score. The record
    has label ids as the user's files give them, and counts test rows from 1.
    """

    def __init__(self, data: Dataset, k: int, beta: float) -> None:
        self._test, self._base = data.test, data.schema.label_base
        self._k, self._beta, self._positives = k, beta, data.test.label_counts
        self._results: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._sampled = np.zeros(len(data.test), bool)

    def add(self, entry: Mapping[str, Any], ranking: Ranking) -> None:
        """Add one seed, if the entry is a method in its own right. The first gives the samples."""
        ids, top = ranking.label_set, ranking.suggested[:, : self._k]
        if entry.get("role") not in _ROLES or top.shape[1] < min(self._k, len(ids)):
            return
        right, width = hit_matrix(self._test.Y, top), len(self._positives)
        key = tuple(entry[column] for column in WHOSE)
        if key not in self._results:
            samples = self._samples(top, right, ids)
            self._results[key] = {
                "whose": key,
                "label": ids + self._base,
                "test_rows": self._positives[ids],
                "samples": samples,
                "instead": [self._ids(top[row - 1]) for row in samples[1][1].tolist()],
                **dict.fromkeys(("seeds", "suggested", "hits", "f"), 0),
            }
        sums = self._results[key]
        suggested = np.bincount(top[top != NO_LABEL], minlength=width)[ids]
        hits = np.bincount(top[right], minlength=width)[ids]
        sums["seeds"] += 1
        sums["suggested"] += suggested
        sums["hits"] += hits
        sums["f"] += f_scores(hits, suggested, sums["test_rows"], self._beta)

    def record(self, dataset: str) -> dict[str, Any]:
        """The sums over seeds, and each sampled row's number, id, text and true labels."""
        rows = [self._row(at) for at in np.flatnonzero(self._sampled).tolist()]
        results = list(self._results.values())
        return {"dataset": dataset, "k": self._k, "results": results, "rows": rows}

    def _samples(self, top: np.ndarray, right: np.ndarray, ids: np.ndarray) -> list[np.ndarray]:
        rows = np.broadcast_to(np.arange(len(top))[:, None], top.shape)
        true_rows, true = self._test.Y.nonzero()
        missed = np.isin(true, ids) & (top[true_rows] != true[:, None]).all(axis=1)
        wrong = ~right & (top != NO_LABEL)
        return [
            self._first_rows(top[right], rows[right]),
            self._first_rows(true[missed], true_rows[missed]),
            self._first_rows(top[wrong], rows[wrong]),
        ]

    def _first_rows(self, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Pairs of label and row. The first rows, and not the best, so that the sample is fair."""
        order = np.lexsort((rows, labels))
        labels, rows = labels[order], rows[order]
        first = np.arange(len(labels)) - np.searchsorted(labels, labels) < _SAMPLE_ROWS
        self._sampled[rows[first]] = True
        return np.array([labels[first] + self._base, rows[first] + 1], dtype=np.int32)

    def _row(self, at: int) -> tuple[int, str, str, str]:
        test = self._test
        text = " ".join(test.texts[at].split()) if test.texts else ""
        true = test.Y.indices[test.Y.indptr[at] : test.Y.indptr[at + 1]]
        key = test.ids[at] if test.ids else ""
        return at + 1, key, shortened(text, _TEXT_LENGTH), self._ids(true)

    def _ids(self, labels: np.ndarray) -> str:
        return " ".join(str(label + self._base) for label in labels.tolist() if label != NO_LABEL)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
