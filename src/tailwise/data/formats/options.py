"""The reader options, with which a user settles what cannot be detected from a file."""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from tailwise.errors import TailwiseError, unknown_name

if TYPE_CHECKING:
    from tailwise.data.dataset import Schema

_TABLES = ("csv", "tsv", "jsonl", "parquet", "xlsx", "fasttext", "lines")
FORMATS = ("xc", "libsvm", "dense", "arff", "npz", "mat", "citeulike", *_TABLES)
COLUMN_OPTIONS = ("text_column", "label_column", "id_column", "date_column", "group_column")
VOCABULARY_OPTIONS = ("language", "label_text_columns", "encoding")
CHARACTERS = {"tab": "\t", "space": " ", "newline": "\n", "comma": ",", "none": "", "\\t": "\t"}
_LABEL_FORMS = ("names", "ids", "flags", "relevance", "probabilities")
_PREDICTION_FORMS = ("ids", "columns", "scores")


def _option(help: str, *choices: Any, type: type = str) -> Any:
    return field(default=None, metadata={"type": type, "help": help, "choices": choices or None})


@dataclass(frozen=True)
class Options:
    """How to read one file. An option that is None is detected."""

    format: str | None = _option("The file format (default: detected).", *FORMATS)
    holds: str | None = _option("What a file with only one matrix holds.", "features", "labels")
    encoding: str | None = _option("The encoding of text that is not Unicode, such as cp1252.")
    language: str | None = _option("Vocabularies: the language of the labels' names, such as en.")
    label_text_columns: str | None = _option("Vocabularies: the columns, as in id=code,name=term.")
    feature_base: int | None = _option(
        "The id that the files give the first feature.", 0, 1, type=int
    )
    label_base: int | None = _option("The id that the files give the first label.", 0, 1, type=int)
    feature_count: int | None = _option("The number of features, if no header says.", type=int)
    label_count: int | None = _option("The number of labels, if no header says.", type=int)
    label_xml: str | None = _option("ARFF: Mulan's XML file (default: found beside it).")
    label_attributes: int | None = _option(
        "The first N columns are labels, or the last N if it is negative.", type=int
    )
    delimiter: str | None = _option("CSV: the character between columns, or 'tab'.")
    sheet: str | None = _option("Excel: the sheet's name.")
    id_column: str | None = _option("Tables: the column of row ids, or 'none'.")
    text_column: str | None = _option("Tables: the columns of text, or a JMESPath to it.")
    label_column: str | None = _option("Tables: the columns of labels, or a JMESPath to them.")
    date_column: str | None = _option("Tables: the column of dates. The latest rows are held out.")
    group_column: str | None = _option("Tables: a column whose equal rows are held out together.")
    where: str | None = _option("Tables: the rows to read, as in \"answer == 'accept'\", or 'all'.")
    label_separator: str | None = _option("The text between two labels, or 'space' or 'none'.")
    label_form: str | None = _option("What the label cells or columns hold.", *_LABEL_FORMS)
    missing_label: str | None = _option("Tables: the text that means no label, such as NA.")
    min_word_rows: int | None = _option("Drop words in under N training rows.", type=int)
    unseen_labels: str | None = _option("Accept test labels that are mostly new.", "keep")
    prediction_form: str | None = _option(
        "Predictions: what their numbers mean.", *_PREDICTION_FORMS
    )
    prediction_column: str | None = _option("Predictions: their column, or a JMESPath to them.")
    #: The training file's schema, if this is a later file: test rows, or new rows for a model.
    like: Schema | None = None
    #: "features" or "labels", if those are not wanted from this file.
    skip: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any], like: Schema | None = None) -> Options:
        """Check the options that a user gave."""
        return cls(**check_options(given), like=like)

    @property
    def given(self) -> dict[str, Any]:
        """The user's options that are set."""
        return {name: value for name in OPTIONS if (value := getattr(self, name)) is not None}

    @property
    def known_labels(self) -> set[str]:
        """The names of the training file's labels, if this is a later file."""
        return set((self.like and self.like.label_names) or ())

    def earlier(self, name: str) -> Any:
        """Return the value that was given or detected for the training file."""
        return self.like.options.get(name) if self.like else None

    def lasting(self, name: str) -> Any:
        """Return the value that was given for this file, or else the training file's."""
        return self.earlier(name) if getattr(self, name) is None else getattr(self, name)


#: Each option's type, help and choices, as argparse takes them.
OPTIONS = {each.name: each.metadata for each in fields(Options) if each.metadata}


def check_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the options that are set, and return them as values that a model can store."""
    for name in given.keys() - OPTIONS.keys():
        raise unknown_name("reader option", name, OPTIONS)
    return {name: _checked(name, value) for name, value in given.items() if value is not None}


def _checked(name: str, value: Any) -> Any:
    if OPTIONS[name]["type"] is str:
        value = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    elif type(value) is not int:
        raise TailwiseError(f"The option {name} must be a whole number, not {value!r}.")
    if (choices := OPTIONS[name]["choices"]) and value not in choices:
        raise unknown_name(name, value, map(str, choices))
    if name in ("feature_count", "label_count", "min_word_rows") and value < 1:
        raise TailwiseError(f"The option {name} must be at least 1, not {value}.")
    if name in ("delimiter", "label_separator"):
        value = CHARACTERS.get(value.lower(), value)
    if name == "delimiter" and (len(value) != 1 or value in '"\r\n'):
        raise TailwiseError(f"The delimiter must be one character or 'tab', not {value!r}.")
    if name == "encoding":
        try:
            io.TextIOWrapper(io.BytesIO(), value)
        except (LookupError, ValueError):
            raise TailwiseError(f"Unknown encoding {value!r}. Try utf-8 or cp1252.") from None
    return value
