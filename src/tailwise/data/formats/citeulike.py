"""CiteULike's three files: words of each article, articles of each tag, and the tags' names."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from tailwise.data.formats import source
from tailwise.data.formats.companions import CITEULIKE, beside
from tailwise.data.formats.content import Columns, Content, csr
from tailwise.data.formats.lines import BLANK, Lines, parse_lines
from tailwise.data.formats.options import Options
from tailwise.data.formats.xc import from_base, one_matrix
from tailwise.errors import file_error


def read_folder(path: Path, options: Options) -> Content:
    """Read the three files that lie beside `path`, which is one of them."""
    return read_files(*(beside(path, name) or path.with_name(name) for name in CITEULIKE))


def read_files(mult: Path, tag_item: Path, tags: Path) -> Content:
    words, tagged = _counted_lines(mult, pairs=True), _counted_lines(tag_item, pairs=False)
    features = from_base(one_matrix(words, None), "feature", 0)
    is_article = np.ones(tagged.bare.size, bool)
    is_article[np.cumsum(tagged.bare_counts) - tagged.bare_counts] = False
    articles = tagged.bare[is_article]
    width = max(len(words), int(articles.max(initial=0)) + 1)
    by_tag = csr(np.ones(articles.size, np.float32), articles, tagged.bare_counts - 1, width)
    cause = f"is out of range: {mult.name} has {len(words)} articles."
    Columns(tag_item, by_tag, lines=tagged.numbers).refuse(articles >= len(words), "article", cause)
    names = source.read_text(tags).rstrip("\n").split("\n")
    if len(names) != len(tagged):
        raise file_error(tags, f"it names {len(names)} tags, but {tag_item} has {len(tagged)}.")
    return Content(
        Columns(mult, features.matrix, stated_width=features.width, lines=words.numbers),
        Columns(tag_item, by_tag.T.tocsr(), names, stated_width=len(names)),
        format="citeulike",
    )


def _counted_lines(path: Path, *, pairs: bool) -> Lines:
    lines = parse_lines(path, source.whole_lines(path))
    lines = lines.without_blanks(lines.where(BLANK))
    wrong = lines.bare_counts != 1 if pairs else lines.pair_counts > 0
    if not wrong.any():
        first = lines.bare[np.cumsum(lines.bare_counts) - lines.bare_counts]
        wrong = first != lines.bare_counts - 1 + lines.pair_counts
    if wrong.any():
        cause = "the line must be a count, and then that many entries."
        raise file_error(path, cause, int(lines.numbers[wrong.argmax()]))
    return lines
