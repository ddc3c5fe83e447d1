"""The contract of every method: fit in stages, score a subset of labels, save and load."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from tailwise._blocks import thread_map
from tailwise._files import PathLike
from tailwise._store import Store
from tailwise.data.dataset import Rows, Schema, as_features
from tailwise.data.split import LabelSplit, split_labels
from tailwise.data.weighting import WEIGHTINGS, Weighting
from tailwise.errors import TailwiseError, unknown_name
from tailwise.methods._choice import CHOICE, best_settings, choice_stage
from tailwise.methods._file import Header, each_part, read_parts, write_parts
from tailwise.methods._input import Labels, label_ids, label_matrix
from tailwise.methods._registry import make_method
from tailwise.methods._settings import check_settings, is_grid, setting
from tailwise.methods._stages import Cost, Part, Size, Stage
from tailwise.ranking import Block, Ranking, TopK


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Settings:
    """Turns a subclass's annotated attributes into its keyword arguments."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclass(kw_only=True, repr=False, eq=False)(cls)


class Method(_Settings):
    """Ranks labels. `tailwise.estimators` makes a scikit-learn estimator of each method.

    A subclass declares its `name` and settings, and writes `_stages` and `_score`. Any of its own
    settings may be a list, of which the best on a validation part of the training rows is used.

    Args:
        features: The feature weighting, fitted on the training rows: raw, unit, tfidf, log-tfidf.
        tail_fraction: The share of labels in the tail. By default 0.1 under 1,000 labels, else 0.5.
        choose_on: Whether listed settings are judged on `all` labels or on the `tail`.
        n_jobs: The number of threads; -1 for all that the process may use.
        random_state: The seed.
        verbose: Whether to show progress.
    """

    features: str = setting("unit", choices=WEIGHTINGS, searchable=False)
    tail_fraction: float | None = setting(None, kind=float, above=0, at_most=1, searchable=False)
    choose_on: str = setting("all", choices=("all", "tail"), searchable=False)
    n_jobs: int = setting(1, at_least=-1, optional=True, searchable=False)
    random_state: int = setting(0, at_least=0, searchable=False)
    verbose: bool = setting(False, searchable=False)

    #: The name in configs and files, which is also the module's, and the name in tables.
    name: ClassVar[str]
    _title: ClassVar[str]
    #: Whether the result depends on `random_state`, and on where the tail is cut.
    _seeded: ClassVar[bool] = True
    _uses_tail: ClassVar[bool] = False
    #: Whether only tail labels can be scored.
    _tail_only: ClassVar[bool] = False
    #: Whether the default of `features` is a published recipe that overrides the data set's.
    _own_features: ClassVar[bool] = False
    #: Whether the algorithm was only partly specified, and the rest is our choice.
    _reconstruction: ClassVar[bool] = False
    #: Settings that only `_score` reads, so that trying several needs no new fit.
    _scoring_settings: ClassVar[tuple[str, ...]] = ()
    #: The score that a label gets when the method knows nothing of it for a row.
    _floor: ClassVar[float] = -np.inf

    # What a method writes. These see one value of each setting, weighted features,
    # `label_counts_`, `_split`, `_threads`, and the finished stages' parts in `parts_[stage]`.

    def _stages(self) -> list[Stage]:
        """The stages of training. Listed settings must not change which there are."""
        raise NotImplementedError

    def _score(self, X: sparse.csr_array, labels: np.ndarray) -> Iterator[Block]:
        """Blocks that hold each pair of a row and one of `labels` once.

        `labels` ascend, and each has a training positive. A score must depend neither on the other
        rows nor on which other labels are asked for.
        """
        raise NotImplementedError

    def _ranking_cost(self, size: Size) -> Cost:
        """The cost of scoring all test rows, with the memory of the whole job."""
        return Cost(size.test_rows * size.labels * (size.nonzeros / size.rows + 20) * 3e-10, 200)

    @property
    def _probabilities(self) -> bool:
        """Whether the scores estimate the probability that a label is observed."""
        return False

    @property
    def _scorable(self) -> np.ndarray:
        """The labels that a tail-only method has classifiers for."""
        return self._split.tail

    # What users call.

    def fit(self, X: Any, y: Any, *, schema: Schema | None = None) -> Self:
        """Fit on features `X` and a rows × labels matrix `y` of 0 and 1, sparse or dense.

        With a data set's `schema`, the model keeps its words and label names, to read later files.
        """
        rows = self._begin(X, y, schema)
        for stage in self._plan():
            self.parts_[stage.name] = [part for _, part in self._run(stage.name, rows)[1]]
        return self

    def top_k(self, X: Any, k: int = 5, labels: Labels = None) -> Ranking:
        """Each row's `k` best labels among `labels`, with their scores.

        `labels` is "all", "tail", "head" or label ids. By default it is all that the method scores.
        """
        return self._rank(X, {"asked": labels}, k)["asked"]

    def decision_function(self, X: Any, labels: Labels = None) -> np.ndarray:
        """Dense scores: a column per label asked for, or by default per label of the training data.

        A label that the method cannot score has -inf. On large data, use `top_k`.
        """
        ids = self._label_ids(labels)
        X = self._weighted(X)
        scores = np.full((X.shape[0], len(self.label_counts_)), -np.inf, np.float32)
        for first, scored, block in self._blocks(X, np.unique(ids)):
            scores[first : first + len(block), scored] = block
        return scores if labels is None else scores[:, ids]

    def predict(self, X: Any, k: int | None = None, labels: Labels = None) -> Any:
        """A rows × labels matrix with 1 at each row's `k` best labels; sparse if `X` is.

        Without `k`, that is 5 labels; or a vector of each row's best label, if `y` was a vector.
        """
        self._require_fit()
        if k is None and self._vector_target:
            return self.top_k(X, 1, labels).labels[:, 0]
        best = np.sort(self.top_k(X, 5 if k is None else k, labels).labels, axis=1)
        starts = np.arange(len(best) + 1) * best.shape[1]
        shape = len(best), len(self.label_counts_)
        chosen = sparse.csr_array((np.ones(best.size, np.int8), best.ravel(), starts), shape)
        return chosen if sparse.issparse(X) else chosen.toarray()

    def save(self, path: PathLike) -> None:
        """Write the fitted model, atomically, to a file that `tailwise.load_model` opens."""
        self._require_fit()
        write_parts(path, "model", self._header(), each_part(self.parts_))

    @property
    def tail_labels_(self) -> np.ndarray:
        """The ids of the tail labels, ascending."""
        return self._split.tail

    @property
    def chosen_(self) -> dict[str, Any]:
        """The value that validation chose for each setting that was given as a list."""
        return best_settings(self.parts_[CHOICE]) if CHOICE in self.parts_ else {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        for key, value in settings.items():
            if key not in self.get_params():
                raise unknown_name(f"{self.name} setting", key, self.get_params())
            setattr(self, key, value)
        return self

    # Training, shared by `fit`, the command line and the workflow.

    def _check_settings(self) -> None:
        """Refuse bad settings. A method extends this for rules that span several settings."""
        check_settings(self)
        if self.n_jobs == 0:
            raise TailwiseError(f"{self.name}: n_jobs must be a number of threads, or -1 for all.")

    def _begin(self, X: Any, y: Any, schema: Schema | None = None) -> Rows:
        self._check_settings()
        rows = Rows(self._features(X, fitting=True), label_matrix(y))
        split_labels(rows.label_counts)  # Refuses rows without any label.
        self.label_counts_ = rows.label_counts
        self._vector_target = not sparse.issparse(y) and np.asarray(y).ndim == 1
        self.weighting_ = Weighting.fit(self.features, rows.X)
        self.schema_ = schema or Schema()
        self.parts_: dict[str, Sequence[Part]] = {}
        return rows

    def _plan(self) -> list[Stage]:
        """All stages: the method's own, after the choice among listed settings if there is one."""
        return ([choice_stage(self)] if self._grid else []) + self._settled()._stages()

    def _run(
        self, name: str, rows: Rows, shard: int = 0, shards: int = 1
    ) -> tuple[int, Iterator[tuple[int, Part]]]:
        """The number of parts in a stage, and one shard's (index, part) pairs as they finish."""
        stage = next(stage for stage in self._plan() if stage.name == name)
        if name != CHOICE:
            rows = Rows(self.weighting_.apply(rows.X), rows.Y)
        with threadpool_limits(1):
            tasks = stage.tasks(rows)
        mine = range(shard, len(tasks), shards)

        def parts() -> Iterator[tuple[int, Part]]:
            # BLAS rounds differently with more threads, so threads only ever share out tasks.
            with threadpool_limits(1):
                threads = min(self._threads, len(mine))
                # Tasks differ in length, so let the other threads run ahead of a long one.
                done = thread_map(lambda index: (index, tasks[index]()), mine, threads, ahead=5)
                label = f"{self.name} {name}"
                yield from tqdm(done, label, len(mine), mininterval=1, disable=not self.verbose)

        return len(tasks), parts()

    def _fit_shard(
        self,
        name: str,
        rows: Rows,
        shard: int,
        shards: int,
        earlier: Sequence[PathLike],
        out: PathLike,
    ) -> None:
        """After `_begin`, write one shard of a stage, given all shards of the earlier stages."""
        self.parts_ = dict(read_parts(earlier, "shard")[1]) if earlier else {}
        count, parts = self._run(name, rows, shard, shards)
        header = self._header()
        header.meta["stages"][name] = count
        write_parts(out, "shard", header, ((name, index, part) for index, part in parts))

    def _header(self) -> Header:
        settings = self.get_params() | {"n_jobs": 1, "verbose": False}
        stages = {name: len(parts) for name, parts in self.parts_.items()}
        common = {
            "features": self.n_features_in_,
            "label_counts": self.label_counts_,
            "vector_target": self._vector_target,
            "weighting": self.weighting_.kind,
            "idf": self.weighting_.idf,
            "schema": asdict(self.schema_),
        }
        return Header({"method": self.name, "settings": settings, "stages": stages}, common)

    @property
    def _grid(self) -> dict[str, Sequence[Any]]:
        """The settings with several values to choose from."""
        settings = self.get_params()
        return {key: value for key, value in settings.items() if is_grid(value) and len(value) > 1}

    def _settled(self) -> Self:
        """A view of this estimator with one value per setting: the chosen one, else the first."""
        chosen = self.chosen_ if hasattr(self, "parts_") else {}
        view = copy.copy(self)
        for key, value in self.get_params().items():
            if is_grid(value):
                setattr(view, key, chosen.get(key, value[0]))
        return view

    def _result_settings(self) -> dict[str, Any]:
        """The settings that can change the fitted model."""
        ignored = {"n_jobs", "verbose"}
        if not self._seeded:
            ignored.add("random_state")
        if not self._grid:
            ignored.add("choose_on")
        if not (self._uses_tail or (self._grid and self.choose_on == "tail")):
            ignored.add("tail_fraction")
        return {key: value for key, value in self.get_params().items() if key not in ignored}

    @property
    def _split(self) -> LabelSplit:
        return split_labels(self.label_counts_, self.tail_fraction)

    @property
    def _threads(self) -> int:
        if self.n_jobs != -1:
            return self.n_jobs or 1
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )

    # Scoring.

    def _rank(self, X: Any, label_sets: Mapping[str, Labels], k: int) -> dict[str, Ranking]:
        """Rank within several label sets in one pass over the model."""
        ids = {name: self._label_ids(labels) for name, labels in label_sets.items()}
        X = self._weighted(X)
        tops = {name: TopK(X.shape[0], labels, k) for name, labels in ids.items()}
        for block in self._blocks(X, np.unique(np.concatenate(list(ids.values())))):
            for top in tops.values():
                top.add(block)
        traits: dict[str, Any] = {
            "probabilities": self._settled()._probabilities,
            "floor": self._floor,
        }
        return {name: top.finish(**traits) for name, top in tops.items()}

    def _blocks(self, X: sparse.csr_array, labels: np.ndarray) -> Iterator[Block]:
        seen = labels[self.label_counts_[labels] > 0]
        if seen.size:
            with threadpool_limits(1):
                yield from self._settled()._score(X, seen)

    def _weighted(self, X: Any) -> sparse.csr_array:
        return self.weighting_.apply(self._features(X, fitting=False))

    def _features(self, X: Any, *, fitting: bool) -> sparse.csr_array:
        X = as_features(X)
        if fitting:
            self.n_features_in_ = X.shape[1]
        elif X.shape[1] != self.n_features_in_:
            raise TailwiseError(
                f"The rows have {X.shape[1]} features, but the model has {self.n_features_in_}."
            )
        return X

    def _require_fit(self) -> None:
        if not hasattr(self, "parts_"):
            raise TailwiseError(f"This {self._title} is not fitted yet: call fit first.")

    def _label_ids(self, labels: Labels) -> np.ndarray:
        self._require_fit()
        if labels is None:
            labels = "tail" if self._tail_only else "all"
        ids = label_ids(labels, self._split, len(self.label_counts_))
        if self._tail_only and not np.isin(ids, self._scorable).all():
            raise TailwiseError(
                f"{self._title} learns classifiers for tail labels only, so it cannot rank other "
                "labels. Ask for the tail, or use a method such as br or pooled."
            )
        return ids


def open_model(path: PathLike) -> Method:
    """Open a saved model. Its parts stay on disk until they are needed."""
    header, parts = read_parts([path], "model")
    with Store(path, "model").reporting_damage():
        try:
            method = make_method(header.meta["method"], header.meta["settings"])
        except TailwiseError as error:
            raise TailwiseError(f"{path}: this tailwise cannot open the model. {error}") from None
        if [stage.name for stage in method._plan()] != list(parts):
            raise ValueError("its stages are not the method's")
        method.n_features_in_ = header.common["features"]
        method.label_counts_ = header.common["label_counts"]
        method._vector_target = header.common["vector_target"]
        method.weighting_ = Weighting(header.common["weighting"], header.common["idf"])
        method.schema_ = Schema(**header.common["schema"])
    method.parts_ = dict(parts)
    return method
