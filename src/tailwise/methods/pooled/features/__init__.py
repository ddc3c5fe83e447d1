"""The features from which the re-ranker scores a candidate, which is a pair of a query and a label.

Each module has a kernel that computes some features. The kernel's argument `out` is its rows of the
candidates' feature matrix, which has the shape (n_features, n_candidates).

A feature is named `group/feature`. Model files store these names, so they must not change; the
docstring of `tailwise.methods.pooled` translates their words. For a plain NumPy version of every
feature that needs no text, read `dense_features` in tests/methods/test_pooled_features.py.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class FeatureNames(dict[str, int]):
    def add(self, name: str) -> int:
        """Declare a feature, and return its row in `out`."""
        return self.setdefault(name, len(self))


class FeatureGroup(NamedTuple):
    #: A kernel or a Python function. It gets its arguments by their names.
    compute: Callable[..., None]
    #: The row of each feature in `out`.
    names: Mapping[str, int] = {}
    #: How many of the first rows can be computed for a label that has no positive.
    n_for_unseen: int = 0
    #: The arguments that `compute` takes besides those that all kernels share.
    arguments: Mapping[str, Any] = {}
    #: The number of rows of `out`, if some of them have no name.
    n_rows: int = 0
