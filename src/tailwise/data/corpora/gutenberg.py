"""Project Gutenberg's English books: from title and authors to Library of Congress headings."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from tailwise.data.corpora.corpus import Corpus, Record, read_r_table, spaced
from tailwise.data.label_text import LabelText


def derive(metadata: Path, subjects: Path) -> Corpus:
    """Keep the English books that have a heading. Test books are those numbered 4 modulo 5."""
    headings = defaultdict(list)
    assigned = read_r_table(subjects, "gutenberg_id", "subject_type", "subject")
    for book, kind, heading in assigned.to_numpy():
        if kind == "lcsh":
            headings[book].append(spaced(heading))

    phrases: dict[str, list[str]] = {}
    lines = read_r_table(metadata, "gutenberg_id", "language", "title", "author")
    for book, language, title, author in lines.to_numpy():  # A line for each author of a book.
        if language == "en" and book in headings:
            phrases.setdefault(book, [title]).append(author)

    used = sorted({heading for book in phrases for heading in headings[book]})
    ids = {heading: f"s{number}" for number, heading in enumerate(used)}
    parts: dict[str, list[Record]] = {"train": [], "test": []}
    for book, words in phrases.items():
        text = " . ".join(dict.fromkeys(filter(None, words)))
        record = Record(book, text, [ids[x] for x in headings[book]])
        parts["test" if int(book) % 5 == 4 else "train"].append(record)
    return Corpus(parts, {key: LabelText(heading) for heading, key in ids.items()})
