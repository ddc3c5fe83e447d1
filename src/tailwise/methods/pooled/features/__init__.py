"""The features of a candidate, which is a pair of a query and a label.

Each module names its features as `group/feature`, and has a kernel that computes them. The kernel's
`out` is its share of the candidate feature matrix, of shape (n_features, n_candidates).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class FeatureNames(dict[str, int]):
    def add(self, name: str) -> int:
        """Declare a feature, and return its row in `out`."""
        return self.setdefault(name, len(self))


class FeatureGroup(NamedTuple):
    #: A kernel, or a function like one.
    compute: Callable[..., None]
    #: The row of each feature in `out`.
    names: Mapping[str, int] = {}
    #: The features in so many of the first rows need no positive of the label.
    n_without_positives: int = 0
    #: The arguments that are this group's own.
    arguments: Mapping[str, Any] = {}
    #: The rows of `out`, if some have no name.
    n_rows: int = 0
