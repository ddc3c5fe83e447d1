"""The settings, traits and hooks that a method defines. See docs/developers/extending.md."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, TypeVar, cast, dataclass_transform

import numpy as np

from tailwise.base.columns import Batch, Columns
from tailwise.base.reasons import Pairs, Terms
from tailwise.base.settings import check_settings, is_grid, setting
from tailwise.base.stages import CHOICE, Cost, Part, Size, Stage
from tailwise.data.dataset import Schema
from tailwise.data.split import LabelSplit, split_labels
from tailwise.data.weighting import WEIGHTINGS
from tailwise.errors import TailwiseError, unknown_name
from tailwise.ranking import NO_LABEL, Block
from tailwise.ranking.top import TopK
from tailwise.utils.memory import list_if_it_fits

_Value = TypeVar("_Value")

#: The settings that change no result.
RUNTIME_SETTINGS = frozenset({"n_jobs", "verbose"})
#: The share of the usable memory in which a model's pieces may be kept between calls.
_MEMORY_SHARE = 0.25
_COMMON_SETTINGS = """
    Settings that every method has:
        features: The weighting: raw, unit, tfidf or log-tfidf. By default tfidf for text, or unit.
        tail_fraction: The share of labels in the tail. By default it is cut at a count instead.
        tail_at_most: In its place, the most training rows that a tail label may have.
        choose_on: Whether settings given as lists are judged on `all` labels or on the `tail`.
        n_jobs, random_state, verbose: The threads (-1 for all), the seed, whether to show progress.
    """


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Settings:
    """Make each subclass a dataclass, so that its annotated attributes are keyword arguments."""

    _setting_names: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__doc__ and "name" in vars(cls):
            cls.__doc__ = f"{cls.__doc__.rstrip()}\n{_COMMON_SETTINGS}"
        dataclass(kw_only=True, repr=False, eq=False)(cls)
        cls._setting_names = tuple(each.name for each in fields(cast(Any, cls)))


class Method(_Settings):
    """The part of `Estimator` that a method's author uses: settings, traits and hooks."""

    features: str | None = setting(None, kind=str, choices=WEIGHTINGS, searchable=False)
    tail_fraction: float | None = setting(None, kind=float, above=0, at_most=1, searchable=False)
    tail_at_most: int | None = setting(None, kind=int, at_least=1, searchable=False)
    choose_on: str = setting("all", choices=("all", "tail"), searchable=False)
    n_jobs: int = setting(1, at_least=-1, at_most=4096, optional=True, searchable=False)
    random_state: int = setting(0, at_least=0, searchable=False)
    verbose: bool = setting(False, searchable=False)

    #: `name` is used in configs and files, and is the module's name. `title` is shown in tables.
    name: ClassVar[str]
    title: ClassVar[str]
    #: Whether the result depends on `random_state`, and on where the tail is cut.
    seeded: ClassVar[bool] = True
    uses_tail: ClassVar[bool] = False
    #: Whether only the labels in `scorable` can be scored.
    tail_only: ClassVar[bool] = False
    #: Whether the default of `features` is a published recipe that overrides the data set's.
    own_features: ClassVar[bool] = False
    #: Whether the settings `a` and `b` are the constants of the JPV propensity model.
    uses_jpv: ClassVar[bool] = False
    #: Whether the algorithm was only partly specified, and the rest is our choice.
    reconstruction: ClassVar[bool] = False
    #: Settings that only scoring reads, so that trying several needs no new fit.
    scoring_settings: ClassVar[tuple[str, ...]] = ()
    #: What the search on equal terms may try besides the feature weighting: each setting's values
    #: in order, including its default. The setting that matters most for the tail comes first.
    search_space: ClassVar[Mapping[str, Sequence[Any]]] = {}
    #: Whether each label is learned independently of the other labels of the training rows.
    labels_apart: ClassVar[bool] = False
    #: Whether it cannot be fitted without the labels' text.
    needs_label_text: ClassVar[bool] = False
    #: Whether a model that reads text can score a label that it was not fitted with.
    takes_new_labels: ClassVar[bool] = True
    #: Whether it reads the features at all. If not, no weighting is searched.
    reads_features: ClassVar[bool] = True
    #: Whether scoring calls BLAS, apart from an encoder. Holding BLAS to one thread takes as long
    #: as scoring a short row does.
    uses_blas: ClassVar[bool] = True
    #: Whether its `reasons` sum to its score, and whether they name training rows.
    reasons_add_up: ClassVar[bool] = True
    names_rows: ClassVar[bool] = False
    #: The score that means no evidence for a label, such as 0 in a vote of neighbours.
    floor: ClassVar[float] = -np.inf

    # The hooks that a method overrides. All except `check_settings` see a single value of each
    # setting. Their rows have weighted features, and use the internal ids that `Columns` describes.

    def stages(self) -> list[Stage]:
        """Return the stages of training. Their names must not depend on a listed setting."""
        raise NotImplementedError

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        """Yield dense blocks of scores that cover each pair of a row and one of `labels` once.

        `labels` ascend, and blocks may hold other labels too. Each label has a training row or, if
        the method `reads_text`, some text, and its id may then be beyond `counts`. A score must
        depend neither on the other rows nor on which other labels are asked for.
        """
        raise NotImplementedError

    def push_scores(self, test: Batch, labels: np.ndarray, tops: Sequence[TopK]) -> None:
        """Add the scores to each of `tops`. A method may skip scores that no top would keep."""
        for block in self.score_blocks(test, labels):
            for top in tops:
                top.add(block)

    def prepare(self) -> Any:
        """Compute what scoring needs for any row. `prepared` caches it; see also `pieces`."""
        return None

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        """Return the terms behind the scores of some (row, label) pairs, grouped by kind."""
        raise NotImplementedError

    def ranking_cost(self, size: Size) -> Cost:
        """Estimate the time to score all test rows, and the memory of the whole job."""
        return Cost(size.test_rows * size.labels * (size.nonzeros / size.rows + 20) * 3e-10, 200)

    def gives_probabilities(self) -> bool:
        """Whether the scores estimate the probability that a label is observed."""
        return False

    def ranges(self) -> Mapping[str, Sequence[Any]]:
        """Return the values that a search may try: the listed settings and the `search_space`."""
        return {**self.listed_settings(), **self.search_space}

    def wants_label_text(self) -> bool:
        """Whether the method reads the text of labels and rows, provided that labels have any."""
        return self.needs_label_text

    def encoder_name(self) -> str | None:
        """The pretrained encoder that the method uses. The workflow computes its vectors first."""
        return None

    def name_terms(self) -> str | None:
        """How rows are matched with label text: "words", "letters" (character n-grams) or None."""
        return "letters"

    def scorable(self) -> np.ndarray:
        """The labels that the method can score, ascending."""
        return self.columns_.known

    def check_settings(self) -> None:
        """Refuse invalid settings. A method extends this to check combinations of settings."""
        check_settings(self)
        if self.n_jobs == 0:
            raise TailwiseError(f"{self.name}: n_jobs must be a number of threads, or -1 for all.")

    def unmet_need(self, *, label_text: bool, raw_text: bool = True) -> str:
        """Return why the method cannot be fitted on such data, or "" if it can."""
        if (self.needs_label_text or self.encoder_name()) and not label_text:
            return "the labels have no text (see `label_text`)"
        return "an encoder needs the rows' raw text" if self.encoder_name() and not raw_text else ""

    # The state and the helpers that hooks may use.

    def begin(self, columns: Columns) -> None:
        """Start a model of rows with these columns. `parts_[stage]` gets each finished stage."""
        self.columns_, self.n_features_in_ = columns, columns.n_features
        self.parts_: dict[str, Sequence[Part]] = {}
        #: How many jobs share a stage. A stage may split its work by this if no score changes.
        self.n_shards_ = 1

    def cached(self, key: Any, make: Callable[[], _Value]) -> _Value:
        """Return the result of `make`, which is cached until a setting or the model changes.

        There is no lock, since a forked process could inherit it. Threads that race each call
        `make`.
        """
        if key not in (cache := self._cache):
            cache[key] = make()
        value: _Value = cache[key]
        return value

    @property
    def prepared(self) -> Any:
        """The result of `prepare`."""
        return self.cached("prepared", self.prepare)

    def pieces(
        self, make: Callable[[np.ndarray], Iterable[_Value]], labels: np.ndarray
    ) -> Iterable[_Value]:
        """Return the model in pieces that are ready to score, so that it need not fit in memory.

        `make(labels)` yields the pieces that these labels need, one after another, and by default
        each call makes them again. After `keep_in_memory`, the pieces of all labels are made once
        and kept, if they take at most a quarter of the usable memory.
        """

        def make_all() -> list[_Value] | None:
            return list_if_it_fits(make(self.scorable()), _MEMORY_SHARE)

        kept = self.cached(make.__name__, make_all) if self.in_memory else None
        return make(labels) if kept is None else kept

    def keep_in_memory(self) -> None:
        """Keep the `pieces` between calls from now on, because many calls are expected."""
        self._cache["in memory"] = True

    @property
    def in_memory(self) -> bool:
        return "in memory" in self._cache

    @property
    def reads_text(self) -> bool:
        """Whether this model was fitted with label text. If so, the hooks' rows have `texts`."""
        return self.columns_.row_text is not None

    @property
    def counts(self) -> np.ndarray:
        """The number of training positives of each label that the hooks see."""
        return self.columns_.counts

    @property
    def width(self) -> int:
        """The number of features that the hooks see."""
        return self.columns_.width

    @property
    def label_split(self) -> LabelSplit:
        usual = None if self.tail_at_most else self.schema_.tail_fraction
        return split_labels(self.counts, self.tail_fraction or usual, self.tail_at_most)

    @property
    def schema_(self) -> Schema:
        return self.columns_.schema

    @property
    def threads(self) -> int:
        if self.n_jobs != -1:
            return self.n_jobs or 1
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1

    # Fitted attributes for users, in the column numbers of their own data.

    @property
    def label_counts_(self) -> np.ndarray:
        """Each label's number of training rows, including those of labels merged into it."""
        columns = self.columns_
        ids = columns.kept_labels
        ids = ids if columns.successors is None else columns.successors[ids]
        counts = np.zeros(columns.n_labels, self.counts.dtype)
        np.add.at(counts, ids[ids != NO_LABEL], self.counts[ids != NO_LABEL])
        return counts

    @property
    def tail_labels_(self) -> np.ndarray:
        """The column numbers of the tail labels, ascending."""
        return self.columns_.current(self.label_split.tail, unless=self.label_split.head)

    @property
    def trials_(self) -> list[tuple[dict[str, Any], float]]:
        """Each combination of the listed settings, with its validation score from 0 to 1."""
        parts = self.parts_.get(CHOICE, ())
        return [(trial["settings"], trial["score"]) for part in parts for trial in part["trials"]]

    @property
    def chosen_(self) -> dict[str, Any]:
        """The value that validation chose for each listed setting. A tie goes to the first."""
        return dict(max(self.trials_, key=lambda trial: trial[1], default=({}, 0))[0])

    # Settings.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self._setting_names}

    def set_params(self, **settings: Any) -> Self:
        for key, value in settings.items():
            if key not in self._setting_names:
                raise unknown_name(f"{self.name} setting", key, self._setting_names)
            setattr(self, key, value)
        return self

    def with_params(self, **settings: Any) -> Self:
        """Return an unfitted copy with these settings. `tail_fraction` clears `tail_at_most`."""
        ended = {"tail_at_most": None} if "tail_fraction" in settings else {}
        return replace(self).set_params(**ended | settings)

    def listed_settings(self) -> dict[str, Sequence[Any]]:
        """The settings with several values to choose from."""
        settings = self.get_params()
        return {key: value for key, value in settings.items() if is_grid(value) and len(value) > 1}

    def with_best_params(self) -> Self:
        """Return a view of this model in which each listed setting has a single value.

        That is the chosen value, or the first one before the choice is made. The model itself keeps
        its lists, because scikit-learn requires that a fit does not change the settings.
        """
        own = vars(self)
        if not (lists := [key for key in self._setting_names if is_grid(own[key])]):
            return self
        chosen, best = self.chosen_ if "parts_" in own else {}, object.__new__(type(self))
        vars(best).update(own | {key: chosen.get(key, own[key][0]) for key in lists})
        return best

    def __setattr__(self, name: str, value: Any) -> None:
        """Empty the cache when a setting or the fitted model changes."""
        super().__setattr__(name, value)
        affects_scores = name in (*self._setting_names, "columns_", "parts_")
        if affects_scores and name not in RUNTIME_SETTINGS and "columns_" in vars(self):
            self._cache: dict[Any, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {key: {} if key == "_cache" else value for key, value in vars(self).items()}
