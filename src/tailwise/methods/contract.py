"""What a method declares and writes, and what it is given. See docs/adding-a-method.md."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import numpy as np

from tailwise.data.dataset import Rows, Schema
from tailwise.data.split import LabelSplit, fraction_for_part, split_labels
from tailwise.data.weighting import WEIGHTINGS
from tailwise.errors import TailwiseError, unknown_name
from tailwise.methods._columns import Columns
from tailwise.methods._once import Once
from tailwise.methods._settings import GRIDS, check_settings, is_grid, setting
from tailwise.methods.stages import CHOICE, Cost, Part, Size, Stage
from tailwise.ranking import Block

if TYPE_CHECKING:
    from tailwise.linear import Weights
    from tailwise.methods._shortcut import Shortcut
    from tailwise.methods._table import Table


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Settings:
    """Turns a subclass's annotated attributes into its keyword arguments."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclass(kw_only=True, repr=False, eq=False)(cls)


class Method(_Settings):
    """Ranks labels. A subclass declares its names and settings, and writes the hooks below.

    `training`, `scoring` and `model_file` run the hooks. `tailwise.estimators` documents the
    settings, and makes a scikit-learn estimator of each method.
    """

    features: str | None = setting(None, kind=str, choices=WEIGHTINGS, searchable=False)
    tail_fraction: float | None = setting(None, kind=float, above=0, at_most=1, searchable=False)
    tail_at_most: int | None = setting(None, kind=int, at_least=1, searchable=False)
    choose_on: str = setting("all", choices=("all", "tail"), searchable=False)
    n_jobs: int = setting(1, at_least=-1, at_most=4096, optional=True, searchable=False)
    random_state: int = setting(0, at_least=0, searchable=False)
    verbose: bool = setting(False, searchable=False)

    #: The name in configs and files, which is also the module's, and the name in tables.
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
    #: Settings that only `score_blocks` reads, so that trying several needs no new fit.
    scoring_settings: ClassVar[tuple[str, ...]] = ()
    #: What equal terms may try besides the feature weighting: each setting's values in order, with
    #: its default among them. The setting that matters most for the tail comes first.
    search_space: ClassVar[Mapping[str, Sequence[Any]]] = {}
    #: Whether a label's scores are the same whatever other labels the training rows have.
    labels_apart: ClassVar[bool] = False
    #: Whether it cannot be fitted without the labels' text.
    needs_label_text: ClassVar[bool] = False
    #: Whether a model that reads text can score a label that it was not fitted with.
    takes_new_labels: ClassVar[bool] = True
    #: Whether it reads the features at all. If not, no weighting is searched.
    reads_features: ClassVar[bool] = True
    #: Whether its `classifiers` take the weighted rows scaled to length 1.
    rescales_rows: ClassVar[bool] = False
    #: The score that a label gets when the method knows nothing of it for a row.
    floor: ClassVar[float] = -np.inf

    # The hooks. But for `check_settings`, they see one value of each setting. Rows come with their
    # features weighted, and rows and label ids are in the narrowed columns of `columns_`.

    def stages(self) -> list[Stage]:
        """The stages of training. Listed settings must not change which there are."""
        raise NotImplementedError

    def score_blocks(self, test: Rows, labels: np.ndarray) -> Iterator[Block]:
        """Blocks that hold each pair of a row and one of `labels` once. `test.Y` is empty.

        `labels` ascend. Each has a training positive or, if the method `reads_text`, some text; ids
        may then go beyond `counts`. A score must depend neither on the other rows nor on which
        other labels are asked for.
        """
        raise NotImplementedError

    def prepare(self) -> Any:
        """What scoring needs that depends on no row and no scoring setting; see `prepared`."""
        return None

    def classifiers(self) -> Iterable[tuple[np.ndarray, Weights]]:
        """All labels, in pieces with their classifiers, if a score is just a decision value, or its
        sigmoid where the method `gives_probabilities`. A loaded model then scores from a `table`.
        """
        raise NotImplementedError

    def shortcut(self) -> Shortcut | None:
        """A quicker way to the ranking that `score_blocks` gives. Every call asks for it."""
        return None

    def ranking_cost(self, size: Size) -> Cost:
        """The cost of scoring all test rows, with the memory of the whole job."""
        return Cost(size.test_rows * size.labels * (size.nonzeros / size.rows + 20) * 3e-10, 200)

    def gives_probabilities(self) -> bool:
        """Whether the scores estimate the probability that a label is observed."""
        return False

    def ranges(self) -> Mapping[str, Sequence[Any]]:
        """The `search_space`, for a method in which that depends on the other settings."""
        return self.search_space

    def wants_label_text(self) -> bool:
        """Whether it reads the text of labels and rows, if the labels have any."""
        return self.needs_label_text

    def encoder_name(self) -> str | None:
        """The pretrained encoder that it asks for, whose vectors the workflow makes beforehand."""
        return None

    def name_terms(self) -> str | None:
        """By what a row's text is matched with the labels': "words", "letters", or not at all."""
        return "letters"

    def scorable(self) -> np.ndarray:
        """The labels that a tail-only method has classifiers for."""
        return self.label_split.tail

    def check_settings(self) -> None:
        """Refuse bad settings. A method extends this for rules that span several settings."""
        check_settings(self)
        if self.n_jobs == 0:
            raise TailwiseError(f"{self.name}: n_jobs must be a number of threads, or -1 for all.")

    # What the hooks may read.

    def begin(self, columns: Columns) -> None:
        """Start a model of rows with these columns. `parts_[stage]` gets each finished stage."""
        self.columns_, self.n_features_in_ = columns, columns.n_features
        self.parts_: dict[str, Sequence[Part]] = {}
        self._prepared, self._kept = Once(), Once()

    def extend(self, columns: Columns) -> None:
        """Take on columns that add labels without a training row to the model's."""
        if not self.takes_new_labels:
            raise TailwiseError(f"{self.title} needs a refit for new labels. Pooled does not.")
        self.columns_, self._prepared, self._kept = columns, Once(), Once()

    @property
    def prepared(self) -> Any:
        """The result of `prepare`, made once for a fitted model."""
        return self._prepared.get(self.prepare)

    @property
    def kept(self) -> dict[Any, Any]:
        """What `scoring` has worked out for this model, and need not again."""
        return self._kept.get(dict)

    @property
    def table(self) -> Table | None:
        """The `classifiers` by feature, if `_serving` has put them in memory."""
        return self.kept.get("table")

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

    def tail_for_part(self, part: Rows) -> dict[str, Any]:
        """The settings that give a fit on part of the rows, whose counts are lower, a like tail."""
        fraction = fraction_for_part(self.counts, self.label_split.fraction, part.label_counts)
        return {"tail_fraction": fraction, "tail_at_most": None}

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

    # What users may read, in the ids of their own data.

    @property
    def label_counts_(self) -> np.ndarray:
        """The number of training positives of each label."""
        counts = np.zeros(self.columns_.n_labels, self.counts.dtype)
        counts[self.columns_.declared(np.arange(len(self.counts)))] = self.counts
        return counts

    @property
    def tail_labels_(self) -> np.ndarray:
        """The ids of the tail labels, ascending."""
        return self.columns_.declared(self.label_split.tail)

    @property
    def chosen_(self) -> dict[str, Any]:
        """The value that validation chose for each listed setting; of equals, the first."""
        trials = [trial for part in self.parts_.get(CHOICE, ()) for trial in part["trials"]]
        return dict(max(trials, key=lambda trial: trial["score"])["settings"]) if trials else {}

    # Settings.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        for key, value in settings.items():
            if key not in self.get_params():
                raise unknown_name(f"{self.name} setting", key, self.get_params())
            setattr(self, key, value)
        return self

    def listed_settings(self) -> dict[str, Sequence[Any]]:
        """The settings with several values to choose from."""
        settings = self.get_params()
        return {key: value for key, value in settings.items() if is_grid(value) and len(value) > 1}

    def settled(self) -> Self:
        """A view of this method with one value per setting: the chosen one, else the first."""
        # Every call for scores comes here, and `copy` and `get_params` are slow in an estimator.
        kind: type = type(self)
        view, own = object.__new__(type(self)), vars(self)
        vars(view).update(own)
        if grids := [key for key in _setting_names(kind) if isinstance(own[key], GRIDS)]:
            chosen = self.chosen_ if hasattr(self, "parts_") else {}
            vars(view).update({key: chosen.get(key, own[key][0]) for key in grids})
        return view


@cache
def _setting_names(kind: type) -> list[str]:
    return [each.name for each in fields(kind)]
