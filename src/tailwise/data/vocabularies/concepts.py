"""What a vocabulary says of its concepts, whatever the format of its file."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from tailwise.data.dataset import Rows
from tailwise.data.deprecated import followed
from tailwise.data.interpret.cells import label_key, name_of
from tailwise.data.words import words
from tailwise.errors import file_error

#: The fields whose values are the ids of other concepts.
LINKS = "broader", "replaced_by"
#: The number of training rows from which their language is detected.
_SAMPLE = 2000


class Concepts:
    """The concepts of a vocabulary, which the reader of each format fills in through `add`.

    Ids are respelt as the data spells its `labels`, with or without `<` and `>` around a URI.
    """

    def __init__(self, path: Path, labels: list[str]) -> None:
        self.path, self.labels = path, labels
        self._spelling = {label_key(label): label for label in labels}
        self._bracketed = any(key != label for key, label in self._spelling.items())
        #: Each concept's id, and the line where it first stands, if that is known.
        self.lines: dict[str, int | None] = {}
        #: What the user should be told of how the file was read.
        self.notes: list[str] = []
        self._values: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)

    def count_labels(self, ids: Iterable[str]) -> int:
        """How many of the data's labels are among the ids."""
        return len(self._spelling.keys() & map(label_key, ids))

    def add(
        self, key: str, field: str, value: str, language: str = "", line: int | None = None
    ) -> None:
        """Record a value of a concept's field. An empty value records only the concept itself."""
        self.lines.setdefault(key := self._spelt(key), line)
        if value := self._spelt(value) if field in LINKS else name_of(value):
            self._values[key, field].append((value, language.lower().replace("_", "-")))

    def values(self, key: str, field: str, language: str = "") -> list[str]:
        """Return a field's values, in all languages or in one.

        With a `language`, exact matches come first, then its regional variants, then untagged
        values.
        """
        tagged = self._values.get((key, field), [])
        if language:
            fitting = (x for x in tagged if _base(x[1]) in (_base(language), ""))
            tagged = sorted(fitting, key=lambda x: (x[1] != language, not x[1]))
        return list(dict.fromkeys(value for value, _ in tagged))

    def language(self, asked: str | None, train: Rows, earlier: str | None) -> str:
        """Choose the language of the labels' names.

        Unless one is `asked` for, it is the language in which most training rows contain a word of
        one of their labels' names. A tie goes to the `earlier` language, or else to English.
        """
        tags = (tag for key in self.lines for _, tag in self._values.get((key, "name"), ()) if tag)
        counts = Counter(map(_base, tags))
        listed = ", ".join(languages := sorted(counts))
        if asked and languages:
            if _base(asked := asked.lower().replace("_", "-")) not in languages:
                raise file_error(self.path, f"set `language` to one of its languages: {listed}.")
            return asked
        if len(languages) < 2:
            return listed
        found: Counter[str] = Counter()
        for row, label in zip(*train.Y[:_SAMPLE].nonzero(), strict=True):
            of_row = set(words(train.texts[row])) if train.texts else set()
            for name, tag in self._values.get((self.labels[label], "name"), ()):
                found[_base(tag)] += not of_row.isdisjoint(words(name))
        usual = _base(earlier or "en")
        best = max(languages, key=lambda each: (found[each], each == usual, counts[each]))
        self.notes.append(
            f"Of its languages ({listed}), {best} gives the names, and the others give synonyms. "
            "Set `language` to keep just one."
        )
        return best

    def deprecated(self) -> dict[str, list[str]]:
        """Each deprecated concept's replacements; see `followed`."""
        known, direct = {*self.lines, *self.labels}, {}
        for key in self.lines:
            others = [other for other in self.values(key, "replaced_by") if other != key]
            if self.values(key, "deprecated") or known.intersection(others):
                direct[key] = others
        return followed(direct)

    def _spelt(self, key: str) -> str:
        key = label_key(name_of(key))
        is_uri = self._bracketed and label_key(f"<{key}>") == key
        return self._spelling.get(key, f"<{key}>" if is_uri else key)


def _base(language: str) -> str:
    """`en` of `en-gb`."""
    return language.partition("-")[0]
