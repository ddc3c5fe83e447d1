"""Read a file of any format, with any label file that goes with it, into a checked `Content`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.data.formats import arff, arrays, citeulike, companions, xc
from tailwise.data.formats.content import Columns, Content, csr
from tailwise.data.formats.detect import detect
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.data.formats.table import from_frame
from tailwise.data.interpret import checks, layout, tables
from tailwise.errors import file_error

#: A file's path, or a pandas data frame.
Source = Any


def read_content(source: Source, labels: Source, options: Options) -> Content:
    """Read `source`, and the `labels` that are given or whose file is found beside it."""
    if labels is not None:
        content = _read(source, replace(options, holds="features", skip="labels"))
        if not (features := content.features or content.matrix):
            raise file_error(content.any_columns.path, "it has no features to go with the labels.")
        content = replace(content, features=features, matrix=None)
        return checked(_with_other_half(content, labels, options), options)
    # The file's name may say whether it holds features or labels, and lead to the other file.
    named, other = (None, None) if _is_frame(source) else companions.paired_file(Path(source))
    only_labels = options.skip == "features"
    role = options.holds or (named if other or (only_labels and named == "labels") else None)
    other = other if role == named else None
    skip = None if other and role == "features" else options.skip
    content = _read(source, replace(options, holds=role, skip=skip))
    if matrix := content.matrix:
        if matrix.blank is not None and matrix.blank.all():
            raise file_error(matrix.path, "it holds no rows.")
        is_labels = role == "labels" if role else _is_labels(matrix, content.format, named, options)
        features, own = (None, matrix) if is_labels else (matrix, None)
        content = replace(content, features=features, labels=own, matrix=None)
    if other and not (content.labels and (content.features or only_labels)):
        content = _with_other_half(content, other, options)
    return checked(content, options)


def checked(content: Content, options: Options) -> Content:
    """Check the values of the features and labels, and that they have the same rows."""
    form = content.found.get("label_form")
    labels = content.labels and checks.checked_labels(content.labels, options, form)
    features, labels = _same_rows(content.features, labels)
    content = replace(
        content,
        features=features and checks.checked_features(features, options),
        labels=labels,
        test=content.test and checked(content.test, options),
    )
    if content.any_columns.rows == 0:
        raise file_error(content.any_columns.path, "it holds no rows.")
    # Later files, and label files that serve as truth, need not have these columns.
    for option in () if options.like or options.skip else ("date_column", "group_column", "where"):
        if (value := getattr(options, option)) and option not in content.found:
            unused = ", ".join(map(repr, content.left_out)) or "none"
            cause = f"`{option}` is {value!r}, but there is no such column or field."
            cause += f" Only a table has them, and its unused columns are: {unused}."
            raise file_error(content.any_columns.path, cause)
    return content


def _is_frame(source: Source) -> bool:
    return hasattr(source, "iloc")


def _read(source: Source, options: Options) -> Content:
    if _is_frame(source):
        return tables.interpret(from_frame(source), options)
    format = detect(path := Path(source), options)
    has_labels = options.lasting("label_attributes") or options.lasting("label_column")
    if format == "dense" and has_labels and not (options.format or options.holds):
        format = "csv"
    if format in ("xc", "libsvm"):
        return xc.read_xc(path, options)
    if format == "arff":
        return arff.read_arff(path, options)
    if format in arrays.FORMATS:
        return arrays.read_matrices(path, format, options)
    if format == "citeulike":
        files = (companions.beside(path, x) or path.with_name(x) for x in companions.CITEULIKE)
        return citeulike.read_files(*files, options=options)
    return tables.interpret(layout.open_data(path, format, options), options)


def _is_labels(matrix: Columns, format: str, named: str | None, options: Options) -> bool:
    """Whether the only matrix of a file that is not one of a pair holds labels."""
    fits = (
        options.label_form in ("relevance", "probabilities")
        or np.isin(matrix.matrix.data, (-1, 0, 1)).all()
    )
    likely = named == "labels" or (not named and (options.skip == "features" or format == "dense"))
    return format == "ids" or bool(fits and likely)


def _with_other_half(content: Content, other: Source, options: Options) -> Content:
    """Add the labels that the content lacks, or its features, from the pair's `other` file."""
    wanted, own = ("labels", "features") if content.features else ("features", "labels")
    second = _read(other, replace(options, format=None, holds=wanted, skip=own))
    half: dict[str, Any] = {wanted: getattr(second, wanted) or second.matrix}
    if half[wanted] is None:
        raise file_error(second.any_columns.path, f"it holds no {wanted}.")
    found, left_out = second.found | content.found, content.left_out + second.left_out
    return replace(content, found=found, left_out=left_out, **half)


def _same_rows(
    features: Columns | None, labels: Columns | None
) -> tuple[Columns | None, Columns | None]:
    """Pair the rows by id or else by order, dropping blank lines where the counts then agree."""
    if features is None:
        return None, labels
    if labels and features.ids and labels.ids and features.ids is not labels.ids:
        labels = _joined(features, labels)
    choices = [features]
    if features.blank is not None and features.blank.any():
        filled = features.take(np.flatnonzero(~features.blank))
        choices = [features.without_trailing_blanks(labels.rows), filled] if labels else [filled]
    for choice in choices:
        fitted = labels and labels.without_trailing_blanks(choice.rows)
        if not fitted or fitted.rows == choice.rows:
            return choice, fitted
    assert labels is not None
    cause = f"it has {choices[-1].rows} rows of features, but {labels.path} has {labels.rows}"
    raise file_error(features.path, f"{cause} rows of labels.")


def _joined(features: Columns, labels: Columns) -> Columns:
    """Put the labels in the order of the features' ids. Several lines may give one row's labels."""
    ids, own = list(features.ids or ()), list(labels.ids or ())
    if ids == own:
        return labels
    place = {name: at for at, name in enumerate(ids)}
    if (odd := set(own) ^ place.keys()) or len(place) < len(ids):
        cause = f"only one of them has {shown(min(odd))}" if odd else "some occur twice there"
        cause = f"its ids are not those of {features.path}: {cause}."
        raise file_error(labels.path, f"{cause} To pair rows by order, set `id_column` to none.")
    rows = [place[name] for name in own]
    lines = csr(np.ones(len(own)), rows, np.ones(len(own), int), len(ids))
    first_lines = labels.take(np.unique(rows, return_index=True)[1])
    return replace(first_lines, matrix=(lines.T @ labels.matrix).tocsr().sign(), lines=None)
