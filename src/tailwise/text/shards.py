"""Files of an encoder's vectors, which the workflow's jobs read in place of running the encoder.

The Snakemake rule `encode_texts` encodes each distinct text of a data set once for each encoder and
its prompts, in shards that take about `shard_seconds`. No other job imports PyTorch. Under
`--sdm conda`, it has an environment of its own, envs/encoder.yaml.

- The shards are made again when the texts, the prompts or any file in an encoder's folder change.
  If the cached model or PyTorch has changed, pass `--forcerun encode_texts`.
- A job fetches the encoder on the node that runs it. For nodes without internet, fetch it
  beforehand into a cache that they share, or give its folder.
- Run times are estimated for MiniLM on a CPU, and memory for a model of BERT's size. For a larger
  one, pass for example `--set-resources encode_texts:mem_mb=8000 encode_texts:runtime=240`.
- A job uses a GPU if PyTorch sees one, although this has not been tested on a GPU. On Slurm, pass
  `--set-resources encode_texts:gpu=1`, and perhaps `encode_texts:slurm_partition=NAME`. On one
  machine, also pass `--resources gpu=1`. An empty `CUDA_VISIBLE_DEVICES` keeps jobs on the CPU.
- In costs.csv, the `fit_seconds` of each fit that uses an encoder include all of the encoding, that
  of the test rows too, and its `predict_seconds` include none.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.errors import TailwiseError
from tailwise.text import encoder as encoders
from tailwise.text.encoder import Encoder
from tailwise.text.labels import LabelTexts
from tailwise.text.pretrained import Weights
from tailwise.utils.files import PathLike
from tailwise.utils.store import Store, write_store


def rows_and_labels(dataset: Dataset) -> tuple[set[str], set[str]]:
    """Return the distinct texts of all rows, and those of all labels."""
    rows = {text for part in (dataset.train, dataset.test) for text in part.texts or ()}
    return rows, set(LabelTexts.of(dataset.schema).sentences)


def write_vectors(
    path: PathLike, asked: Encoder, rows: Sequence[str], labels: Sequence[str]
) -> None:
    """Encode the texts, and store their vectors after the encoder's fingerprint."""
    encoder = asked.settled()
    keys = [encoders.text_key(encoders.PROBE)]
    keys += (encoders.text_key(text, encoder.of_rows) for text in rows)
    keys += (encoders.text_key(text, encoder.of_labels) for text in labels)
    probe = encoders.fingerprint(*encoder.weights)
    vectors = np.vstack([probe, encoder.encode_rows(rows), encoder.encode_labels(labels)])
    group = {
        "keys": np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1),
        "vectors": vectors.astype(np.float16),  # Exact, as they are on the grid.
    }
    meta = {"encoder": encoder.name, "asked": asked.to_store(), **encoder.to_store()}
    with write_store(path, "vectors", meta) as store:
        store.add("texts", group)


def stored_vectors(paths: Iterable[PathLike]) -> AbstractContextManager[None]:
    """Inside this block, an encoder has these files' revision and prompts, and their vectors."""
    found: dict[Weights, encoders.Known] = {}
    settled: dict[Encoder, Encoder] = {}
    for path in paths:
        store = Store(path, "vectors")
        with store.reporting_damage():
            name, group = store.meta["encoder"], store.read("texts", mapped=True)
            keys, vectors = list(map(bytes, group["keys"])), group["vectors"]
            asked = Encoder.stored_in(name, store.meta.get("asked", {}))
        encoder = settled.setdefault(asked, Encoder.stored_in(name, store.meta))
        known = found.setdefault(encoder.weights, {})
        if not encoders.are_alike(known.get(keys[0], vectors[0]), vectors[0]):
            raise TailwiseError(
                f"The weights of {name} changed between its shards. "
                "Start the run again with --forcerun encode_texts."
            )
        known.update(zip(keys, vectors, strict=True))
    return encoders.remembering(found, settled)
