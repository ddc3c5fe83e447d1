"""Any text as LaTeX in plain ASCII, which the standard fonts can set."""

from __future__ import annotations

import functools
import re
import unicodedata

#: Shows a character that LaTeX's standard fonts lack. A paper may define it otherwise.
CODE_POINT = r"\codepoint"
CODE_POINT_DEFINITION = rf"\providecommand{{{CODE_POINT}}}[1]{{[U+#1]}}"


def _math(names: str) -> list[str]:
    return [rf"$\{name}$" for name in names.split()]


_SPELLED = {
    **{character: f"\\{character}" for character in "&%#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\symbol{34}}",
    "`": r"\`{}",
    # After a line break, LaTeX would read these two as part of the break.
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
    **dict(zip("–—‘’“”", ("{--}", "{---}", "{`}", "{'}", "{``}", "{''}"), strict=True)),
    **{
        letter: rf"{{\{name}}}"
        for letter, name in zip("ßæÆœŒøØłŁı", ("ss", "ae", "AE", "oe", "OE", *"oOlLi"), strict=True)
    },
    # As text, several of these would come from a bitmap font, which publishers refuse.
    **dict(zip("$±×·≥≤≈…", _math("$ pm times cdot geq leq approx ldots"), strict=True)),
    **dict(zip("↑↓→†‡", _math("uparrow downarrow rightarrow dagger ddagger"), strict=True)),
    **{
        letter: _math(unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda"))[0]
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **dict(zip("ΓΔΘΛΠΣΦΨΩ", _math("Gamma Delta Theta Lambda Pi Sigma Phi Psi Omega"), strict=True)),
}
#: LaTeX's command for each of Unicode's combining accents.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def as_latex(text: str) -> str:
    spelled = "".join(map(_spelled, plain(text)))
    return re.sub(r"(?<!\{)(?<!\{-)([-',])(?=\1)", r"\1{}", spelled)  # Or they would join.


def plain(text: str) -> str:
    """One line, with single spaces, and each accent as a part of its letter."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", unicodedata.normalize("NFC", text))


@functools.cache
def _spelled(character: str) -> str:
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if character in _SPELLED or character.isascii():
        return _SPELLED.get(character, character)
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        dotless = r"\i" if letter == "i" else letter
        return rf"\{_ACCENTS[accents[0]]}{{{dotless}}}"
    return rf"{CODE_POINT}{{{ord(character):04X}}}"
