"""Write labels.csv and label_samples.csv from the records of `LabelCounter`."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from statistics import NormalDist
from typing import Any

import numpy as np

from tailwise.metrics.uncertainty import ALPHA, wilson
from tailwise.report.labels.counting import INSTEAD, SAMPLES, WHOSE
from tailwise.report.text import as_csv, guarded
from tailwise.utils.files import PathLike, atomic, write_text

#: They hold the data's own names and texts, and are large, so they are never published.
FILES = "labels.csv", "label_samples.csv"
SHARES = "precision", "precision_low", "precision_high", "recall", "recall_low", "recall_high"
_COLUMNS = (
    *("dataset", "label", "name", "text", "tail", "train_rows", *WHOSE, "k", "seeds"),
    *("test_rows", "suggested", "hits", *SHARES, "f", *SAMPLES, INSTEAD),
)
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def write_labels(
    records: Iterable[Mapping[str, Any]],
    audited: Mapping[str, Sequence[Any]],
    with_texts: bool,
    labels: PathLike,
    samples: PathLike,
) -> None:
    """`audited` has each data set's columns of label_counts.csv. A label not in it gets no line."""
    rows: dict[str, dict[int, Sequence[object]]] = {dataset: {} for dataset in audited}
    with atomic(labels) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(_COLUMNS)
        for record in (record for record in records if record["results"]):
            writer.writerows(_lines(record, audited[record["dataset"]]))
            for number, *texts, true in record["rows"]:
                rows[record["dataset"]][number] = *(texts if with_texts else ("", "")), true
    lines = [(name, number, *rows[name][number]) for name in rows for number in sorted(rows[name])]
    write_text(samples, as_csv([("dataset", "row", "id", "text", "labels"), *lines]))


def _lines(record: Mapping[str, Any], audited: Sequence[Any]) -> Iterator[tuple[object, ...]]:
    _, ids, names, counts, tail, texts = audited
    columns = ids, list(map(guarded, names)), list(map(guarded, texts)), tail, counts
    about = np.array(columns, dtype=object)
    for result in record["results"]:
        _, places, kept = np.intersect1d(ids, result["label"], return_indices=True)
        true = np.array(result["test_rows"])[kept]
        suggested, hits, f = (
            np.array(result[name])[kept] / result["seeds"] for name in ("suggested", "hits", "f")
        )
        numbers = true, suggested, hits, *_share(hits, suggested), *_share(hits, true), 100 * f
        shared = *result["whose"], record["k"], result["seeds"]
        samples = [_by_label(labels, rows, " ") for labels, rows in result["samples"]]
        samples.append(_by_label(result["samples"][1][0], result["instead"], "|"))
        yield from zip(
            repeat(guarded(record["dataset"])),
            *about[:, places],
            *(repeat(guarded(value)) for value in shared),
            *map(_written, numbers),
            *(map(each.get, about[0, places]) for each in samples),
        )


def _by_label(labels: Sequence[int], values: Sequence[object], separator: str) -> dict[int, str]:
    """Each label's values, joined."""
    found: dict[int, str] = {}
    for label, value in zip(labels, values, strict=True):
        found[label] = f"{found[label]}{separator}{value}" if label in found else str(value)
    return found


def _share(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """The percentages and the ends of Wilson's intervals; NaN where there is no trial."""
    trials = np.where(trials > 0, trials, np.nan)
    share = hits / trials
    ends = [wilson(share, trials, z) for z in (-_Z, _Z)]
    return np.asarray(100 * np.clip([share, *ends], 0, 1))


def _written(numbers: np.ndarray) -> np.ndarray:
    """Four decimals at most. Few values are distinct, so each is formatted once."""
    distinct, places = np.unique(numbers, return_inverse=True)
    texts = ["" if np.isnan(x) else f"{x:.4f}".rstrip("0").rstrip(".") for x in distinct]
    return np.asarray(np.array(texts, dtype=object)[places])
