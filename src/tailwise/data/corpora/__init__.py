"""The catalogue's data sets of raw text with named labels.

Each has a module that derives a `Corpus` from the files that its makers publish. A mirror may hold
the corpus itself, as CSV files. Both ways lead through `Corpus`, so they give the same data set.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from tailwise.data.corpora import eurlex57k, eurlex_titles, gutenberg, tib_sid
from tailwise.data.corpora.corpus import Corpus, read_tables
from tailwise.data.dataset import Dataset
from tailwise.data.entries import Entry

_DERIVE: dict[str, Callable[..., Corpus]] = {
    "eurlex-titles": eurlex_titles.derive,
    "eurlex57k": eurlex57k.derive,
    "gutenberg": gutenberg.derive,
    "tib-sid": tib_sid.derive,
}
#: For the formats that come as an archive: the names of their rows' files in it.
ROW_FILES = {"eurlex57k": eurlex57k.ROW_FILE, "tib-sid": tib_sid.ROW_FILE}
#: For the splits that differ from the default in their rows: the parts to train and to test on.
_PARTS = {"dev": (["train"], "dev"), "with-dev": (["train", "dev"], "test")}


def read_corpus(entry: Entry, split: str, files: list[Path]) -> Dataset:
    derived = files[0].name.startswith("train.csv")
    corpus = read_tables(files) if derived else _DERIVE[entry.format](*files)
    corpus.check(entry.content)
    unused = eurlex_titles.thesaurus(*files[1:]) if split == "thesaurus" else {}
    return corpus.dataset(*_PARTS.get(split, (["train"], "test")), unused)
