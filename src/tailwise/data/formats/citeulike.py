"""CiteULike's three files: words of each article, articles of each tag, and the tags' names."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from tailwise.data.formats import source
from tailwise.data.formats.content import Columns, Content, csr
from tailwise.data.formats.lines import Lines, filled_lines
from tailwise.data.formats.options import Options
from tailwise.data.formats.xc import one_matrix
from tailwise.errors import file_error


def read_files(
    mult: Path, tag_item: Path, tags: Path, *, options: Options | None = None
) -> Content:
    words, tagged = _counted_lines(mult, pairs=True), _counted_lines(tag_item, pairs=False)
    features = one_matrix(words, None)
    articles = np.delete(tagged.bare, np.cumsum(tagged.bare_counts) - tagged.bare_counts)
    width = max(len(words), int(articles.max(initial=0)) + 1)
    by_tag = csr(np.ones(articles.size, np.float32), articles, tagged.bare_counts - 1, width)
    cause = f"is out of range: {mult.name} has {len(words)} articles."
    Columns(tag_item, by_tag, lines=tagged.numbers).refuse(articles >= len(words), "article", cause)
    names = source.read_text(tags, options).rstrip("\n").split("\n")
    if len(names) != len(tagged):
        raise file_error(tags, f"it names {len(names)} tags, but {tag_item} has {len(tagged)}.")
    labels = Columns(tag_item, by_tag.T.tocsr(), names, stated_width=len(names))
    features = replace(features, stated_width=features.width, base=None)
    return Content(features, labels, format="citeulike")


def _counted_lines(path: Path, *, pairs: bool) -> Lines:
    lines = filled_lines(path)
    wrong = lines.bare_counts != 1 if pairs else lines.pair_counts > 0
    if not wrong.any():
        first = lines.bare[np.cumsum(lines.bare_counts) - lines.bare_counts]
        wrong = first != lines.bare_counts - 1 + lines.pair_counts
    lines.refuse(wrong, "the line must be a count, and then that many entries.")
    return lines
