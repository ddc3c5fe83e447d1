"""The jobs that derive label sets and smaller training sets from prepared data."""

from __future__ import annotations

from dataclasses import replace

from tailwise._files import write_json
from tailwise.data.dataset import Dataset
from tailwise.data.split import split_labels, split_rows


def split_head_tail(data: str, name: str, head_sample: int | None, label_set: str) -> None:
    """Write the ids of the label set `tail@<fraction>` or `head-sample@<fraction>`."""
    split = split_labels(Dataset.load(data).train.label_counts, float(name.partition("@")[2]))
    print(f"{len(split.head)} head and {len(split.tail)} tail labels; {split.tied_at_cut} tie.")
    ids = split.tail if head_sample is None else split.head_sample(head_sample)
    write_json(label_set, {name: ids.tolist()})


def sample_rows(data: str, share: float, sample: str) -> None:
    """Keep a random share of the training rows. Smaller shares lie within larger ones."""
    whole = Dataset.load(data)
    _, kept = split_rows(len(whole.train), share, seed=0)
    replace(whole, train=whole.train.take(kept)).save(sample)
