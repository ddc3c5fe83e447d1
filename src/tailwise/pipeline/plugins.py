"""A user's own method: any scikit-learn style class, named by its import path."""

from __future__ import annotations

import importlib.util
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows, Schema
from tailwise.data.weighting import WEIGHTINGS, Weighting
from tailwise.errors import TailwiseError, unknown_name
from tailwise.pipeline.digest import code_of
from tailwise.pipeline.plugin_text import OF_LABELS, OF_ROWS, asked_by, lacking, text_arguments
from tailwise.ranking import Ranking
from tailwise.ranking.top import rank_scores
from tailwise.text.label_sets import WITH_UNSEEN
from tailwise.text.labels import LabelTexts
from tailwise.utils.blocks import row_slices
from tailwise.utils.secrets import revealed, scrubbed

_SCORERS = ("top_scores", "predict_proba", "decision_function")
#: The most cells of a dense label matrix, for a class that takes no sparse one.
_MOST_DENSE_LABELS = 1 << 28
_NO_TEXT, _NO_LABELS = Schema(), np.empty(0, int)


class Plugin:
    """A class and its settings, checked by making one instance."""

    def __init__(self, path: str, settings: Mapping[str, Any]) -> None:
        self.path, self.settings = path, _unfolded(settings)
        self._class = _import(path)
        self._arguments = inspect.signature(self._class).parameters
        #: The weighting of its own, from a setting `features` that the class does not take.
        self.features: str | None = None
        if not any(each.kind is each.VAR_KEYWORD for each in self._arguments.values()):
            if "features" in self.settings.keys() - self._arguments.keys():
                self.features = self.settings.pop("features")
                if self.features not in tuple(WEIGHTINGS):
                    raise unknown_name("weighting", self.features, WEIGHTINGS)
            for key in self.settings.keys() - self._arguments.keys():
                raise unknown_name(f"{path} setting", key, self._arguments)
        example = self._make(seed=0, threads=1)
        self._scorer = next((name for name in _SCORERS if hasattr(example, name)), "")
        if not (self._scorer and hasattr(example, "fit")):
            raise TailwiseError(f"{path} needs `fit(X, Y)` and one of {', '.join(_SCORERS)}.")
        self.seeded = "random_state" in self._arguments and "random_state" not in settings
        self.threaded = "n_jobs" in self._arguments and "n_jobs" not in settings
        declared = getattr(example, "probabilities", self._scorer == "predict_proba")
        self.probabilities = declared is True
        self.search_space = getattr(example, "search_space", {})
        self._fit_asks = asked_by(example.fit, 2, (*OF_ROWS, *OF_LABELS))
        usual = 3 if self._scorer == "top_scores" else 1
        self._scorer_asks = asked_by(getattr(example, self._scorer), usual, OF_ROWS)
        self.reads_label_text = any(name in self._fit_asks for name in OF_LABELS)

    def value_of(self, key: str) -> Any:
        """What a setting is, as given or by default; None if that cannot be told."""
        outer, _, inner = key.partition(".")
        if inner:
            nested = self.settings[outer]
            taken = inspect.signature(_import(nested["class"])).parameters
            return _value(inner, nested.get("settings", {}), taken)
        return _value(key, self.settings, self._arguments)

    def modules(self) -> list[str]:
        """Where the class, and any class that its settings name, is found and is defined."""
        nested = [
            x["class"] for x in _values(self.settings) if isinstance(x, Mapping) and "class" in x
        ]
        named = {path.replace(":", ".").rpartition(".")[0] for path in (self.path, *nested)}
        return sorted(named | {_import(path).__module__ for path in (self.path, *nested)})

    def files(self) -> list[str]:
        """The files that its settings name, and those in the folders that they name."""
        found: set[Path] = set()
        for value in _values(revealed(self.settings)):
            if isinstance(value, str) and os.path.exists(path := os.path.expanduser(value)):  # noqa: PTH110, PTH111 (they never raise)
                holds_the_run = Path("results").resolve().is_relative_to(Path(path).resolve())
                found |= set() if holds_the_run else {Path(path), *Path(path).rglob("*")}
        return sorted(str(x) for x in found if x.is_file() and "__pycache__" not in x.parts)

    def unmet_need(self, *, label_text: bool, raw_text: bool) -> str:
        """Why it cannot be fitted on data with or without these, or "" if it can."""
        has = {"label_text": label_text, "raw_text": raw_text}
        return lacking(self._fit_asks, **has) or lacking(self._scorer_asks, **has)

    def fit(self, train: Rows, seed: int | None, threads: int, schema: Schema = _NO_TEXT) -> Any:
        """A fitted instance. It gets copies in the classic SciPy type, which any library takes."""
        X = sparse.csr_matrix(train.X, copy=True)
        Y = sparse.csr_matrix(train.Y, dtype=np.int32, copy=True)
        estimator, text = self._make(seed, threads), text_arguments(self._fit_asks, train, schema)
        # Most of scikit-learn's own classifiers refuse sparse labels, and some misread them.
        theirs = estimator.fit.__module__.startswith("sklearn.")
        dense = theirs and Y.shape[0] * Y.shape[1] <= _MOST_DENSE_LABELS
        estimator.fit(X, Y.astype(np.int8).toarray() if dense else Y, **text)
        return estimator

    def rank(
        self,
        estimator: Any,
        test: Rows,
        label_sets: Mapping[str, np.ndarray],
        depth: int,
        last: np.ndarray = _NO_LABELS,
    ) -> dict[str, Ranking]:
        """Rank the test rows a block at a time. The estimator never sees their labels.

        The labels `last` get no score, but in the sets `WITH_UNSEEN`.
        """
        n_labels, score = test.Y.shape[1], getattr(estimator, self._scorer)
        by_set = self._scorer == "top_scores"
        blocks: dict[str, list[Ranking]] = {name: [] for name in label_sets}

        def scores_of(rows: Rows, *which: Any) -> Any:
            X = sparse.csr_matrix(rows.X, copy=True)
            text = text_arguments(self._scorer_asks, rows, _NO_TEXT)
            return self._matrix(estimator, score(X, *which, **text), len(rows), n_labels)

        for block in row_slices(len(test), depth if by_set else n_labels):
            rows = test.take(np.arange(len(test))[block])
            scores = None if by_set else scores_of(rows)
            for name, labels in label_sets.items():
                unscored = _NO_LABELS if name in WITH_UNSEEN else np.intersect1d(labels, last)
                if by_set:
                    scores = scores_of(rows, depth, labels[~np.isin(labels, unscored)])
                blocks[name].append(rank_scores(_without(scores, unscored), depth, labels))
        return {
            name: Ranking(
                np.vstack([block.labels for block in ranked]),
                np.vstack([block.scores for block in ranked]),
                ranked[0].label_set,
                self.probabilities,
            )
            for name, ranked in blocks.items()
        }

    def ranked_last(self, train: Rows, schema: Schema) -> np.ndarray:
        """The labels with no training row, if it could score them by their text.

        A data set often lists such a label only because a held-out row has it, which is a leak.
        """
        reads = self.reads_label_text and LabelTexts.of(schema).given.any()
        return np.flatnonzero(train.label_counts == 0) if reads else _NO_LABELS

    def _make(self, seed: int | None, threads: int) -> Any:
        offered = {"random_state": seed, "n_jobs": threads}
        taken = {key: value for key, value in offered.items() if key in self._arguments}
        try:
            with _refusing_exit():
                settings = {key: _nested(each) for key, each in revealed(self.settings).items()}
                return self._class(**taken | settings)
        except Exception as error:
            cause = scrubbed(str(error), self.settings)
            raise TailwiseError(f"{self.path} cannot be made with its settings: {cause}") from None

    def _matrix(self, estimator: Any, scores: Any, n_rows: int, n_labels: int) -> Any:
        if isinstance(scores, list) and getattr(scores[0], "ndim", 0) == 2:
            # Multi-output classifiers give a rows × classes array for each label.
            pairs = zip(scores, estimator.classes_, strict=True)
            scores = np.column_stack([each @ (np.asarray(classes) == 1) for each, classes in pairs])
        if (shape := np.shape(scores)) != (n_rows, n_labels):
            raise TailwiseError(
                f"{self.path}.{self._scorer} gave scores of shape {shape} for {n_rows} rows and "
                f"{n_labels} labels."
            )
        return scores


