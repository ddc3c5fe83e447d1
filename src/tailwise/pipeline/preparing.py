"""The jobs that turn a data set's name or files into prepared data.

A data set that cannot be had must not stop the others. So these jobs succeed either way, and
leave a `reason` in their record; the run's last job turns that into a failure.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from tailwise._files import read_json, sha256, write_json
from tailwise.data import catalogue
from tailwise.data.dataset import Dataset
from tailwise.data.ratings import Ratings, read_coat, read_yahoo
from tailwise.data.read import read_dataset
from tailwise.data.split import split_labels
from tailwise.data.synthetic import make_shaped
from tailwise.errors import TailwiseError, describe
from tailwise.methods.stages import Size
from tailwise.pipeline import Config

STATUS = "status.json"


def download(
    dataset: str,
    group: str,
    own_files: Sequence[str],
    mirror: str | None,
    addresses: Sequence[str],
    attempt: str,
    record: str,
) -> None:
    """Find, fetch and hash a data set's files, and record where they are."""
    found: Config = {"attempt": attempt, "files": {}, "reason": ""}
    try:
        for path in own_files:
            found["files"][path] = {"path": path, "sha256": sha256(path), "origin": "own file"}
        if not own_files and dataset in catalogue.CATALOGUE:
            folder = Path("results", "downloads", dataset)
            found["files"] = catalogue.fetch(dataset, group, mirror, folder, addresses)
    except (TailwiseError, OSError) as error:
        found["reason"] = describe(error)
        print(found["reason"], file=sys.stderr)
    write_json(record, found)


def prepare(
    dataset: str, kind: str, splits: Sequence[str], own: Config, record: str, folder: str
) -> None:
    """Validate and store each split as `<split>.data`, and write the status that plans need."""
    found = read_json(record)
    status: Config = {"files": found["files"], "reason": found["reason"]}
    try:
        if kind == "ratings" and found["files"]:
            read_ratings(dataset, found["files"])  # Only to validate: the files are small.
        for split in splits if kind == "labels" and not found["reason"] else ():
            data = _read(dataset, split, own, found["files"])
            status |= _summary(data)
            data.save(Path(folder, f"{split}.data"))
    except TailwiseError as error:
        status["reason"] = str(error)
        print(error, file=sys.stderr)
    write_json(Path(folder, STATUS), status)


def read_ratings(name: str, files: catalogue.Files) -> Ratings:
    read = read_coat if name == "coat" else read_yahoo
    return read(*catalogue.paths(name, "default", files))


def _read(name: str, split: str, own: Config, files: catalogue.Files) -> Dataset:
    if own:
        keys = {
            key: own[key]
            for key in ("test", "train_labels", "test_labels", "test_share")
            if key in own
        }
        data = read_dataset(
            own["train"], seed=own.get("split_seed", 0), **keys, **own.get("options", {})
        )
        return replace(data, synthetic=own.get("synthetic", False))
    if name in catalogue.CATALOGUE:
        return catalogue.load(name, split, files)
    return make_shaped("demo" if name == "synthetic" else name)


def _summary(data: Dataset) -> Config:
    X, Y = data.train.X, data.train.Y
    if len(data.train) < 3 or len(data.test) == 0:
        raise TailwiseError(
            f"A run needs at least 3 training rows and 1 test row, but there are "
            f"{len(data.train)} and {len(data.test)}."
        )
    split = split_labels(data.train.label_counts)
    size = Size(X.shape[0], X.shape[1], Y.shape[1], X.nnz, Y.nnz, len(data.test))
    seen = len(split.head) + len(split.tail)
    return {"size": asdict(size), "seen_labels": seen, "text": data.schema.text}
