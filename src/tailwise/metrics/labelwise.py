"""Per-label F-scores, and the buckets of labels by their number of training rows."""

from __future__ import annotations

import numpy as np

#: The smallest training count of each bucket. They are fixed, so that data sets can be compared.
BIN_STARTS = (0, 1, 2, 5, 20, 50, 200, 1000)


def f_scores(
    found: np.ndarray, predicted: np.ndarray, positives: np.ndarray, beta: float
) -> np.ndarray:
    """Return each label's Fβ from its counts, or 0 if it is neither true nor predicted."""
    denominator = beta**2 * positives + predicted
    return np.asarray((1 + beta**2) * found / np.where(denominator > 0, denominator, 1))


def frequency_bins(label_counts: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Group the `labels` into frequency buckets with names such as `count 2-4`, rarest first."""
    places = np.searchsorted(BIN_STARTS, label_counts[labels], side="right") - 1
    filled = np.flatnonzero(np.bincount(places)).tolist()
    return {_bin_name(place): labels[places == place] for place in filled}


def _bin_name(place: int) -> str:
    start = BIN_STARTS[place]
    if place + 1 == len(BIN_STARTS):
        return f"count {start}+"
    last = BIN_STARTS[place + 1] - 1
    return f"count {start}" if start == last else f"count {start}-{last}"
