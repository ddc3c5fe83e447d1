"""Store a named vector with one number for each label, such as the propensities."""

from __future__ import annotations

import base64

import numpy as np

from tailwise.pipeline.records import read_record, write_record
from tailwise.utils.files import PathLike


def write_vector(path: PathLike, values: np.ndarray, name: str) -> None:
    """The numbers are packed as bytes, since millions of them would take seconds as JSON."""
    packed = base64.b64encode(values.astype("<f8").tobytes()).decode()
    write_record(path, {"name": name, "values": packed})


def read_vector(path: PathLike) -> tuple[np.ndarray, str]:
    record = read_record(path)
    return np.frombuffer(base64.b64decode(record["values"]), "<f8"), record["name"]
