"""Match the labels in a file of predictions with the data's, by id, by name or by column."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.formats.content import Columns, csr
from tailwise.data.formats.source import shown
from tailwise.data.interpret import align
from tailwise.data.interpret.cells import folded, label_key
from tailwise.errors import file_error

_UNKNOWN, _SHARED = -1, -2


def columns_by_name(dataset: Dataset) -> dict[str, int]:
    """Map each label's id and name to its column. An id wins over another label's name."""
    places: dict[str, int] = {}
    for at, text in enumerate(dataset.schema.label_texts or ()):
        places |= {text: _SHARED if text in places else at} if text else {}
    ids = align.label_keys(dataset.schema, dataset.test.Y.shape[1])
    places |= {key.removeprefix("__label__").strip("<>"): at for at, key in enumerate(ids)}
    return places | {key: at for at, key in enumerate(ids)}


def trained_width(dataset: Dataset) -> int:
    """Return the fewest columns that a model can have: up to the last label seen in training."""
    return int(dataset.train.Y.indices.max(initial=-1)) + 1


def joined(columns: Columns, dataset: Dataset, form: str | None) -> Columns:
    """Move the scores to the data's columns. A few unknown labels get further columns."""
    matrix, n_labels, known = columns.matrix, dataset.test.Y.shape[1], columns_by_name(dataset)
    written, which = np.unique(matrix.indices, return_inverse=True)
    names = [columns.names[x] if columns.names else str(x) for x in written.tolist()]
    places = np.array([_column_of(name, known) for name in names], int)
    if columns.names is None and names:
        places = _of_numbers(columns, written, places, dataset, form)
    unknown = [names[at] for at in np.flatnonzero(places < 0)]
    hint = " If a vocabulary has it, name that in `label_text`."
    if 2 * np.sum(places[which] < 0) > matrix.nnz:
        cause = f"most of its labels are not the data's, such as {shown(unknown[0])}."
        raise file_error(columns.path, cause + hint)
    ids = align.label_keys(dataset.schema, n_labels)
    alike = set(map(folded, ids)) if unknown else ()
    for name in (x for x in unknown if x in known or folded(x) in alike):
        cause = "is the name of two labels" if name in known else "is spelt otherwise in the data"
        raise file_error(columns.path, f"the label {shown(name)} {cause}. Use the data's ids.")
    places[places < 0] = n_labels + np.arange(len(unknown))
    matrix = csr(matrix.data, places[which], np.diff(matrix.indptr), n_labels + len(unknown))
    return replace(columns, matrix=matrix, names=[*ids, *unknown])


def _column_of(name: str, known: dict[str, int]) -> int:
    """Look up a label. pandas writes 7 as 7.0 in a column that has had a missing value."""
    spellings = name, label_key(name), name.removesuffix(".0")
    return next((known[each] for each in spellings if each in known), _UNKNOWN)


def _of_numbers(
    columns: Columns, written: np.ndarray, as_ids: np.ndarray, dataset: Dataset, form: str | None
) -> np.ndarray:
    """Decide whether the `written` numbers are label ids or columns, and return their columns.

    `as_ids` is the answer if they are ids, and `form` is the option that overrules the decision.

    - If the data's ids are all whole numbers, the numbers are ids. But a matrix with just one
      column for each label goes by their order. An id that the data lacks is refused, unless it
      is at least 1 and below the width in the file's header.
    - If the data's ids are words, the numbers are columns: the training labels in sorted order,
      and then those that only the test file or a vocabulary has. A header or matrix must be as
      wide as the training labels or as all labels.
    - If some ids are numbers and some are words, the numbers are ids if most of them are, and
      otherwise columns. A file that fits both ways is refused.
    """
    schema, n_labels, width = dataset.schema, dataset.test.Y.shape[1], columns.stated_width
    stated, is_matrix = schema.options.get("label_count"), columns.base is None
    as_columns = written - (0 if is_matrix else schema.label_base)
    as_columns[as_columns >= n_labels] = _UNKNOWN
    fits_columns = width in (None, stated, trained_width(dataset), n_labels)
    if schema.label_names is None:  # Numbered labels keep their columns when others are added.
        by_id, fits = not is_matrix, not stated or (width or 0) <= n_labels
    elif (ids := align.names_as_ids(schema.label_names)) is not None:
        has_every_id = (
            columns.width > (ids if fits_columns else ids[: trained_width(dataset)]).max()
        )
        by_id = not is_matrix or has_every_id
        fits = by_id or fits_columns
    else:  # Some or all ids are words. A 0 that is not an id shows that the numbers are columns.
        by_id = not is_matrix and bool(
            np.mean(as_ids >= 0) > 0.5 and (written[0] or as_ids[0] >= 0)
        )
        fits = by_id or fits_columns
        if by_id and fits_columns and not form and not np.array_equal(as_ids, as_columns):
            cause = "its numbers may be the labels' ids or their columns."
            raise file_error(columns.path, f"{cause} Set `prediction_form` to ids or columns.")
    if not fits and not form:
        raise file_error(
            columns.path,
            f"it has scores for {width} labels, but the data has {n_labels}, so its numbers may "
            "stand for other labels. Give the training file and any `label_text` that the model "
            "was fitted with, or write the predictions again with the labels' ids.",
        )
    places = as_ids if by_id and form != "columns" else as_columns
    stray = places < 0
    if places is as_ids and not is_matrix:  # An unknown id within the header's width is new.
        stray &= (written == 0) | (written >= (width or 0))
    cause = f"the data has {n_labels} labels. Check `label_base`, `label_count` and `label_text`."
    strays = np.isin(columns.matrix.indices, written[stray])
    columns.refuse(strays, "label", f"is out of range: {cause}")
    return places
