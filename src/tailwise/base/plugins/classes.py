"""A scikit-learn style class as a plugin."""

from __future__ import annotations

import importlib
import inspect
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from tailwise.base.plugins.adapter import Plugin
from tailwise.base.plugins.text import OF_LABELS, OF_ROWS, asked_by, lacking, text_arguments
from tailwise.data.dataset import Rows, Schema
from tailwise.data.weighting import Weighting
from tailwise.errors import TailwiseError
from tailwise.model_selection.search import Reusable
from tailwise.ranking import Ranking
from tailwise.ranking.top import rank_scores
from tailwise.text.labels import LabelTexts
from tailwise.utils.blocks import row_slices
from tailwise.utils.secrets import revealed, scrubbed
from tailwise.utils.site.sitecustomize import distrust_bytecode

_SCORERS = ("top_scores", "predict_proba", "decision_function")
#: The most cells of a dense label matrix, for a class that takes no sparse one.
_MOST_DENSE_LABELS = 1 << 28
_NO_TEXT, _NO_LABELS = Schema(), np.empty(0, int)


class ClassPlugin(Plugin):
    """A class whose import path is the `source`. Making one instance checks its settings."""

    def _open(self) -> None:
        self.name, self.settings = self.source, _unfolded(self.settings)
        self._class = _import(self.name)
        self._arguments = inspect.signature(self._class).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in self._arguments.values()):
            self._require_taken(self._arguments)
        example = self._make(seed=0, threads=1)
        self._scorer = next((name for name in _SCORERS if hasattr(example, name)), "")
        if not (self._scorer and hasattr(example, "fit")):
            raise TailwiseError(f"{self.name} needs `fit(X, Y)` and one of {', '.join(_SCORERS)}.")
        self.seeded = "random_state" in self._arguments and "random_state" not in self.settings
        self.threaded = "n_jobs" in self._arguments and "n_jobs" not in self.settings
        declared = getattr(example, "probabilities", self._scorer == "predict_proba")
        self.probabilities = declared is True
        self.search_space = getattr(example, "search_space", {})
        self._fit_asks = asked_by(example.fit, 2, (*OF_ROWS, *OF_LABELS))
        usual = 3 if self._scorer == "top_scores" else 1
        self._scorer_asks = asked_by(getattr(example, self._scorer), usual, OF_ROWS)

    def wants_label_text(self) -> bool:
        return any(name in self._fit_asks for name in OF_LABELS)

    def _value_of(self, key: str) -> Any:
        outer, _, inner = key.partition(".")
        if inner:
            nested = self.settings[outer]
            taken = inspect.signature(_import(nested["class"])).parameters
            return _value(inner, nested.get("settings", {}), taken)
        return _value(key, self.settings, self._arguments)

    def unmet_need(self, *, label_text: bool, raw_text: bool) -> str:
        has = {"label_text": label_text, "raw_text": raw_text}
        return lacking(self._fit_asks, **has) or lacking(self._scorer_asks, **has)

    def fit_rows(self, rows: Rows, schema: Schema, reusable: Reusable | None = None) -> Reusable:
        """Fit an instance. It gets copies in the classic SciPy type, which any library takes."""
        self._weighting = Weighting.fit(self.features, rows.X)
        # A data set often lists a label without a training row only because a held-out row has
        # it. To score such labels by their text would use that leak.
        reads = self.wants_label_text() and LabelTexts.of(schema).given.any()
        self._unseen = np.flatnonzero(rows.label_counts == 0) if reads else _NO_LABELS
        X = sparse.csr_matrix(self._weighting.apply(rows.X), copy=True)
        Y = sparse.csr_matrix(rows.Y, dtype=np.int32, copy=True)
        estimator = self.fitted_ = self._make(self.random_state, self.n_jobs)
        text = text_arguments(self.name, self._fit_asks, rows, schema)
        # Most of scikit-learn's own classifiers refuse sparse labels, and some misread them.
        theirs = estimator.fit.__module__.startswith("sklearn.")
        dense = theirs and Y.shape[0] * Y.shape[1] <= _MOST_DENSE_LABELS
        estimator.fit(X, Y.astype(np.int8).toarray() if dense else Y, **text)
        return {}

    def rank_rows(
        self,
        rows: Rows,
        label_sets: Mapping[str, np.ndarray],
        k: int,
        with_unseen: Collection[str] = (),
    ) -> dict[str, Ranking]:
        """Rank the rows a block at a time."""
        test, estimator = replace(rows, X=self._weighting.apply(rows.X)), self.fitted_
        n_labels, score = test.Y.shape[1], getattr(estimator, self._scorer)
        by_set = self._scorer == "top_scores"
        blocks: dict[str, list[Ranking]] = {name: [] for name in label_sets}

        def scores_of(some: Rows, *which: Any) -> Any:
            X = sparse.csr_matrix(some.X, copy=True)
            text = text_arguments(self.name, self._scorer_asks, some, _NO_TEXT)
            return self._matrix(estimator, score(X, *which, **text), len(some), n_labels)

        for block in row_slices(len(test), k if by_set else n_labels):
            some = test.take(np.arange(len(test))[block])
            scores = None if by_set else scores_of(some)
            for name, labels in label_sets.items():
                unscored = (
                    _NO_LABELS if name in with_unseen else np.intersect1d(labels, self._unseen)
                )
                if by_set:
                    scores = scores_of(some, k, labels[~np.isin(labels, unscored)])
                blocks[name].append(rank_scores(_without(scores, unscored), k, labels))
        return {
            name: Ranking(
                np.vstack([block.labels for block in ranked]),
                np.vstack([block.scores for block in ranked]),
                ranked[0].label_set,
                self.probabilities,
            )
            for name, ranked in blocks.items()
        }

    def _make(self, seed: int | None, threads: int) -> Any:
        offered = {"random_state": seed, "n_jobs": threads}
        taken = {key: value for key, value in offered.items() if key in self._arguments}
        try:
            with _refusing_exit():
                settings = {key: _nested(each) for key, each in revealed(self.settings).items()}
                return self._class(**taken | settings)
        except Exception as error:
            cause = scrubbed(str(error), self.settings)
            raise TailwiseError(f"{self.name} cannot be made with its settings: {cause}") from None

    def _matrix(self, estimator: Any, scores: Any, n_rows: int, n_labels: int) -> Any:
        """The scores as one (n_rows, n_labels) matrix. Any other shape is refused."""
        if isinstance(scores, list) and getattr(scores[0], "ndim", 0) == 2:
            # Multi-output classifiers give a rows × classes array for each label.
            pairs = zip(scores, estimator.classes_, strict=True)
            scores = np.column_stack([each @ (np.asarray(classes) == 1) for each, classes in pairs])
        if (shape := np.shape(scores)) != (n_rows, n_labels):
            raise TailwiseError(
                f"{self.name}.{self._scorer} gave scores of shape {shape} for {n_rows} rows and "
                f"{n_labels} labels."
            )
        return scores


def _without(scores: Any, labels: np.ndarray) -> Any:
    """The scores with these labels' columns unscored: -inf if dense, and dropped if sparse."""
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
    """Move each dotted setting, such as `estimator.C`, into the nested class that it belongs to."""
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


def _import(path: str) -> Any:
    module, _, name = path.replace(":", ".").rpartition(".")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    distrust_bytecode()
    try:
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
    """Turn a plugin's attempt to exit into an error, so that it cannot end a run as a success."""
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
