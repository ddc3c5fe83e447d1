"""Derive a long-tailed data set from WordNet 3.0: a noun's definition → all its hypernyms.

    python -m benchmarks.wordnet FOLDER [data.noun]

writes train and test as XC text (word counts) and as CSV (raw text). `data.noun` comes with
Debian's `wordnet-base`. WordNet is © Princeton University; its licence heads that file.
"""

from __future__ import annotations

import csv
import functools
import gzip
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tailwise import TailwiseError
from tailwise.utils.files import atomic

DEBIAN_NOUNS = Path("/usr/share/wordnet/data.noun")
TRAIN_SHARE = 0.8


def read_nouns(path: Path) -> list[tuple[str, list[str]]]:
    """Each noun's words and gloss, and the names of all its hypernyms."""
    if not path.exists():
        raise TailwiseError(f"{path} is missing. Install WordNet (Debian's wordnet-base).")
    texts, names, parents = {}, {}, {}
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith(" "):  # The licence.
            continue
        head, gloss = line.split(" | ", 1)
        offset, _, _, count, *rest = head.split()
        words, pointers = rest[: 2 * int(count, 16) : 2], rest[2 * int(count, 16) + 1 :]
        texts[offset] = f"{', '.join(words).replace('_', ' ')}: {gloss.strip()}"
        names[offset] = f"{words[0]}.{offset}"
        links = zip(pointers[::4], pointers[1::4], strict=True)
        parents[offset] = [target for kind, target in links if kind in ("@", "@i")]

    @functools.cache
    def ancestors(offset: str) -> frozenset[str]:
        return frozenset(parents[offset]).union(*map(ancestors, parents[offset]))

    return [(texts[noun], [names[each] for each in sorted(ancestors(noun))]) for noun in texts]


def derive(source: Path, folder: Path) -> None:
    """Split the nouns at random; the features are the words of at least two training rows."""
    nouns = read_nouns(source)
    order, cut = np.random.default_rng(0).permutation(len(nouns)), int(TRAIN_SHARE * len(nouns))
    words = [Counter(re.findall(r"\w\w+", text.lower())) for text, _ in nouns]
    rows_with = Counter(word for row in order[:cut] for word in words[row])
    features = _numbered(sorted(word for word, rows in rows_with.items() if rows >= 2))
    labels = _numbered(sorted({name for _, names in nouns for name in names}, key=lambda n: n[-8:]))
    for part, rows in (("train", order[:cut]), ("test", order[cut:])):
        with _gzipped(folder / f"{part}.txt.gz") as out:
            print(len(rows), len(features), len(labels), file=out)
            for row in rows:
                known = sorted((features[w], n) for w, n in words[row].items() if w in features)
                ids = ",".join(str(labels[name]) for name in nouns[row][1])
                print(ids, *(f"{feature}:{count}" for feature, count in known), file=out)
        with _gzipped(folder / f"{part}.csv.gz") as out:
            table = [(nouns[row][0], "|".join(nouns[row][1])) for row in rows]
            csv.writer(out).writerows([("text", "labels"), *table])


@contextmanager
def _gzipped(path: Path) -> Iterator[io.StringIO]:
    """The file holds no date or name, so the same text gives the same checksum."""
    yield (text := io.StringIO())
    with atomic(path) as partial:
        partial.write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))


def _numbered(names: list[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    derive(Path(sys.argv[2]) if sys.argv[2:] else DEBIAN_NOUNS, Path(sys.argv[1]))
