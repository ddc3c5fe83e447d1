"""What users call on every method."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self, overload

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tailwise.data.lists import from_lists
from tailwise.data.strings import Strings
from tailwise.data.vocabulary import as_texts, holds_text
from tailwise.errors import TailwiseError
from tailwise.estimators import answers, extras
from tailwise.estimators.calibration.fitting import require_rows
from tailwise.estimators.calibration.judged import Threshold
from tailwise.estimators.calibration.model import ALL, calibration_of, required_calibration
from tailwise.estimators.calibration.plot import plot_reliability
from tailwise.estimators.explaining.explain import Explanation, explain
from tailwise.methods import scoring, training
from tailwise.methods._columns import Row
from tailwise.methods._label_sets import Labels
from tailwise.methods._suggesting import Suggestion
from tailwise.methods.contract import Method
from tailwise.methods.model_file import save_model
from tailwise.ranking.ranking import NO_LABEL, Ranking
from tailwise.text.encoder import remembering
from tailwise.text.labels import with_new_labels
from tailwise.utils.files import PathLike
from tailwise.utils.sparse import checked

_CSR = sparse.csr_array, sparse.csr_matrix
_ROW_TYPES = np.dtype(np.int32), np.dtype(np.float32)


class Estimator(BaseEstimator, Method):
    """A method that takes any matrices and follows scikit-learn's conventions."""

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
            X, Y = self._features(X, fitting=True), label_matrix(y)
            rows = Rows(X, Y) if given is None else replace(given, X=X, Y=Y)
            if calibrate:
                require_rows(rows)
            with remembering():
                training.fit(self, rows, replace(schema or Schema(), label_names=names))
                extras.fit_extras(self, rows, calibrate=calibrate)
        except BaseException:
            self.__dict__.pop("parts_", None)  # Half a model must not pass for a fitted one.
            raise
        if not sparse.issparse(y) and np.asarray(y).ndim == 1:
            self.columns_ = replace(self.columns_, vector_target=True)
        return self

    @overload
    def suggest(  # type: ignore[overload-overlap]
        self, texts: str, k: int = 5, labels: Labels = None, threshold: float | None = None
    ) -> list[Suggestion]: ...

    @overload
    def suggest(
        self,
        texts: Iterable[str],
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
    ) -> list[list[Suggestion]]: ...

    def suggest(
        self, texts: Any, k: int = 5, labels: Labels = None, threshold: float | None = None
    ) -> Any:
        """For each of several strings, a list of up to `k` labels; for one string, its list.

        Each is a named tuple of `label` (its id in your files, as a string), `score` and `name`
        (None without label text), best first. `labels` is as for `top_k`. Scores under `threshold`
        are left out. A text with only stop words, or words that the model does not know, gets none.
        """
        self._require_fit()
        if isinstance(texts, str):
            return answers.for_text(self, texts.strip(), k, labels, threshold)
        return answers.for_texts(self, as_texts(texts), k, labels, threshold)

    @overload
    def explain(
        self,
        X: str,
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
        reasons: int = 5,
    ) -> list[Explanation]: ...

    @overload
    def explain(
        self,
        X: Any,
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
        reasons: int = 5,
    ) -> list[list[Explanation]]: ...

    def explain(
        self,
        X: Any,
        k: int = 5,
        labels: Labels = None,
        threshold: float | None = None,
        reasons: int = 5,
    ) -> Any:
        """What `suggest` gives, with the words, neighbours or name that led to each label.

        `X` is as for `top_k`. Each label also has `reasons`, up to so many of each kind, and their
        `total`: the method's own score or its logit, or None if they are only evidence.
        """
        if isinstance(X, list) and not X:
            return []
        found = list(explain(self, self._rows(X), k, labels, threshold, reasons))
        return found[0] if isinstance(X, str) else found

    def top_k(self, X: Any, k: int = 5, labels: Labels = None) -> Ranking:
        """Each row's `k` best labels among `labels`, with their scores.

        `labels` is "all", "tail", "head", "unseen" (those with text but no training row), or a list
        of columns or of strings with the ids of your files. By default it is all that the method
        scores. `X` may be a data set's rows or, if the model was trained on raw text, strings.
        """
        self._require_fit()
        row = self._lone_row(X) if type(k) is int and k > 0 else None
        return answers.ranking(self, row or self._rows(X), k, labels)

    def threshold_for(self, precision: float, k: int = 5, labels: Labels = None) -> Threshold:
        """The lowest threshold at which `suggest` has this `precision`, for a calibrated model.

        It is chosen on the validation rows, with a margin for chance. The named tuple holds the
        `threshold`, and its `precision` and `recall` there. `labels` is a set's name, as for
        `top_k`. If no threshold will do, a `TailwiseError` says what can be reached.
        """
        self._require_fit()
        return required_calibration(self).threshold(self, precision, k, labels)

    def reliability(
        self, X: Any = None, y: Any = None, *, plot: PathLike | None = None
    ) -> dict[str, float]:
        """A calibrated model's expected calibration error among each row's top five labels.

        The keys are those of "head", "tail" and "unseen" that occur there. The rows are `X` with
        the labels `y`, as for `fit`, or by default the validation rows. `plot` names a PNG, PDF or
        SVG file for a reliability plot.
        """
        self._require_fit()
        calibration = required_calibration(self)
        if (X is None) != (y is None):
            raise TailwiseError("Give both X and their labels y, or neither.")
        judged, which = calibration.held_out[ALL], "validation rows"
        if X is not None:
            rows = replace(self._rows(X), Y=self._truth(y))
            judged, which = calibration.judge(self, rows), "rows"
        bins = judged.bins()
        if plot is not None:
            plot_reliability(plot, bins, f"{self.title}, top five of {len(judged.hits):,} {which}")
        return {kind: each.error for kind, each in bins.items()}

    def decision_function(self, X: Any, labels: Labels = None) -> np.ndarray:
        """Dense scores: a column per label asked for, or by default per label of the training data.

        They are the method's own, even if the model is calibrated. A label that the method cannot
        score has -inf. On large data, use `top_k`.
        """
        return scoring.dense_scores(self, self._rows(X), labels)

    def predict(self, X: Any, k: int | None = None, labels: Labels = None) -> Any:
        """A rows × labels matrix with 1 at each row's `k` best labels; dense if `X` is.

        Without `k`, that is 5 labels; or a vector of each row's best label, if `y` was a vector.
        A label that the method has no score for is left out, and in a vector -1 takes its place.
        """
        check_is_fitted(self)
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
        check_is_fitted(self)
        if not self.reads_text:
            raise TailwiseError(
                f"This {self.title} model was not fitted with label text, so it cannot rank a "
                "label by its name. Fit Pooled with `label_text`."
            )
        if (calibration := calibration_of(self)) and "unseen" not in calibration.held_out:
            raise TailwiseError(
                "This model was calibrated without any label that lacks a training row, so it has "
                "no probabilities for one. Put the new labels into `label_text`, and fit it again."
            )
        self.extend(self.columns_.with_schema(with_new_labels(self.schema_, texts)))
        return self

    def save(self, path: PathLike) -> None:
        """Write the fitted model, atomically, to a file that `tailwise.load_model` opens."""
        check_is_fitted(self)
        extras.write_with_extras(path, self, lambda plain: save_model(plain, self))

    @property
    def classes_(self) -> np.ndarray:
        """The label ids, in the order of the columns of `decision_function`."""
        return np.arange(self.columns_.n_labels)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "parts_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _features(self, X: Any, *, fitting: bool) -> sparse.csr_array:
        unnamed = not fitting and not hasattr(self, "feature_names_in_")
        if unnamed and _is_plain_matrix(X, self.n_features_in_):
            return as_features(X)  # scikit-learn's checks take longer than scoring a row.
        checks = {"accept_sparse": "csr", "dtype": "numeric", "ensure_all_finite": False}
        return as_features(validate_data(self, checked(X, "features"), reset=fitting, **checks))

    def _truth(self, y: Any) -> sparse.csr_array:
        """Later rows' labels, in the model's columns. Labels that it lacks may follow."""
        known = self.schema_.label_names
        matrix, names = from_lists(y, known)
        Y, is_frame = label_matrix(matrix), hasattr(y, "columns")
        misnamed = list(matrix.columns) != known if is_frame else not known
        is_matrix = is_frame or (matrix is y and np.ndim(y) == 2)
        if (names and misnamed) or (is_matrix and Y.shape[1] < self.columns_.n_labels):
            raise TailwiseError(f"y does not have the model's {self.columns_.n_labels:,} labels.")
        return Y

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():  # scikit-learn's own check is slow to pass.
            check_is_fitted(self)

    def _lone_row(self, X: Any) -> Row | None:
        """`X` for the method's shortcut, if it is one text or one row that needs no tidying."""
        if isinstance(X, list) and len(X) == 1 and isinstance(X[0], str):
            X = X[0]
        if isinstance(X, str):
            text = X.strip()
            return answers.row_for_shortcut(
                self.settled(), *self.columns_.vocabulary.count(text), text
            )
        X, texts = (X.X, X.texts) if isinstance(X, Rows) else (X, None)
        if hasattr(self, "feature_names_in_") or not _is_tidy_row(X, self.n_features_in_):
            return None
        first = texts[0] if texts else None
        return answers.row_for_shortcut(self.settled(), X.indices, X.data, first)

    def _rows(self, X: Any) -> Rows:
        self._require_fit()
        if isinstance(X, Strings) or holds_text(X):
            return self.columns_.rows_of(as_texts(X))
        X, texts = (X.X, X.texts) if isinstance(X, Rows) else (X, None)
        X = self._features(X, fitting=False)
        Y = sparse.csr_array((X.shape[0], self.columns_.n_labels), dtype=np.float32)
        return Rows(X, Y, texts=texts)


