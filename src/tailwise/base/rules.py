"""Prediction rules for a model in service, which choose a row's labels without seeing other rows.

A text must get the same labels alone as in a batch. The rules of `tailwise.propensity` for macro-F
and coverage weigh a label by what all rows of a batch predict. These go by its training rows
instead. Their constants were chosen on validation rows of five data sets.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from tailwise._jpv import jpv
from tailwise.base.method import Method

#: A rule chooses among so many of a row's most probable labels.
CANDIDATES = 100
#: Added to a label's number of rows, so that the rarest labels do not take every place.
_PSEUDO_COUNT = 5
#: The F1 that is expected of a common label, and the number of rows that give half of that.
_COMMON_F1, _ROWS_FOR_HALF = 0.4, 10


def _for_psp(method: Method) -> tuple[np.ndarray, np.ndarray]:
    """JPV takes only the logarithm of the number of rows, so that of their labels can stand in."""
    n_rows = max(3, method.columns_.n_rows or int(method.counts.sum()))
    return 1 / jpv(method.label_counts_, n_rows), np.zeros(method.columns_.n_labels)


def _for_coverage(method: Method) -> tuple[np.ndarray, np.ndarray]:
    """The more rows a label has, the more likely it is that another row finds it."""
    return 1 / (method.label_counts_ + _PSEUDO_COUNT), np.zeros(method.columns_.n_labels)


def _for_macro_f(method: Method) -> tuple[np.ndarray, np.ndarray]:
    """A suggestion raises a label's F1 only if its probability is above half of that F1."""
    counts = method.label_counts_
    return 1 / (counts + _PSEUDO_COUNT), _COMMON_F1 / 2 * counts / (counts + _ROWS_FOR_HALF)


#: Each gives every label a weight and a cost. A suggestion gains weight × (probability − cost).
RULES: dict[str, Callable[[Method], tuple[np.ndarray, np.ndarray]]] = {
    "propensity": _for_psp,
    "macro-f": _for_macro_f,
    "coverage": _for_coverage,
}


def gains(method: Method, rule: str, labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """What suggesting each of the `labels` is expected to add to the rule's metric."""
    weights, costs = method.cached(("rule", rule), partial(RULES[rule], method))
    return np.asarray(weights[labels] * (probabilities - costs[labels]))
