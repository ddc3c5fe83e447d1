"""Prediction rules that favour rare labels, and choose for each row on its own.

A text must get the same labels alone as in a batch. The prediction rules of `tailwise.propensity`
for macro-F and coverage weight a label by what is predicted for all rows of a batch, so these use
its number of training rows instead. Their constants were chosen on validation rows of five data
sets.
"""

from __future__ import annotations

import numpy as np

from tailwise._jpv import jpv

RULES = "propensity", "macro-f", "coverage"
#: A prediction rule chooses among this many of a row's most probable labels.
CANDIDATES = 100
#: Added to a label's number of rows, so that the rarest labels do not take every place.
_PSEUDO_COUNT = 5
#: The F1 that is expected of a common label, and the number of rows that give half of that.
_COMMON_F1, _ROWS_FOR_HALF = 0.4, 10


def weights_and_costs(rule: str, counts: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's weight and cost, given its `counts` among `n_rows` training rows.

    Suggesting a label is expected to add weight × (probability − cost) to the rule's metric.
    """
    if rule == "propensity":
        return 1 / jpv(counts, max(3, n_rows)), np.zeros(len(counts))
    # The more rows a label has, the less one more hit adds to its coverage or its F1.
    weights = 1 / (counts + _PSEUDO_COUNT)
    if rule == "coverage":
        return weights, np.zeros(len(counts))
    # A suggestion raises a label's F1 only if its probability is above half of that F1.
    return weights, _COMMON_F1 / 2 * counts / (counts + _ROWS_FOR_HALF)