def _is_plain_matrix(X: Any, width: int) -> bool:
    is_csr = sparse.issparse(X) and X.format == "csr" and X.dtype.kind in "iuf"
    return bool(is_csr and X.shape[0] and X.shape[1:] == (width,))


def _is_tidy_row(X: Any, width: int) -> bool:
    """Whether `X` is one row that `as_features` would leave as it is."""
    if not isinstance(X, _CSR) or X.shape != (1, width):
        return False
    features, values, length = X.indices, X.data, len(X.data)
    count = np.count_nonzero  # It starts much sooner than `all` does.
    return bool(
        (features.dtype, values.dtype) == _ROW_TYPES
        and X.indptr.tolist() == [0, length]
        and features.shape == values.shape == (length,)
        and not count(features[1:] <= features[:-1])
        and (not length or (features[0] >= 0 and features[-1] < width))
        and count(values) == count(np.isfinite(values)) == length
    )


def label_matrix(y: Any) -> sparse.csr_array:
    """Training labels. As elsewhere in scikit-learn, a vector holds one label id per row."""
    if y is None:
        raise TailwiseError("Fitting requires y to be passed, but the target y is None.")
    if not sparse.issparse(y):
        y = np.asarray(y, dtype=np.float64)
        if y.ndim == 1:
            if not (y.size and np.all((y >= 0) & (y < 2**31 - 1) & (y == np.floor(y)))):
                raise TailwiseError("A vector of labels must hold whole label ids from 0.")
            y = sparse.csr_array((np.ones(len(y)), y.astype(np.int32), np.arange(len(y) + 1)))
    return as_labels(y)
