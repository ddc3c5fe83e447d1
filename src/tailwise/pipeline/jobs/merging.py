"""The job that joins a fit's shards. It needs neither SciPy nor Numba, and so starts quickly."""

from __future__ import annotations

from collections.abc import Sequence

from tailwise.base.shards import merge_shards
from tailwise.pipeline.records import read_record


def merge(shards: Sequence[str], tail: str, tail_fraction: float | None, model: str) -> None:
    """The model carries its tail, even if that had no bearing on the fit."""
    merge_shards(shards, model, {"tail_fraction": tail_fraction or read_record(tail)["fraction"]})
