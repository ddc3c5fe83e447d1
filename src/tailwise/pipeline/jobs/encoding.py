"""The job that runs a pretrained encoder on one shard of a split's texts."""

from __future__ import annotations

from tailwise.data.dataset import Dataset
from tailwise.pipeline import Config
from tailwise.text.encoder import Encoder
from tailwise.text.shards import rows_and_labels, write_vectors
from tailwise.utils.clock import cpu_seconds


def encode_texts(
    data: str,
    default: str,
    encoder: Encoder,
    shard: int,
    shards: int,
    threads: int,
    vectors: str,
) -> Config:
    """A further split leaves out the texts of the `default` one. The runner limits `threads`."""
    rows, labels = rows_and_labels(Dataset.load(data))
    if default != data:
        done_rows, done_labels = rows_and_labels(Dataset.load(default))
        rows, labels = rows - done_rows, labels - done_labels
    start = cpu_seconds()
    write_vectors(vectors, encoder, sorted(rows)[shard::shards], sorted(labels)[shard::shards])
    return {"fit_seconds": cpu_seconds() - start}
