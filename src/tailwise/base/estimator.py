"""The estimator, which has the public methods that users call on every model."""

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
from tailwise.base.settings import constraints
from tailwise.base.suggestions import Request, Suggestion
from tailwise.data.dataset import Dataset, Rows, Schema
from tailwise.data.lists import from_lists
from tailwise.data.strings import Strings
from tailwise.data.word_counts import as_texts, holds_text
from tailwise.errors import TailwiseError
from tailwise.metrics.thresholds import Threshold
from tailwise.model_selection.search import Reusable
from tailwise.ranking import NO_LABEL, Ranking
from tailwise.text.encoder import remembering
from tailwise.utils.csr import Csr
from tailwise.utils.files import PathLike

if TYPE_CHECKING:
    from sklearn.utils import Tags

#: A call with at most this many rows is probably one of many, so the model is kept in memory. A
#: larger batch is worth a pass of its own over the model's file.
_FEW_ROWS = 512


class Estimator(Method):
    """The base class of every method. It follows scikit-learn's estimator API.

    It does not inherit from `BaseEstimator`, because importing scikit-learn takes about a second,
    which every command and every job of the workflow would pay.
    """

    def fit(
        self, X: Any, y: Any = None, *, schema: Schema | None = None, calibrate: bool = False
    ) -> Self:
        """Fit the model on a data set's training rows, or on matrices.

        `fit(data)` uses the rows' features, raw texts and ids, and the label names. It gives the
        same model as `tailwise fit`.

        `fit(X, y)` takes an (n_rows, n_features) matrix, sparse or dense. `y` is an (n_rows,
        n_labels) matrix or data frame of 0 and 1, a list of label ids for each row, or a vector
        with one label per row. A matrix holds neither words nor label names, so `fit(data.train.X,
        data.train.Y)` uses neither, and weights the features as `unit` by default. Pass
        `schema=data.schema` to give the model both, and `data.train` as `X` to give it the raw
        texts too.

        With `calibrate`, the scores of `suggest` and `top_k` become probabilities. That takes up to
        five more fits on parts of these rows.
        """
        if isinstance(X, Dataset):
            if y is not None or schema is not None:
                raise TailwiseError("A data set has its own labels and schema. Call fit(data).")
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
        """Return up to `k` labels for a string, best first, or such a list for each of several.

        Each label is a named tuple of `label` (its id in your files, as a string), `score` and
        `name` (None without label text). `labels` is as for `top_k`, and scores under `threshold`
        are left out. A text that has only stop words or unknown words gets an empty list.

        `rule` is a prediction rule that favours rare labels: "propensity" aims at PSP@k, and
        "macro-f" and "coverage" at those metrics. It needs a model that gives probabilities.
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
        """Return what `suggest` does, with the words, neighbours or names that led to each label.

        `X` is as for `top_k`. Each label has a list of up to `reasons` reasons of each kind, and
        their `total`. The total is the method's score before any calibration, or that score's logit
        if the method uses the logistic loss. It is None for Pooled, whose reasons do not sum to its
        score.

        A reason has a `kind`, `what` it is, and a `value`, which may be negative:

        - Linear methods, Centroid, LEML and REML give `word`, a weighted feature times the label's
          weight for it, and `bias`, the score of an empty row.
        - kNN gives `neighbour`, the vote of a training row with the label. The row is named by its
          id, or otherwise by its number from 0.
        - BM25 gives `name`, which is what a word adds by matching the label's text. An encoder
          gives `encoder`, the cosine with the label's text. Blend gives both of these and the
          linear terms, times their weights.
        - Pooled gives `name`, a word's idf-weighted share of the label's name; `word`, what a
          feature adds to the cosine with the label's centroid; and `neighbour`, the cosine with a
          training row that has the label.
        - `rest` is the sum of the terms that are not listed.
        """
        if isinstance(X, list) and not X:
            return []
        found = list(explain(self, self._batch(X), Request(k, labels, threshold, rule), reasons))
        return found[0] if isinstance(X, str) else found

    def top_k(self, X: Any, k: int = 5, labels: Labels = None) -> Ranking:
        """Return a `Ranking` of each row's `k` best labels among `labels`, with their scores.

        `X` is a matrix, a data set's rows or, if the model was trained on raw text, strings.
        `labels` is "all", "tail", "head", "unseen" (the labels with text but no training row), a
        list of column numbers, or a list of strings with the label ids of your files. The default
        is every label that the method scores. Unlike `suggest`, this also ranks labels for a text
        that has no known word.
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
        """Choose a threshold for `suggest`, and return it with its `precision` and `recall`.

        Given a `precision`, this is the lowest threshold at which the one-sided 95% Wilson bound of
        the precision reaches that value. If there is none, a `TailwiseError` says what can be
        reached. Without a `precision`, it is the threshold with the best F1@k, averaged over the
        rows.

        The threshold is chosen on new rows `X` with the true labels `y`, or by default on the
        validation rows of a calibrated model.
        """
        self.require_fit()
        suggestions.check_request(self, request := Request(k, labels))
        if not (given := self._labelled(X, y)):
            curve = required_calibration(self).curve(self, k, labels)
        elif (fitted := assessment.training_rows(self, given[0])).any():
            raise TailwiseError(
                f"The model was fitted on {fitted.sum():,} of these {len(fitted):,} rows, so a "
                "threshold from them would be too optimistic. Give rows that are new to it."
            )
        else:
            curve = assessment.curve_on(self, *given, request)
        return curve.at(curve.choose(precision))

    def reliability(
        self, X: Any = None, y: Any = None, *, plot: PathLike | None = None
    ) -> dict[str, float]:
        """Return a calibrated model's expected calibration error among each row's top five labels.

        The error is the mean gap between the probability given and the share of labels that were
        true, over ten bins of equal width weighted by their sizes. There is one for each of "head",
        "tail" and "unseen" labels that occur in a top five.

        It is measured on the rows `X` with the true labels `y`, or by default on the validation
        rows. `plot` names a PNG, PDF or SVG file for a reliability plot.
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
        """Return dense scores, (n_rows, n_labels), of the `labels` or by default of all labels.

        These are the method's uncalibrated scores, even if the model is calibrated. A label that
        the method cannot score gets -inf. On large data, use `top_k`.
        """
        return scoring.dense_scores(self, self._batch(X), labels)

    def predict(self, X: Any, k: int | None = None, labels: Labels = None) -> Any:
        """Return an (n_rows, n_labels) matrix with 1 at each row's `k` best labels; dense if `X`
        is.

        By default `k` is 5, and labels that the method has no score for are left out. If the model
        was fitted on a vector `y`, the default is a vector of each row's best label, with -1 where
        there is none.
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

        `texts` maps each new id to a name, or to a name and a description. A calibrated model
        accepts new labels only if it already had labels without a training row.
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
        """The column numbers of the labels, in the order of `decision_function`."""
        return np.arange(self.columns_.n_labels)

    # The methods below serve the hyperparameter search, the commands and the workflow.

    def fit_rows(self, rows: Rows, schema: Schema, reusable: Reusable | None = None) -> Reusable:
        """Fit on rows that have been validated already. See `Searchable`."""
        return fitting.fit(self, rows, schema, reusable)

    def starting_point(self, ranges: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
        """Return the settings from which a search of `ranges` starts. Refuse invalid ranges."""
        best = self.with_best_params()
        best.with_params(**ranges).check_settings()
        return best.get_params()

    def is_at_bound(self, key: str, value: Any) -> bool:
        """Return whether `value` is the lowest or highest one that the setting allows."""
        allowed = constraints(self)[key]
        return value in (allowed.at_least, allowed.at_most)

    def fit_extras(self, rows: Rows, *, calibrate: bool) -> None:
        """Add the calibration and the training rows' ids to a model just fitted on `rows`."""
        self.calibration_ = fit_calibration(self, rows) if calibrate else None
        self.row_ids_ = Strings.of(rows.ids) if rows.ids and self.names_rows else None

    def rank_rows(
        self,
        rows: Rows,
        label_sets: Mapping[str, Labels],
        k: int,
        with_unseen: Collection[str] = (),
    ) -> dict[str, Ranking]:
        """Rank several label sets by their uncalibrated scores. See `scoring.rank`."""
        return scoring.rank(self, Batch.of(rows), label_sets, k, with_unseen)

    def warm_up(self) -> Self:
        """Do the one-off work of the first prediction now, so that forked workers share it."""
        self.keep_in_memory()
        empty = Batch(Csr.from_arrays([0, 0], [], [], self.n_features_in_), [""])
        labels = self.columns_.current(self.scorable())[:1]
        scoring.rank(self, empty, {"any": labels}, 1, {"any"})
        if self.schema_.text and len(self.schema_.feature_names or ()) == self.n_features_in_:
            self.columns_.batch_of(["é"])  # Compiles the slow pattern for non-ASCII words.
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
        """Return the validated rows and true labels, or None if neither was given."""
        if (X is None) != (y is None):
            raise TailwiseError("Give both X and their labels y, or neither.")
        if X is None:
            return None
        batch, Y = self._batch(X), inputs.true_labels(self, y)
        Rows(batch.X.to_scipy(), Y)  # Refuses another number of rows.
        return batch, Y

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "parts_")

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import InputTags, Tags, TargetTags

        targets = TargetTags(required=True, multi_output=True)
        return Tags(estimator_type=None, target_tags=targets, input_tags=InputTags(sparse=True))

    def __repr__(self) -> str:
        given = {key: repr(value) for key, value in self.get_params().items()}
        changed = sorted(x.name for x in fields(self) if given[x.name] != repr(x.default))
        return f"{type(self).__name__}({', '.join(f'{key}={given[key]}' for key in changed)})"
