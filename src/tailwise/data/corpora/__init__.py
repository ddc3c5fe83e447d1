"""The catalogue's data sets of raw text with named labels.

All but `xc_titles` derive a `Corpus` from the files that its makers publish. A mirror may hold
the corpus itself, as CSV files. Both ways lead through `Corpus`, so they give the same data set.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tailwise.data.corpora import eurlex57k, eurlex_titles, gutenberg, tib_sid, xc_titles
from tailwise.data.corpora.corpus import Corpus, read_tables
from tailwise.data.corpora.packed import check_rows
from tailwise.data.dataset import Dataset, as_features
from tailwise.data.entries import Entry
from tailwise.data.label_text import without_label_text

_DERIVE: dict[str, Callable[..., Corpus]] = {
    "eurlex-titles": eurlex_titles.derive,
    "eurlex57k": eurlex57k.derive,
    "gutenberg": gutenberg.derive,
    "tib-sid": tib_sid.derive,
}
#: For the formats whose archive has a file for each row: the names of those.
_ROW_FILES = {"eurlex57k": eurlex57k.ROW_FILE, "tib-sid": tib_sid.ROW_FILE}
#: For the splits that differ from the default in their rows: the parts to train and to test on.
_PARTS = {"dev": (["train"], "dev"), "with-dev": (["train", "dev"], "test")}


def check_archive(entry: Entry, archive: Path) -> None:
    """A quick check of a download, for which no checksum is known."""
    if entry.format in _ROW_FILES:
        check_rows(archive, _ROW_FILES[entry.format], entry.shape)
    else:
        xc_titles.members(archive)


def read_corpus(entry: Entry, split: str, files: list[Path]) -> Dataset:
    whole = xc_titles.read(files) if entry.format == "xc-titles" else _read(entry, split, files)
    return _commonest_words(whole, entry.words) if entry.words else whole


def _commonest_words(data: Dataset, count: int) -> Dataset:
    """Only the counts of the words that most training rows have, and no text."""
    rows_with = np.bincount(data.train.X.indices, minlength=data.train.X.shape[1])
    kept = np.sort(np.argsort(-rows_with, kind="stable")[:count])
    train, test = (
        replace(rows, X=as_features(rows.X[:, kept]), texts=None)
        for rows in (data.train, data.test)
    )
    names = data.schema.feature_names or []
    schema = replace(data.schema, feature_names=[names[at] for at in kept])
    return without_label_text(replace(data, train=train, test=test, schema=schema))


def _read(entry: Entry, split: str, files: list[Path]) -> Dataset:
    derived = files[0].name.startswith("train.csv")
    corpus = read_tables(files) if derived else _DERIVE[entry.format](*files)
    corpus.check(entry.content)
    unused = eurlex_titles.thesaurus(*files[1:]) if split == "thesaurus" else {}
    return corpus.dataset(*_PARTS.get(split, (["train"], "test")), unused)
