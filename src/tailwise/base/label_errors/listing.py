"""Audit every row with a model that was fitted without it, and list the most probable errors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import expit
from tqdm import tqdm

from tailwise.base.fitting import all_stages
from tailwise.base.label_errors.contrasts import Contrast, contrasts
from tailwise.base.label_errors.posterior import error_logits
from tailwise.base.label_sets import Labels, label_ids
from tailwise.base.method import Method
from tailwise.base.registry import make_method
from tailwise.base.stages import CHOICE
from tailwise.base.training import begin, run_stage
from tailwise.data.dataset import Dataset, Rows, Schema
from tailwise.data.holdout import fold_numbers, row_groups
from tailwise.data.read import read_training
from tailwise.errors import TailwiseError
from tailwise.model_selection.validation import for_splitting
from tailwise.text.encoder import remembering
from tailwise.utils.blocks import one_blas_thread

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_METHOD = "pooled"
#: An audit uses lighter settings for Pooled, which scores slowly and costs almost as much to fit on
#: two folds as on all rows.
_LIGHTER = {"networks": 1, "neighbours": 64, "shortlist": 16, "pooled_rows": 12_000}
FOLDS, LEAST_ROWS = 3, 50
PROBLEMS = "missing", "wrong"


class Line(NamedTuple):
    """A suspected error. A row without an id has its number, from 0."""

    id: str | int
    label: str
    name: str
    problem: str
    probability: float


class Audit(NamedTuple):
    lines: list[Line]
    #: How many of the rows' labels could be checked.
    checked: int


@dataclass(frozen=True)
class Limits:
    """Which suspects are listed. `audit_labels` explains the fields."""

    top: int = 1000
    threshold: float = 0.01
    labels: Labels = None

    def __post_init__(self) -> None:
        if not isinstance(self.top, Integral) or self.top < 1:
            raise TailwiseError(f"`top` must be a whole number of at least 1, not {self.top!r}.")
        if not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise TailwiseError(f"`threshold` must be from 0 to 1, not {self.threshold!r}.")


def audit_labels(
    train: Any,
    method: Method | None = None,
    *,
    top: int = Limits.top,
    threshold: float = Limits.threshold,
    labels: Labels = None,
    train_labels: Any = None,
    label_text: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """List the labels that the rows of `train` probably lack, and those that are probably wrong.

    `train` is a file or a data frame, read with the `train_labels`, `label_text` and `options` of
    `read_dataset`; or a data set, whose training rows are audited. `method` is an estimator, of
    which only the settings are used. The default is Pooled.

    The columns are `id`, `label`, `name`, `problem` ("missing" or "wrong") and the `probability`
    that the line is an error. Each problem has its `top` most probable lines that reach the
    `threshold`, among the `labels`, which are as for `top_k`.
    """
    import pandas as pd

    limits = Limits(top, threshold, labels)
    if not isinstance(method, Method | None):
        raise TailwiseError(f"method must be an estimator, such as tailwise.BR(), not {method!r}.")
    if not isinstance(train, Dataset):
        rows, schema = read_training(train, train_labels, label_text, **options)
    elif options or train_labels is not None or label_text is not None:
        raise TailwiseError("This data set was read already. Pass these options to read_dataset.")
    else:
        rows, schema = train.train, train.schema
    unfitted = named_method(DEFAULT_METHOD, {}) if method is None else unfitted_copy(method)
    return pd.DataFrame(audit(unfitted, rows, schema, limits).lines, columns=Line._fields)


def named_method(name: str, settings: dict[str, Any]) -> Method:
    """Make the named method with these settings, and otherwise with an audit's defaults."""
    return make_method(name, (_LIGHTER if name == DEFAULT_METHOD else {}) | settings)


def unfitted_copy(method: Method) -> Method:
    """Return a new estimator with the same settings, or with those that a fitted one chose."""
    return (method.with_best_params() if hasattr(method, "parts_") else method).with_params()


def audit(method: Method, rows: Rows, schema: Schema, limits: Limits) -> Audit:
    """Audit the rows, using the settings of an unfitted `method`."""
    to_split = for_splitting(rows, schema)
    folds, copies = _folds(to_split), row_groups(replace(to_split, groups=None))
    begin(method, rows, schema)
    label_ids(method, limits.labels)  # Refuses labels that the method cannot rank.
    with remembering():
        if method.listed_settings():  # Choose once, so that the folds' scores are comparable.
            _, trials = run_stage(method, all_stages(method)[0], rows)
            method.parts_[CHOICE] = [part for _, part in trials]
        progress = tqdm(folds, "audit", unit="fold", disable=not method.verbose)
        found = [contrasts(method, rows, copies, fold) for fold in progress]
    names, lines = schema.label_texts, []
    for problem in PROBLEMS:
        contrast = Contrast(*map(np.concatenate, zip(*(x[problem] for x in found), strict=True)))
        for row, label, probability in _most_probable(contrast, method, limits):
            key, name = method.columns_.key(label), names[label] if names else ""
            lines.append(Line(rows.ids[row] if rows.ids else row, key, name, problem, probability))
    return Audit(lines, sum(len(each["wrong"].labels) for each in found))


def _folds(rows: Rows) -> list[np.ndarray]:
    """The ascending row numbers of each fold."""
    if (labelled := np.diff(rows.Y.indptr) > 0).sum() < LEAST_ROWS:
        raise TailwiseError(
            f"An audit needs {LEAST_ROWS} rows with a label, but there are only {labelled.sum()}."
        )
    numbers = fold_numbers(rows, FOLDS)
    if len(np.unique(numbers[labelled])) < 2:
        raise TailwiseError(
            "No row can be checked against others, since the rows with a label are copies of each "
            "other or in too few groups. Name a finer `group_column`, or none."
        )
    return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]


def _most_probable(
    contrast: Contrast, method: Method, limits: Limits
) -> list[tuple[int, int, float]]:
    """The row, the label and the probability of each line."""
    if not (len(contrast.suspects) and len(contrast.decoys)):
        return []
    with one_blas_thread():
        logits = error_logits(contrast.suspects, contrast.decoys)
    columns = contrast.rows, contrast.labels, expit(logits.astype(np.float64))
    wanted = columns[2] >= limits.threshold
    if limits.labels is not None:
        wanted &= np.isin(contrast.labels, label_ids(method, limits.labels))
    order = np.flatnonzero(wanted)[np.argsort(-logits[wanted], kind="stable")[: limits.top]]
    return list(zip(*(each[order].tolist() for each in columns), strict=True))