def weighted(features: str, train: Rows, test: Rows) -> tuple[Rows, Rows]:
    """Both sets of rows under a weighting that is fitted on the first."""
    weighting = Weighting.fit(features, train.X)
    return replace(train, X=weighting.apply(train.X)), replace(test, X=weighting.apply(test.X))


def _without(scores: Any, labels: np.ndarray) -> Any:
    """The scores with none for these labels."""
    if not labels.size:
        return scores
    if not sparse.issparse(scores):
        return np.where(np.isin(np.arange(np.shape(scores)[1]), labels), -np.inf, scores)
    cells = sparse.coo_array(scores)
    kept = ~np.isin(cells.col, labels)
    return sparse.csr_array((cells.data[kept], (cells.row[kept], cells.col[kept])), cells.shape)


def _value(key: str, given: Mapping[str, Any], taken: Mapping[str, inspect.Parameter]) -> Any:
    default = taken[key].default if key in taken else None
    return given.get(key, None if default is inspect.Parameter.empty else default)


def _unfolded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`estimator.C` is the setting `C` of the class that the setting `estimator` names."""
    whole = {key: value for key, value in settings.items() if "." not in key}
    for key in (key for key in settings if "." in key):
        outer, _, inner = key.partition(".")
        if not (isinstance(nested := whole.get(outer), Mapping) and "class" in nested):
            raise TailwiseError(f"The setting {key} needs a setting {outer} that names a class.")
        within = _unfolded({**nested.get("settings", {}), inner: settings[key]})
        whole[outer] = {**nested, "settings": within}
    return whole


def _nested(value: Any) -> Any:
    """A setting of the form `{class: …, settings: …}` is an instance, such as a base estimator."""
    if isinstance(value, Mapping) and "class" in value:
        settings = {key: _nested(each) for key, each in value.get("settings", {}).items()}
        return _import(value["class"])(**settings)
    return value


def _values(setting: Any) -> Iterator[Any]:
    """A setting, and every one within it."""
    yield setting
    if isinstance(setting, Mapping | list):
        for each in setting.values() if isinstance(setting, Mapping) else setting:
            yield from _values(each)


def _import(path: str) -> Any:
    module, _, name = path.replace(":", ".").rpartition(".")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        if module not in sys.modules:
            _forget_bytecode(module)
        with _refusing_exit():
            found = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise TailwiseError(
            f"Cannot import {path}: {error}. Write it as module.Class, where the module is "
            "installed or lies in the current folder."
        ) from None
    if not callable(found):
        raise TailwiseError(f"{path} is not a class.")
    return found


@contextmanager
def _refusing_exit() -> Iterator[None]:
    """The process that plans a run loads its plugins. They must not end it as if all were well."""
    planner, exit_now = os.getpid(), os._exit

    def exit_politely(status: int) -> NoReturn:
        if os.getpid() != planner:  # A process that the plugin has forked.
            exit_now(status)
        sys.exit(status)

    vars(os)["_exit"] = exit_politely
    try:
        yield
    except SystemExit as error:
        raise TailwiseError(f"it exits the program, with status {error.code or 0}") from None
    finally:
        vars(os)["_exit"] = exit_now


def _forget_bytecode(module: str) -> None:
    """Python trusts bytecode whose source has the same date and size, so it could run old code."""
    installed = sysconfig.get_path("purelib"), str(Path(__file__).parents[1])
    for file in code_of(module).files:
        if file.endswith(".py") and not file.startswith(installed):
            with suppress(OSError):
                Path(importlib.util.cache_from_source(file)).unlink()
