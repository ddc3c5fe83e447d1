"""The options that settle what a file does not say."""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from tailwise.errors import TailwiseError, unknown_name

if TYPE_CHECKING:
    from tailwise.data.dataset import Schema

FORMATS = ("xc", "libsvm", "arff", "npz", "mat", "csv", "tsv", "jsonl", "citeulike")
_CHARACTERS = {"tab": "\t", "\\t": "\t", "space": " ", "newline": "\n", "comma": ",", "none": ""}


class Option(NamedTuple):
    type: type
    help: str
    choices: tuple[Any, ...] | None = None
    is_path: bool = False


OPTIONS = {
    "format": Option(str, "The file format (default: detected).", FORMATS),
    "holds": Option(str, "What a file of one matrix holds.", ("features", "labels")),
    "encoding": Option(str, "The text encoding (default: UTF-8, UTF-16 or Windows-1252)."),
    "feature_base": Option(int, "The id of the first feature in XC and LibSVM text.", (0, 1)),
    "label_base": Option(int, "The id of the first label in XC and LibSVM text.", (0, 1)),
    "feature_count": Option(int, "The number of features of files without a header."),
    "label_count": Option(int, "The number of labels of files without a header."),
    "label_xml": Option(
        str, "ARFF: Mulan's XML file of label names (default: found beside it).", is_path=True
    ),
    "label_attributes": Option(int, "ARFF: the first N attributes are labels, or the last if -N."),
    "delimiter": Option(str, "CSV: the character between columns, or 'tab' (default: detected)."),
    "text_column": Option(str, "Tables: the column of text, or several joined by commas."),
    "label_column": Option(str, "Tables: the column of labels, or several joined by commas."),
    "label_separator": Option(str, "What parts a row's labels: characters, 'space' or 'none'."),
    "min_word_rows": Option(int, "Tables: keep words in at least N training rows (default 1)."),
}
_POSITIVE = ("feature_count", "label_count", "min_word_rows")


@dataclass(frozen=True)
class Options:
    """Checked values of `OPTIONS`; None leaves the matter to detection."""

    format: str | None = None
    holds: str | None = None
    encoding: str | None = None
    feature_base: int | None = None
    label_base: int | None = None
    feature_count: int | None = None
    label_count: int | None = None
    label_xml: str | None = None
    label_attributes: int | None = None
    delimiter: str | None = None
    text_column: str | None = None
    label_column: str | None = None
    label_separator: str | None = None
    min_word_rows: int | None = None
    #: How the training file was read, when this is a later file. It settles doubts.
    like: Schema | None = None

    def earlier(self, name: str) -> Any:
        """The value that an option had, or was found to have, in the training file."""
        return self.like.options.get(name) if self.like else None


def check_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, as plain values that can be stored with a model."""
    for name in given:
        if name not in OPTIONS:
            raise unknown_name("reader option", name, OPTIONS)
    return {name: _checked(name, value) for name, value in given.items() if value is not None}


def _checked(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    if option.type is str:
        value = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    elif type(value) is not int:
        raise TailwiseError(f"The option {name} must be a whole number, not {value!r}.")
    if option.choices and value not in option.choices:
        raise unknown_name(name, value, map(str, option.choices))
    if name in _POSITIVE and value < 1:
        raise TailwiseError(f"The option {name} must be at least 1, not {value}.")
    if name in ("delimiter", "label_separator"):
        value = _CHARACTERS.get(value.lower(), value)
    if name == "delimiter" and (len(value) != 1 or value in '"\r\n'):
        raise TailwiseError(f"The delimiter must be one character or 'tab', not {value!r}.")
    if name == "encoding":
        try:
            io.TextIOWrapper(io.BytesIO(), value)
        except (LookupError, ValueError):
            raise TailwiseError(f"Unknown encoding {value!r}. Try utf-8 or cp1252.") from None
    return value
