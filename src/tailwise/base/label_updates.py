"""Change a fitted model's labels without a refit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tailwise.base.calibration.model import calibration_of
from tailwise.base.columns import Columns
from tailwise.base.method import Method
from tailwise.data.dataset import Schema
from tailwise.data.deprecated import followed
from tailwise.data.interpret.align import label_keys
from tailwise.data.interpret.cells import label_key
from tailwise.errors import TailwiseError
from tailwise.text.labels import LabelTexts, with_new_labels


def why_no_new_labels(method: Method) -> str:
    """Why the model cannot score a label that it was not fitted with, or "" if it can."""
    if not method.reads_text:
        return (
            f"This {method.title} model was not fitted with label text, so it cannot rank a "
            "label by its name. Fit Pooled with `label_text`."
        )
    if (calibration := calibration_of(method)) and "unseen" not in calibration.held_out:
        return (
            "This model was calibrated without any label that lacks a training row, so it has "
            "no probabilities for one. Put the new labels into `label_text`, and fit it again."
        )
    if not method.takes_new_labels:
        return f"{method.title} needs a refit for new labels. Pooled does not."
    return ""


def with_added_labels(method: Method, texts: Mapping[Any, str | tuple[str, str]]) -> Columns:
    if cause := why_no_new_labels(method):
        raise TailwiseError(cause)
    return with_schema(method, with_new_labels(method.schema_, texts))


def with_deprecated(method: Method, deprecated: Mapping[str, list[str]]) -> Columns:
    """Return the columns with these ids deprecated, adding any replacement that it lacks."""
    schema = method.schema_
    keys = label_keys(schema, method.columns_.n_labels)
    spelling = {label_key(key): key for key in keys}

    def spelt(key: str) -> str:
        return spelling.get(label_key(key), key)

    own = followed({spelt(key): list(map(spelt, others)) for key, others in deprecated.items()})
    targets = (others[0] for key in keys if len(others := own.get(key, [])) == 1)
    blanks = [""] * len(added := sorted(set(targets) - set(keys)))
    schema = replace(
        schema,
        label_names=[*keys, *added] if added else schema.label_names,
        label_texts=schema.label_texts and schema.label_texts + blanks,
        label_descriptions=schema.label_descriptions and schema.label_descriptions + blanks,
        deprecated_labels=own,
    )
    return with_schema(method, schema)


def with_schema(method: Method, schema: Schema) -> Columns:
    """Return the model's columns under a schema that may rename, deprecate and add labels."""
    columns, given = method.columns_, LabelTexts.of(schema)
    texts = _scoring_texts(method, given) if method.reads_text else given
    return replace(
        columns,
        n_labels=len(schema.label_names or ()) or columns.n_labels,
        labels=columns.kept_labels,
        schema=schema,
        scoring_texts=None if texts == given else texts,
    )


def _scoring_texts(method: Method, given: LabelTexts) -> LabelTexts:
    """Return the label text to score with, after an update has changed it to `given`.

    The method's parts were fitted with the old names, so those stay. A new name joins the label's
    description, as a synonym does.
    """
    shown = method.schema_.label_texts or []
    read = method.columns_.scoring_texts or LabelTexts.of(method.schema_)
    if why_no_new_labels(method):
        blanks = [""] * (len(given) - len(read))
        return LabelTexts([*read.names, *blanks], [*read.descriptions, *blanks])
    descriptions = [
        description if now == was else "; ".join(filter(None, [now, description]))
        for was, now, description in zip(shown, given.names, read.descriptions, strict=False)
    ]
    added = slice(len(read), None)
    return LabelTexts(
        [*read.names, *given.names[added]], [*descriptions, *given.descriptions[added]]
    )
