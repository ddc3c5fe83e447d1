"""The jobs that derive the tail, smaller training sets and statistics from prepared data."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tailwise.data import holdout
from tailwise.data.dataset import Dataset, default_weighting
from tailwise.data.split import papers_fraction, split_labels
from tailwise.data.statistics import audit
from tailwise.pipeline.records import tail_fraction_of, write_record

#: label_counts.csv lists labels that no row has, unless they are a majority and more than this.
_MANY_LABELS = 100_000


def split_head_tail(
    data: str, fraction: float | None, at_most: int | None, by_count: bool, tail: str
) -> None:
    """Decide which share of the labels is the tail, and write it to the record `tail`.

    Without a `fraction` or `at_most`, the tail ends at a count of training rows if `by_count` is
    set, and otherwise has the share that the TAIL paper uses.
    """
    counts = Dataset.load(data).train.label_counts
    if not (fraction or at_most or by_count):
        fraction = papers_fraction(int(np.count_nonzero(counts)))
    split = split_labels(counts, fraction, at_most)
    print(f"{len(split.head)} head and {len(split.tail)} tail labels; {split.tied_at_cut} tie.")
    write_record(tail, {"fraction": fraction or split.fraction})


def sample_rows(data: str, share: float, sample: str) -> None:
    """Keep a random share of the training rows. Smaller shares lie within larger ones."""
    whole = Dataset.load(data)
    kept = holdout.sample(len(whole.train), share, seed=0)
    replace(whole, train=whole.train.take(kept)).save(sample)


def audit_data(data: str, tail: str, dataset: str, features: str | None, findings: str) -> None:
    """Write a data set's part of datasets.csv, data_statistics.csv and label_counts.csv."""
    prepared, tail_fraction = Dataset.load(data), tail_fraction_of(tail)
    features = features or default_weighting(text=prepared.schema.text)
    counts, schema = prepared.train.label_counts, prepared.schema
    ids = np.arange(len(counts))
    used = np.flatnonzero(counts + prepared.test.label_counts)
    if not schema.label_names and len(ids) - len(used) > max(len(used), _MANY_LABELS):
        ids = used
    in_tail = np.isin(ids, split_labels(counts, tail_fraction).tail)
    names = schema.label_names or [""] * len(ids)
    texts = [schema.label_texts[at] if schema.label_texts else "" for at in ids.tolist()]
    labels = [[dataset] * len(ids), ids + schema.label_base, names, counts[ids], in_tail, texts]
    statistics = [(dataset, *item) for item in audit(prepared, tail_fraction).items()]
    described = {"dataset": dataset, "features": features, "tail_fraction": tail_fraction}
    write_record(findings, {"described": described, "statistics": statistics, "labels": labels})
