"""The text that a plugin asks for, by the names of its methods' arguments."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tailwise.data.dataset import Rows, Schema
from tailwise.errors import TailwiseError
from tailwise.text.labels import LabelTexts

OF_ROWS, OF_LABELS = ("texts",), ("label_texts", "label_descriptions")
#: The text arguments that a method names, each with whether it is required.
Asked = Mapping[str, bool]


def asked_by(method: Callable[..., Any], after: int, offered: Sequence[str]) -> Asked:
    """Which of the `offered` arguments a method names after its first `after` arguments."""
    try:
        arguments = list(inspect.signature(method).parameters.values())[after:]
    except (TypeError, ValueError):  # Compiled code may have no signature.
        return {}
    return {x.name: x.default is x.empty for x in arguments if x.name in offered}


def lacking(asked: Asked, *, label_text: bool, raw_text: bool) -> str:
    """Why data that has or lacks these texts will not do, or "" if it will."""
    if not label_text and any(map(asked.get, OF_LABELS)):
        return "the labels have no text (see `label_text`)"
    return "the rows have no raw text" if not raw_text and any(map(asked.get, OF_ROWS)) else ""


def text_arguments(plugin: str, asked: Asked, rows: Rows, schema: Schema) -> dict[str, list[str]]:
    """The text that a method asks for and the data has, in new lists that the plugin may change."""
    labels, there = LabelTexts.of(schema), dict[str, Sequence[str]]()
    if rows.texts is not None:
        there["texts"] = rows.texts
    if labels.given.any():
        there |= {"label_texts": labels.names, "label_descriptions": labels.descriptions}
    if reason := lacking(asked, label_text="label_texts" in there, raw_text="texts" in there):
        raise missing_text(plugin, reason)
    return {name: list(there[name]) for name in asked if name in there}


def missing_text(plugin: str, reason: str) -> TailwiseError:
    """The error for data whose lack of text shows only once it is read, such as a numeric CSV."""
    return TailwiseError(
        f"{plugin} needs text, but {reason}. Give it data with that text, or leave it out of this "
        "data set by listing the other methods under `data.NAME.methods`."
    )
