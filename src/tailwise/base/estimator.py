"""The estimator: what users call on every method."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from scipy import sparse

from tailwise.base import assessment, fitting, inputs, label_updates, scoring, suggestions
from tailwise.base.calibration.fitting import fit_calibration, require_rows
from tailwise.base.calibration.model import ALL, required_calibration
from tailwise.base.calibration.plot import plot_reliability
from tailwise.base.columns import Batch
from tailwise.base.explanations import Explanation, explain
from tailwise.base.label_sets import Labels
from tailwise.base.method import Method
from tailwise.base.model_file import save_model
from tailwise.base.suggestions import Request, Suggestion
from tailwise.data.dataset import Dataset, Rows, Schema
from tailwise.data.lists import from_lists
from tailwise.data.strings import Strings
from tailwise.data.vocabulary import as_texts, holds_text
from tailwise.errors import TailwiseError
from tailwise.metrics.thresholds import Threshold
from tailwise.model_selection.search import Reusable
from tailwise.ranking import NO_LABEL, Ranking
from tailwise.text.encoder import remembering
from tailwise.utils.csr import Csr
from tailwise.utils.files import PathLike

if TYPE_CHECKING:
    from sklearn.utils import Tags

#: A call with at most so many rows is taken for one of many, so the model stays ready in memory.
#: More rows make a pass over its parts worth the while.
_FEW_ROWS = 512


class Estimator(Method):
    """The base class of every method. It follows scikit-learn's estimator API.

    It does not inherit from `BaseEstimator`, since importing scikit-learn takes longer than
    starting `tailwise predict` does, or than most jobs of the workflow compute.
    """

    def fit(
        self, X: Any, y: Any = None, *, schema: Schema | None = None, calibrate: bool = False
    ) -> Self:
        """Fit on a data set's training rows, with their texts, ids and label names: `fit(data)`.

        Or fit on features `X` and a rows × labels matrix `y` of 0 and 1, sparse or dense. `y` may
        also be a data frame of 0 and 1, or a list of label ids or names for each row, and `X` may
        be some of a data set's rows. With that data set's `schema`, the model keeps its words and
        label names, to read later files.

        With `calibrate`, up to five more fits on parts of these rows turn the scores of `suggest`
        and `top_k` into probabilities.
        """
        if isinstance(X, Dataset):
            if y is not None or schema is not None:
                raise TailwiseError("A data set brings its labels and its schema. Call fit(data).")
            X, y, schema = X.train, X.train.Y, X.schema
        X, given = (X.X, X) if isinstance(X, Rows) else (X, None)
        try:
            y, names = from_lists(y, schema.label_names if schema else None)
            X, Y = inputs.feature_matrix(self, X, fitting=True), inputs.label_matrix(y)
            rows = Rows(X, Y) if given is None else replace(given, X=X, Y=Y)
            if calibrate:
                require_rows(rows)
            with remembering():
                self.fit_rows(rows, replace(schema or Schema(), label_names=names))
                self.fit_extras(rows, calibrate=calibrate)
        except BaseException:
            self.__dict__.pop("parts_", None)  # Half a model must not pass for a fitted one.
            raise
        if not sparse.issparse(y) and np.asarray(y).ndim == 1:
            self.columns_ = replace(self.columns_, vector_target=True)
        return self

    @overload
    def suggest(  # type: ignore[overload-overlap]
        self,
        texts: str,
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
        rule: str | None = None,
    ) -> list[Suggestion]: ...

    @overload
    def suggest(
        self,
        texts: Iterable[str],
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
        rule: str | None = None,
    ) -> list[list[Suggestion]]: ...

    def suggest(
        self,
        texts: Any,
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
        rule: str | None = None,
    ) -> Any:
        """For each of several strings, a list of up to `k` labels; for one string, its list.

        Each is a named tuple of `label` (its id in your files, as a string), `score` and `name`
        (None without label text), best first. `labels` is as for `top_k`. Scores under `threshold`
        are left out. A text with only stop words, or words that the model does not know, gets none.

        A `rule` chooses more rare labels among the probable ones, and needs probabilities:
        "propensity" aims at PSP@k, and "macro-f" and "coverage" at those metrics.
        """
        self.require_fit()
        self.keep_in_memory()
        batch = self.columns_.batch_of(as_texts(texts))
        found = list(suggestions.suggest(self, batch, Request(k, labels, threshold, rule)))
        return found[0] if isinstance(texts, str) else found

    @overload
    def explain(
        self,
        X: str,
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
        reasons: int = 5,
        rule: str | None = None,
    ) -> list[Explanation]: ...

    @overload
    def explain(
        self,
        X: Any,
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
        reasons: int = 5,
        rule: str | None = None,
    ) -> list[list[Explanation]]: ...

    def explain(
        self,
        X: Any,
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
        reasons: int = 5,
        rule: str | None = None,
    ) -> Any:
        """What `suggest` gives, with the words, neighbours or name that led to each label.

        `X` is as for `top_k`. Each label also has `reasons`, up to so many of each kind, and their
        `total`: the method's own score or its logit, or None if they are only evidence.
        """
        if isinstance(X, list) and not X:
            return []
        found = list(explain(self, self._batch(X), Request(k, labels, threshold, rule), reasons))
        return found[0] if isinstance(X, str) else found

    def top_k(self, X: Any, k: int = 5, labels: Labels = None) -> Ranking:
        """Each row's `k` best labels among `labels`, with their scores.

        `labels` is "all", "tail", "head", "unseen" (those with text but no training row), or a list
        of columns or of strings with the ids of your files. By default it is all that the method
        scores. `X` may be a data set's rows or, if the model was trained on raw text, strings.
        """
        batch = self._batch(X)
        suggestions.check_request(self, Request(k))
        return suggestions.top_k(self, batch, k, labels)

    def threshold_for(
        self,
        precision: float | None = None,
        k: int = 5,
        labels: Labels = None,
        *,
        X: Any = None,
        y: Any = None,
    ) -> Threshold:
        """The lowest threshold at which `suggest` has this `precision`, with a margin for chance;
        or without a `precision`, the threshold with the best mean F1 of the rows.

        It is chosen on new rows `X` with the labels `y`, or by default on the validation rows of a
        calibrated model. The named tuple holds the `threshold`, and its `precision` and `recall`
        there. If no threshold will do, a `TailwiseError` says what can be reached.
        """
        self.require_fit()
        suggestions.check_request(self, request := Request(k, labels))
        if not (given := self._labelled(X, y)):
            curve = required_calibration(self).curve(self, k, labels)
        elif (fitted := assessment.training_rows(self, given[0])).any():
            raise TailwiseError(
                f"The model was fitted on {fitted.sum():,} of these {len(fitted):,} rows, so a "
                "threshold from them would promise too much. Give rows that are new to it."
            )
        else:
            curve = assessment.curve_on(self, *given, request)
        return curve.at(curve.choose(precision))

    def reliability(
        self, X: Any = None, y: Any = None, *, plot: PathLike | None = None
    ) -> dict[str, float]:
        """A calibrated model's expected calibration error among each row's top five labels.

        The keys are those of "head", "tail" and "unseen" that occur there. The rows are `X` with
        the labels `y`, as for `fit`, or by default the validation rows. `plot` names a PNG, PDF or
        SVG file for a reliability plot.
        """
        self.require_fit()
        calibration = required_calibration(self)
        judged, which = calibration.held_out[ALL], "validation rows"
        if given := self._labelled(X, y):
            judged, which = calibration.judge(self, *given), "rows"
        bins = judged.bins()
        if plot is not None:
            plot_reliability(plot, bins, f"{self.title}, top five of {len(judged.hits):,} {which}")
        return {kind: each.error for kind, each in bins.items()}

    def decision_function(self, X: Any, labels: Labels = None) -> np.ndarray:
        """Dense scores: a column per label asked for, or by default per label of the training data.

        They are the method's own, even if the model is calibrated. A label that the method cannot
        score has -inf. On large data, use `top_k`.
        """
        return scoring.dense_scores(self, self._batch(X), labels)

    def predict(self, X: Any, k: int | None = None, labels: Labels = None) -> Any:
        """A rows × labels matrix with 1 at each row's `k` best labels; dense if `X` is.

        Without `k`, that is 5 labels; or a vector of each row's best label, if `y` was a vector.
        A label that the method has no score for is left out, and in a vector -1 takes its place.
        """
        self.require_fit()
        if k is None and self.columns_.vector_target:
            return self.top_k(X, 1, labels).suggested[:, 0]
        best = self.top_k(X, 5 if k is None else k, labels).suggested
        scored = best != NO_LABEL
        cells, shape = (np.nonzero(scored)[0], best[scored]), (len(best), self.columns_.n_labels)
        chosen = sparse.csr_array((np.ones(scored.sum(), np.int8), cells), shape)
        return chosen if sparse.issparse(X) or holds_text(X) else chosen.toarray()

    def add_labels(self, texts: Mapping[Any, str | tuple[str, str]]) -> Self:
        """Add labels that no training row has, without a refit. They get the next columns.

        `texts` gives each new id a name, or a name and a description.
        """
        self.require_fit()
        self.columns_ = label_updates.with_added_labels(self, texts)
        return self

    def update_labels(self, vocabulary: Any, **options: Any) -> Self:
        """Add, rename, merge and retire labels as a new release of the vocabulary says.

        `vocabulary` is the whole of it, in any form that `label_text` takes, and `options` are
        reader options such as `language`. Afterwards `label_changes_` lists what was done.
        """
        from tailwise.data.vocabularies.updates import updated_schema  # Slow to import.

        self.require_fit()
        columns = self.columns_
        counts = np.bincount(columns.kept_labels, self.counts, columns.n_labels).astype(int)
        schema, self.label_changes_ = updated_schema(columns.schema, counts, vocabulary, options)
        self.columns_ = label_updates.with_schema(self, schema)
        return self

    def save(self, path: PathLike) -> None:
        """Write the fitted model, atomically, to a file that `tailwise.load_model` opens."""
        self.require_fit()
        save_model(path, self)

    @property
    def classes_(self) -> np.ndarray:
        """The label ids, in the order of the columns of `decision_function`."""
        return np.arange(self.columns_.n_labels)

    # What the search, the commands and the workflow call.

    def fit_rows(self, rows: Rows, schema: Schema, reusable: Reusable | None = None) -> Reusable:
        """Fit on rows that need no checks; see `Searchable`."""
        return fitting.fit(self, rows, schema, reusable)

    def starting_point(self, ranges: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
        """The settings from which a search of these `ranges` starts. Refuses invalid ranges."""
        best = self.with_best_params()
        best.with_params(**ranges).check_settings()
        return best.get_params()

    def is_at_bound(self, key: str, value: Any) -> bool:
        """Whether a setting allows no value beyond this one."""
        rule = next(each.metadata["rule"] for each in fields(self) if each.name == key)
        return value in (rule.at_least, rule.at_most)

    def fit_extras(self, rows: Rows, *, calibrate: bool) -> None:
        """Give a model that was just fitted on `rows` its calibration and its rows' ids."""
        self.calibration_ = fit_calibration(self, rows) if calibrate else None
        self.row_ids_ = Strings.of(rows.ids) if rows.ids and self.names_rows else None

    def rank_rows(
        self,
        rows: Rows,
        label_sets: Mapping[str, Labels],
        k: int,
        with_unseen: Collection[str] = (),
    ) -> dict[str, Ranking]:
        """The method's own ranking of several label sets; see `scoring.rank`."""
        return scoring.rank(self, Batch.of(rows), label_sets, k, with_unseen)

    def warm_up(self) -> Self:
        """Do now what the first call for scores would do. Processes forked later share it."""
        self.keep_in_memory()
        empty = Batch(Csr.from_arrays([0, 0], [], [], self.n_features_in_), [""])
        labels = self.columns_.current(self.scorable())[:1]
        scoring.rank(self, empty, {"any": labels}, 1, {"any"})
        if self.schema_.text and len(self.schema_.feature_names or ()) == self.n_features_in_:
            self.columns_.batch_of(["é"])  # The pattern for words beyond ASCII is slow to make.
        return self

    def require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self)

    def _batch(self, X: Any) -> Batch:
        self.require_fit()
        batch = inputs.batch_of(self, X)
        if batch.X.n_rows <= _FEW_ROWS:
            self.keep_in_memory()
        return batch

    def _labelled(self, X: Any, y: Any) -> tuple[Batch, sparse.csr_array] | None:
        if (X is None) != (y is None):
            raise TailwiseError("Give both X and their labels y, or neither.")
        if X is None:
            return None
        batch, Y = self._batch(X), inputs.later_labels(self, y)
        Rows(batch.X.to_scipy(), Y)  # Refuses another number of rows.
        return batch, Y

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "parts_")

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import InputTags, Tags, TargetTags

        targets = TargetTags(required=True, multi_output=True)
        return Tags(estimator_type=None, target_tags=targets, input_tags=InputTags(sparse=True))

    def __repr__(self) -> str:
        given = {each.name: repr(getattr(self, each.name)) for each in fields(self)}
        changed = sorted(x.name for x in fields(self) if given[x.name] != repr(x.default))
        return f"{type(self).__name__}({', '.join(f'{key}={given[key]}' for key in changed)})"
