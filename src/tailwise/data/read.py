"""Read data sets from files of any supported format, which docs/formats.md describes.

Reading has two steps. `read_content` parses a file into a `Content`, whose columns are those that
the file happens to have. The training file's columns then become the `Schema`, and every later file
(test rows, or new rows for a model) is aligned with it.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tailwise.data.deprecated import without_deprecated
from tailwise.data.describe import describe
from tailwise.data.filtering import with_filter
from tailwise.data.formats import citeulike
from tailwise.data.formats.content import Content
from tailwise.data.formats.lines import filled_lines
from tailwise.data.formats.options import Options, check_options
from tailwise.data.holdout import hold_out
from tailwise.data.interpret import align, checks
from tailwise.data.interpret.files import Source, checked, read_content
from tailwise.data.label_text import LabelSource, with_label_text
from tailwise.data.words import RULE
from tailwise.errors import TailwiseError, file_error
from tailwise.utils.files import PathLike


def read_dataset(
    train: Source,
    test: Source = None,
    *,
    train_labels: Source = None,
    test_labels: Source = None,
    test_share: float = 0.2,
    seed: int = 0,
    label_text: LabelSource = None,
    filter_pairs: PathLike | None = None,
    **options: Any,
) -> Dataset:
    """Read training and test rows over the same columns.

    Args:
        train: The training file, or a pandas data frame.
        test: The test file. Without it, the training file's own test part is used if it has
            one, and otherwise some of its rows are held out.
        train_labels: The training labels, if they are in a file of their own.
        test_labels: The test labels, if they are in a file of their own.
        test_share: The share of rows to hold out. They are the latest if `date_column` is set,
            and otherwise random ones.
        seed: The seed of that random choice.
        label_text: The labels' names: a vocabulary as a SKOS, OBO or JSON file or a table; a
            dict from each id to its name, or to its name and description; or "names" if the
            labels are words already.
        filter_pairs: A benchmark's file of test rows and labels to leave out of evaluation.
        **options: Reader options, which settle what cannot be detected. See docs/formats.md.
    """
    given = Options.of(options)
    first = _complete(read_content(train, train_labels, given))
    if test is not None:
        second = read_content(test, test_labels, _for_test_file(first, given))
        dataset = join_parts(first, _complete(second.test or second), given)
        checks.check_test(dataset, second.any_columns.path, given)
    elif test_labels is not None:
        raise TailwiseError("`test_labels` needs `test`, the file of the same rows' features.")
    elif first.test:
        dataset = join_parts(first, _complete(first.test), given)
    elif filter_pairs is not None:
        raise TailwiseError("`filter_pairs` needs `test`, the file whose rows it counts.")
    elif 0 < test_share < 1:
        X = first.any_columns.matrix
        kept, held_out = hold_out(_rows(first, X, X[:, :0]), test_share, seed)
        dataset = join_parts(first.take(kept), first.take(held_out), given)
    else:
        raise TailwiseError(f"The test share must be above 0 and below 1, not {test_share}.")
    return with_filter(with_label_text(dataset, label_text), filter_pairs)


def read_truth(
    train: Source,
    test: Source,
    *,
    train_labels: Source = None,
    test_labels: Source = None,
    **options: Any,
) -> Dataset:
    """Read only the labels of a data set, from files that may lack features. `X` has no columns."""
    given = Options.of(options)
    first = _complete(read_content(train, train_labels, replace(given, skip="features")), "labels")
    # If the training file has features too, a test file of one matrix probably holds features.
    both = first.features and first.labels and first.features.path == first.labels.path
    later = replace(_for_test_file(first, given), skip=None if both else "features")
    second = read_content(test, test_labels, later)
    second = _complete(second.test or second, "labels")
    dataset = join_parts(replace(first, features=None), replace(second, features=None), given)
    checks.check_test(dataset, second.any_columns.path, later)
    return dataset


def read_training(
    path: Source, labels: Source = None, label_text: LabelSource = None, **options: Any
) -> tuple[Rows, Schema]:
    """Read all rows of a file, or its training part if it has two parts, and their schema."""
    given = Options.of(options)
    rows, schema = training_rows(_complete(read_content(path, labels, given)), None, given)
    named = with_label_text(Dataset(rows, Rows(rows.X[:0], rows.Y[:0]), schema), label_text)
    return named.train, named.schema


def read_like(
    path: Source,
    schema: Schema,
    n_features: int,
    n_labels: int,
    labels: Source = None,
    skip: str | None = None,
    **options: Any,
) -> Rows:
    """Read new rows, with or without labels, into the columns of a model's `schema`.

    A file with two parts gives its test part. Features that training never saw are dropped, and
    labels that it never saw make `Y` wider. With `skip="labels"`, a table's label cells are not
    read. If there are no labels, a table's empty rows are kept, so that each prediction has the
    number of its row in the file.
    """
    content, chosen = _later_content(path, schema, labels, skip, options)
    rows, _ = _later_rows(_complete(content, "features"), schema, n_features, n_labels, chosen)
    return rows if content.labels else rows.with_empty_rows(content.skipped_rows)


def read_test_like(
    path: Source,
    schema: Schema,
    n_features: int,
    counts: np.ndarray,
    labels: Source = None,
    **options: Any,
) -> Dataset:
    """Read labelled rows for a model, and return them as a data set's `test` part.

    `counts` is the number of training rows of each of the model's labels. The returned schema also
    names the labels that only these rows have.
    """
    content, chosen = _later_content(path, schema, labels, None, options)
    test, schema = _later_rows(_complete(content), schema, n_features, len(counts), chosen)
    if not test.Y.nnz:
        raise file_error(content.any_columns.path, "none of its rows has a current label.")
    dataset = Dataset(Rows.standing_for(counts), test, schema)
    checks.check_test(dataset, content.any_columns.path, chosen)
    return dataset


def _later_content(
    path: Source, schema: Schema, labels: Source, skip: str | None, options: dict[str, Any]
) -> tuple[Content, Options]:
    bases = {k: v for k, v in schema.options.items() if k in ("feature_base", "label_base")}
    chosen = Options(**bases | check_options(options), like=schema, skip=skip)
    content = read_content(path, labels, chosen)
    return content.test or content, chosen


def _later_rows(
    content: Content, schema: Schema, n_features: int, n_labels: int, options: Options
) -> tuple[Rows, Schema]:
    rows, names = _rows_like(content, schema, n_features, n_labels, options)
    schema = replace(schema, label_names=names)
    return without_deprecated(rows, schema), schema


def read_xc_splits(data: PathLike, train_ids: PathLike, test_ids: PathLike, column: int) -> Dataset:
    """Read one of the XC repository's splits: a `column`, from 0, of its two files of rows."""
    content = _complete(read_content(data, None, Options()))
    n_rows, parts = content.any_columns.rows, []
    for lines in map(filled_lines, map(Path, (train_ids, test_ids))):
        if not 0 <= column < (splits := lines.table().shape[1]) or not len(lines):
            raise file_error(lines.path, f"it has {splits} splits, so no split {column + 1}.")
        parts.append(rows := lines.table()[:, column] - 1)
        lines.refuse((rows < 0) | (rows >= n_rows), f"rows run from 1 to {n_rows}.")
        lines.refuse(np.bincount(np.concatenate(parts))[rows] > 1, "the split has this row twice.")
    return join_parts(content.take(parts[0]), content.take(parts[1]), Options())


