"""The catalogue's data sets of raw text with named labels.

Each module but `xc_titles` derives a `Corpus` from the files that a data set's makers publish. A
mirror may instead hold the derived corpus as CSV tables, which give the same data set.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tailwise.data.archive import matching_files
from tailwise.data.corpora import eurlex, gutenberg, tib_sid, xc_titles
from tailwise.data.corpora.corpus import Corpus, read_tables
from tailwise.data.dataset import Dataset, as_features
from tailwise.data.entries import Entry
from tailwise.data.label_text import without_label_text
from tailwise.data.verify import BadFile

_DERIVE: dict[str, Callable[..., Corpus]] = {
    "eurlex-titles": eurlex.derive_titles,
    "eurlex57k": eurlex.derive_57k,
    "gutenberg": gutenberg.derive,
    "tib-sid": tib_sid.derive,
}
#: For the archives that have a file for each row: the pattern of those files' paths.
_ROW_FILES = {"eurlex57k": eurlex.ROW_FILE, "tib-sid": tib_sid.ROW_FILE}
#: For the splits that differ from the default in their rows: the parts to train and to test on.
_PARTS = {"dev": (["train"], "dev"), "with-dev": (["train", "dev"], "test")}


def check_archive(entry: Entry, archive: Path) -> None:
    """Check that a downloaded archive is complete, since no checksum is known for it."""
    if entry.format not in _ROW_FILES:
        xc_titles.members(archive)
        return
    found = Counter(name["part"] for name, _ in matching_files(archive, _ROW_FILES[entry.format]))
    for part, what in (("train", "training rows"), ("test", "test rows")):
        if found[part] != entry.shape.get(what, found[part]):
            raise BadFile(f"it has {found[part]:,} {what}, not {entry.shape[what]:,}")


def read_corpus(entry: Entry, split: str, files: list[Path]) -> Dataset:
    """Read one split of a corpus, from its makers' files or from its derived tables."""
    whole = xc_titles.read(files) if entry.format == "xc-titles" else _read(entry, split, files)
    return _commonest_words(whole, entry.words) if entry.words else whole


def _commonest_words(data: Dataset, count: int) -> Dataset:
    """Keep only the counts of the `count` words that most training rows have, and drop all text."""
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
    unused = eurlex.thesaurus(*files[1:]) if split == "thesaurus" else {}
    return corpus.dataset(*_PARTS.get(split, (["train"], "test")), unused)
