"""The features of a candidate, which is a pair of a query and a label.

Each module names its features as `group/feature`, and has a kernel that computes them. The kernel's
`out` is its share of the candidate feature matrix, of shape (n_features, n_candidates).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arrays import Candidates


class FeatureNames(list[str]):
    def add(self, name: str) -> int:
        """Declare a feature, and return its row in `out`."""
        self.append(name)
        return len(self) - 1


class FeatureGroup(NamedTuple):
    names: list[str]
    #: Takes the candidates and `out`.
    compute: Callable[[Candidates, np.ndarray], None]
    #: So many of the first features need no positive of the label.
    n_without_positives: int = 0