def read_citeulike(mult: PathLike, tag_item: PathLike, tags: PathLike) -> Dataset:
    """Read CiteULike's articles and tags. It has no split, so every fifth row is a test row."""
    content = checked(citeulike.read_files(Path(mult), Path(tag_item), Path(tags)), Options())
    is_test = np.arange(content.any_columns.rows) % 5 == 4
    train, test = content.take(np.flatnonzero(~is_test)), content.take(np.flatnonzero(is_test))
    return join_parts(train, test, Options())


def describe_reading(dataset: Dataset) -> str:
    """Describe how the training file was read, with sample rows and the columns left out."""
    return describe(dataset.train, dataset.schema)


def training_rows(train: Content, test: Content | None, options: Options) -> tuple[Rows, Schema]:
    """Make the training rows and their schema.

    `test` affects only the index base and the number of features, where no header states them.
    """
    checks.check_training(train, options)
    schema, n_features, n_labels = _schema(train, test, options)
    return _rows_like(train, schema, n_features, n_labels, options)[0], schema


def join_parts(train: Content, test: Content, options: Options) -> Dataset:
    """Make a data set in which the test rows have the same columns as the training rows."""
    first, schema = training_rows(train, test, options)
    second, names = _rows_like(test, schema, first.X.shape[1], first.Y.shape[1], options)
    first.Y.resize(len(first), second.Y.shape[1])
    schema = replace(schema, label_names=names)
    return Dataset(first, second, schema, skipped_test_rows=test.skipped_rows)


def _for_test_file(train: Content, options: Options) -> Options:
    """The options with which a test file is read in the same way as this training file."""
    return replace(options, like=_schema(train, None, options)[0])


def _schema(train: Content, test: Content | None, options: Options) -> tuple[Schema, int, int]:
    """Decide the schema, the number of features and the number of labels."""
    features, labels = train.features, train.labels
    words, base, n_features = None, 0, 0
    if features:
        later = test.features if test else None
        words, base, n_features = align.feature_space(features, later, options)
    names, n_labels = align.label_space(labels, options) if labels else (None, 0)
    decided = {"format": train.format} | train.found | options.given
    decided |= {"feature_count": n_features} if features and features.stated else {}
    decided |= {"label_count": n_labels} if labels and labels.stated else {}
    text = bool(features and features.texts)
    schema = Schema(base, options.label_base or 0, names, words, text, decided)
    return replace(schema, word_rule=RULE, left_out=train.left_out), n_features, n_labels


def _rows_like(
    content: Content, schema: Schema, n_features: int, n_labels: int, options: Options
) -> tuple[Rows, list[str] | None]:
    """Align a file with the schema. Also return the label names, with any new ones at the end."""
    rows, names = content.any_columns, schema.label_names
    X, Y = (sparse.csr_array((rows.rows, n)) for n in (n_features, n_labels))
    if content.features:
        X = align.features_like(content.features, schema, n_features, options)
    if content.labels:
        Y, names = align.labels_like(content.labels, schema, n_labels)
    return _rows(content, as_features(X), as_labels(Y)), names


def _rows(content: Content, X: sparse.csr_array, Y: sparse.csr_array) -> Rows:
    """Attach the rows' ids and texts, and the groups and dates from either file of a pair."""
    first, last = content.any_columns, content.labels or content.any_columns
    dates = last.dates if first.dates is None else first.dates
    return Rows(X, Y, first.ids, first.texts, first.groups or last.groups, dates)


def _complete(content: Content, wanted: str = "features labels") -> Content:
    """Return the content, or raise an error if it lacks the `wanted` features or labels."""
    if "features" in wanted and content.features is None:
        cause = "it holds labels but no features. Give the feature file, and this as its labels."
        raise file_error(content.any_columns.path, cause)
    if "labels" in wanted and content.labels is None:
        raise file_error(content.any_columns.path, f"no labels were found. {content.advice}")
    return content
