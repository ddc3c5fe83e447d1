"""LF-AmazonTitles-131K, which is the XC repository's LF-Amazon-131K read by its titles alone.

Rows and labels keep their positions in the files, because filter pairs and other tools' scores
refer to those. The layout follows the scripts of DEXML and DEXA.
"""

from __future__ import annotations

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from tailwise.data.archive import matching_files
from tailwise.data.corpora.corpus import READING, Record, spaced
from tailwise.data.dataset import Dataset
from tailwise.data.filtering import with_filter
from tailwise.data.label_text import LabelText, with_vocabulary
from tailwise.data.read import read_dataset
from tailwise.data.verify import BadFile

_NAMES = "trn.json.gz", "tst.json.gz", "lbl.json.gz", "filter_labels_test.txt"
_MEMBER = re.compile(rf"(?:.*/)?(?P<name>{'|'.join(map(re.escape, _NAMES))})")


def read(files: Sequence[Path]) -> Dataset:
    """`files` are the repository's archive, or the four files in it."""
    found = {x.name: x.read_bytes() for x in files} if files[1:] else members(files[0])
    train, test, labels, pairs = _NAMES
    titles = [record.text for record in _records(labels, found[labels])]
    frames = (
        pd.DataFrame(_records(name, found[name], len(titles)), columns=Record._fields, dtype=object)
        for name in (train, test)
    )
    options = READING.copy()
    options.update(label_form="ids", label_base=0, label_count=len(titles))
    texts = {str(at): LabelText(title) for at, title in enumerate(titles)}
    dataset = with_vocabulary(read_dataset(*frames, **options), texts)
    path = files[-1] if files[1:] else files[0] / pairs
    return with_filter(dataset, path, found[pairs].decode(errors="replace"))


def members(archive: Path) -> dict[str, bytes]:
    found = {place["name"]: content for place, content in matching_files(archive, _MEMBER)}
    if lacking := [name for name in _NAMES if name not in found]:
        raise BadFile(f"the archive does not hold {lacking[0]}")
    return found


def _records(name: str, packed: bytes, n_labels: int = 0) -> Iterator[Record]:
    """Parse a file of rows whose labels are below `n_labels`, or if that is 0, the label file."""
    number = 0
    try:
        for line in gzip.GzipFile(fileobj=io.BytesIO(packed)):
            number += 1
            item = json.loads(line)
            labels = item["target_ind"] if n_labels else []
            if not all(0 <= label < n_labels for label in labels):
                raise ValueError(f"labels run from 0 to {n_labels - 1}")
            yield Record(item["uid"], spaced(item["title"]), "|".join(map(str, labels)))
    except (OSError, EOFError, zlib.error) as error:
        raise BadFile(f"{name} is cut short, damaged or not gzip ({error})") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadFile(f"line {number} of {name} is not a valid record ({error!r})") from None
    if not number:
        raise BadFile(f"{name} is empty")
