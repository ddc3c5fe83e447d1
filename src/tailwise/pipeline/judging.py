"""The job that evaluates one split, with the propensities that an earlier job stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tailwise.pipeline.evaluation import Entry, evaluate_split
from tailwise.pipeline.propensities import load_propensities


def evaluate(
    data: str,
    dataset: str,
    split: str,
    entries: Sequence[Sequence[Any]],
    vector: str,
    ks: Sequence[int],
    beta: float,
    metrics: str,
    hits: str,
) -> None:
    judged = [Entry(*entry) for entry in entries]
    evaluate_split(
        data, dataset, split, judged, *load_propensities(vector), ks, beta, metrics, hits
    )
