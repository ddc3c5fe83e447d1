"""What a class and a program have in common as plugins: settings, their ranges and their files."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from tailwise.data.dataset import Rows, Schema
from tailwise.data.weighting import WEIGHTINGS
from tailwise.errors import unknown_name
from tailwise.model_selection.search import Reusable
from tailwise.model_selection.strategies import Point, Space, middle
from tailwise.ranking import Ranking
from tailwise.utils.secrets import revealed


class Plugin(ABC):
    """A method from outside tailwise. `features` is the weighting of the rows that it gets."""

    labels_apart = tail_only = False
    reads_features = True
    #: Whether it takes a seed, whether it takes threads, and whether its scores are probabilities.
    seeded = threaded = probabilities = False
    #: Its name in messages.
    name: str
    #: The values that equal terms may try, as the user gave them and not yet checked.
    search_space: Any

    def __init__(
        self,
        source: Any,
        settings: Mapping[str, Any],
        features: str | None = None,
        random_state: int | None = 0,
        n_jobs: int = 1,
    ) -> None:
        self.source, self.settings = source, dict(settings)
        self.random_state, self.n_jobs = random_state, n_jobs
        #: The weighting that its setting `features` chooses, unless it takes that setting itself.
        self.own_features: str | None = None
        self._open()
        self.features = features or self.own_features or "tfidf"

    @abstractmethod
    def _open(self) -> None:
        """Find the `source`, check the settings against it, and note what it takes and gives."""

    @abstractmethod
    def fit_rows(self, rows: Rows, schema: Schema, reusable: Reusable | None = None) -> Reusable:
        """Fit like `Estimator.fit_rows`. A plugin returns nothing that another fit could reuse."""

    @abstractmethod
    def rank_rows(
        self,
        rows: Rows,
        label_sets: Mapping[str, np.ndarray],
        k: int,
        with_unseen: Collection[str] = (),
    ) -> dict[str, Ranking]:
        """As `Estimator.rank_rows`. The plugin never sees these rows' labels."""

    @abstractmethod
    def unmet_need(self, *, label_text: bool, raw_text: bool) -> str:
        """Why it cannot be fitted on data that has or lacks these texts, or "" if it can."""

    def _require_taken(self, taken: Collection[str]) -> None:
        """Refuse any setting that the plugin does not take, except for the weighting `features`."""
        if "features" in self.settings and "features" not in taken:
            self.own_features = self.settings.pop("features")
            if self.own_features not in tuple(WEIGHTINGS):
                raise unknown_name("weighting", self.own_features, WEIGHTINGS)
        if unknown := self.settings.keys() - set(taken):
            raise unknown_name(f"{self.name} setting", min(unknown), taken)

    def gives_probabilities(self) -> bool:
        return self.probabilities

    def wants_label_text(self) -> bool:
        return False

    def ranges(self) -> Any:
        return self.search_space

    def is_at_bound(self, key: str, value: Any) -> bool:
        return False

    def with_params(self, features: str | None = None, **settings: Any) -> Self:
        given = self.settings | settings, features or self.features
        return type(self)(self.source, *given, self.random_state, self.n_jobs)

    def starting_point(self, ranges: Space) -> Point:
        """Where a search starts. A setting whose value is unknown starts in the middle of its
        range.
        """
        point: Point = {"features": self.features}
        for key, values in ranges.items():
            for value in values:
                self.with_params(**{key: value})  # Refuses what is not valid.
            value = self._value_of(key)
            is_known = isinstance(value, str | int | float) or value in values
            point[key] = value if is_known else middle(values)
        return point

    def _value_of(self, key: str) -> Any:
        """What a setting is, as given or by default; None if that cannot be told."""
        return self.settings.get(key)

    def files(self) -> list[str]:
        """The files that its settings name, and those in the folders that they name."""
        return files_named(revealed(self.settings))


def files_named(setting: Any) -> list[str]:
    """The files among a setting's values at any depth, and those below the folders among them."""
    found, results = set[str](), Path("results").resolve()
    for path in (os.path.expanduser(x) for x in _values(setting) if isinstance(x, str)):  # noqa: PTH111 (it never raises)
        found.add(path)
        visited = set[Path]()
        for folder, below, names in os.walk(path, followlinks=True):
            real = Path(folder).resolve()
            if real in visited or results.is_relative_to(real) or real.name == "__pycache__":
                below[:] = names[:] = []
            visited.add(real)
            found.update(str(Path(folder, name)) for name in names)
    return sorted(str(Path(path)) for path in found if os.path.isfile(path))  # noqa: PTH113 (likewise)


def _values(setting: Any) -> Iterator[Any]:
    yield setting
    if isinstance(setting, Mapping | list):
        for each in setting.values() if isinstance(setting, Mapping) else setting:
            yield from _values(each)
