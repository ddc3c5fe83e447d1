"""The jobs that derive label sets, smaller training sets and statistics from prepared data."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tailwise.data import holdout
from tailwise.data.audit import audit
from tailwise.data.dataset import Dataset
from tailwise.data.split import split_labels
from tailwise.pipeline.records import write_record
from tailwise.text.label_sets import UNSEEN, WITH_UNSEEN, unseen_labels

#: Labels that no row has are listed too, unless they are the most, and more than this.
_MANY_LABELS = 100_000


def split_head_tail(
    data: str, name: str, tail_fraction: float | None, head_sample: int | None, label_set: str
) -> None:
    """Write the ids of the tail labels, of a sample of the head labels, or of a set with unseen."""
    dataset = Dataset.load(data)
    if name in WITH_UNSEEN:
        ids = unseen_labels(dataset) if name == UNSEEN else np.arange(dataset.train.Y.shape[1])
    else:
        split = split_labels(dataset.train.label_counts, tail_fraction)
        print(f"{len(split.head)} head and {len(split.tail)} tail labels; {split.tied_at_cut} tie.")
        ids = split.tail if head_sample is None else split.head_sample(head_sample)
    write_record(label_set, {name: ids})


def sample_rows(data: str, share: float, sample: str) -> None:
    """Keep a random share of the training rows. Smaller shares lie within larger ones."""
    whole = Dataset.load(data)
    kept = holdout.sample(len(whole.train), share, seed=0)
    replace(whole, train=whole.train.take(kept)).save(sample)


def audit_data(data: str, dataset: str, tail_fraction: float, findings: str) -> None:
    """A data set's lines of data_statistics.csv, and its columns of label_counts.csv."""
    prepared = Dataset.load(data)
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
    write_record(findings, {"statistics": statistics, "labels": labels})
