"""The tokeniser. A schema stores its version, so a model keeps the one it was trained with."""

from __future__ import annotations

import functools
import html
import re
import unicodedata
from typing import Any

#: The current version of the tokenisation.
RULE = 3

_TAG = re.compile(
    r"""<(?P<name>/?[a-zA-Z][\w:-]*+)
    (?P<attributes>(?:\s++[\w:-]++(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?)*+)\s*+(?P<end>/?)>""",
    re.VERBOSE,
)
#: Comments, scripts and styles, which a browser does not show.
_HIDDEN = re.compile(
    r"<!--(?:(?!<!--).)*?-->|<!doctype[^<>]*+>|<(script|style)\b[^<>]*+>(?:(?!<\1).)*?</\1>",
    re.DOTALL | re.IGNORECASE,
)
_OFTEN_UNCLOSED = frozenset({"br", "hr", "li", "p"})
#: Feeds often escape twice. Without its semicolon, the `&reg` of `rock&reggae` is no entity.
_ENTITY = re.compile(r"&(?:amp;){0,2}(#?\w{1,32};)")

#: Scripts that put no space between words, or in Korean none before a word's endings.
_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Line_Break=Complex_Context}]"
    r"&&[\p{L}\p{Nl}]]"
)
_WORD = rf"""(?x)
    ((?:{_UNSPACED}\p{{M}}*+)++)
    | ( [a-z]\# | [a-z]++\+\+(?!\+)
      | [\w--\p{{M}}--{_UNSPACED}] (?:[\w--{_UNSPACED}]++ | [\u05f3\u05f4](?=\p{{Hebrew}}))*+ )
"""  # The last two signs stand inside Hebrew abbreviations.
#: For `bytes.translate`: lower case, and a space for each ASCII character that no word has.
_ASCII_FOLDING = bytes(
    ord(each.lower()) if each.isalnum() or each in "_+#" else ord(" ")
    for each in map(chr, range(128))
) + bytes(range(128, 256))
_LATIN_1_WORD = re.compile("[a-zà-öø-ÿ]+")


def words(text: str, rule: int = RULE) -> list[str]:
    """Split a text into words by version `rule` of the tokenisation; see docs/label-text.md."""
    if rule < 3:
        return _words_by_earlier_version(text, rule)
    text = without_markup(text)
    encoded = text.encode(errors="replace")
    if len(encoded) > 1.25 * len(text):
        return unicode_words(text)
    # In text that is mostly ASCII, splitting finds most words several times as fast.
    pieces = encoded.translate(_ASCII_FOLDING).decode().split()
    if text.isascii() and "+" not in text and "#" not in text:
        return pieces
    found = []
    for piece in pieces:
        if piece.isascii() and piece.isalnum():
            found.append(piece)
        elif _LATIN_1_WORD.fullmatch(folded := piece.casefold()):
            found.append(folded)
        else:
            found += unicode_words(piece)
    return found


def without_markup(text: str) -> str:
    """Remove HTML tags from a text, and unescape its entities.

    Only what is closed or gives an attribute a value counts as a tag, so `vector<int>` and `a<b`
    stay.
    """
    if "<" in text:
        text = _HIDDEN.sub(" ", text)
        names = {tag["name"].lower() for tag in _TAG.finditer(text)}

        def replacement(tag: re.Match[str]) -> str:
            name = tag["name"].lower()
            closed = tag["end"] or name[0] == "/" or f"/{name}" in names
            return " " if closed or "=" in tag["attributes"] or name in _OFTEN_UNCLOSED else tag[0]

        text = _TAG.sub(replacement, text)
    return _ENTITY.sub(lambda found: html.unescape(f"&{found[1]}"), text) if "&" in text else text


def unicode_words(text: str) -> list[str]:
    """Find runs of word characters, or in scripts without spaces, characters and their pairs."""
    # NFKC would join a trade mark sign to its word as `TM`. A zero-width space ends a word.
    text = _pattern(r"[™℠\u200b]").sub(" ", text)
    text = _pattern(r"\p{Default_Ignorable_Code_Point}").sub("", text)
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    found = []
    # Case folding leaves the dot of the Turkish İ on its i.
    for unspaced, word in _pattern(_WORD).findall(text.replace("i\u0307", "i")):
        if word:
            found.append(word)
            continue
        previous = ""
        for character in _pattern(r".\p{M}*").findall(unspaced):
            found += [previous + character, character] if previous else [character]
            previous = character
    return found


@functools.cache
def _pattern(source: str) -> Any:
    import regex  # Plain ASCII never needs it.

    return regex.compile(source, regex.VERSION1)


#: Version 1, scikit-learn's default, cuts words at combining marks such as Indic vowels.
_VERSION_1 = re.compile(r"\w\w+")


def _words_by_earlier_version(text: str, rule: int) -> list[str]:
    text = unicodedata.normalize("NFC", text).lower()
    if rule == 1 or text.isascii():
        return _VERSION_1.findall(text)
    return _version_2().findall(text.replace("\N{SOFT HYPHEN}", ""))


@functools.cache
def _version_2() -> re.Pattern[str]:
    """Letters with their marks and inner joiners, or one Hangul syllable or Han character."""
    codes = (code for code in range(0x300, 0x1F000) if not 0xFE00 <= code <= 0xFE0F)
    marks = "".join(each for each in map(chr, codes) if unicodedata.category(each)[0] == "M")
    # `re` is slow to rule out rare characters one by one, so the rare marks are tried apart.
    common, rare = re.split("(?=[^\0-\uffff])", marks, maxsplit=1)
    joiners = "\u200c\u200d\u05f3\u05f4"  # Persian and Indic joiners; Hebrew abbreviation signs.
    more = rf"[\w{common}]++|[{joiners}](?=\w)|(?=[^\0-\uffff])[{rare}]"
    return re.compile(rf"\w(?:{more})++|[\uac00-\ud7a3\u4e00-\u9fff]")
