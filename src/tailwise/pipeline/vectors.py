"""A record of one number for each label, with a name."""

from __future__ import annotations

import base64

import numpy as np

from tailwise.pipeline.records import read_record, write_record
from tailwise.utils.files import PathLike


def write_vector(path: PathLike, values: np.ndarray, name: str) -> None:
    """As digits, millions of numbers would take seconds."""
    packed = base64.b64encode(values.astype("<f8").tobytes()).decode()
    write_record(path, {"name": name, "values": packed})


def read_vector(path: PathLike) -> tuple[np.ndarray, str]:
    record = read_record(path)
    return np.frombuffer(base64.b64decode(record["values"]), "<f8"), record["name"]
