"""What counts as a word. A schema names its rule, so a model keeps the one it was trained with."""

from __future__ import annotations

import functools
import re
import unicodedata

RULE = 2
#: Rule 1, scikit-learn's default, cuts words at combining marks such as Indic vowels.
_PLAIN = re.compile(r"\w\w+")


def words(text: str, rule: int = RULE) -> list[str]:
    text = unicodedata.normalize("NFC", text).lower()
    if rule == 1 or text.isascii():
        return _PLAIN.findall(text)
    return _whole_words().findall(text.replace("\N{SOFT HYPHEN}", ""))


@functools.cache
def _whole_words() -> re.Pattern[str]:
    """Letters with their marks and inner joiners, or one Hangul syllable or Han character."""
    codes = (code for code in range(0x300, 0x1F000) if not 0xFE00 <= code <= 0xFE0F)
    marks = "".join(each for each in map(chr, codes) if unicodedata.category(each)[0] == "M")
    # `re` is slow to rule out rare characters one by one, so the rare marks are tried apart.
    common, rare = re.split("(?=[^\0-\uffff])", marks, maxsplit=1)
    joiners = "\u200c\u200d\u05f3\u05f4"  # Persian and Indic joiners; Hebrew abbreviation signs.
    more = rf"[\w{common}]++|[{joiners}](?=\w)|(?=[^\0-\uffff])[{rare}]"
    return re.compile(rf"\w(?:{more})++|[\uac00-\ud7a3\u4e00-\u9fff]")
