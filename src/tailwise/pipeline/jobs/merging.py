"""The job that joins a fit's shards. It needs neither SciPy nor Numba, and so starts quickly."""

from __future__ import annotations

from collections.abc import Sequence

from tailwise.base.shards import merge_shards
from tailwise.pipeline.records import tail_fraction_of


def merge(shards: Sequence[str], tail: str, tail_fraction: float | None, model: str) -> None:
    """Join shards into a model, which records its tail even if the fit did not depend on that."""
    merge_shards(shards, model, {"tail_fraction": tail_fraction_of(tail, tail_fraction)})
