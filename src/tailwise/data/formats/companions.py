"""Find the other half of a feature and label pair by the names that the field's tools use."""

from __future__ import annotations

import re
from pathlib import Path

from tailwise._files import PathLike
from tailwise.data.formats.source import plain_name

CITEULIKE = ("mult.dat", "tag-item.dat", "tags.dat")
_PART = "train|training|test|trn|tst|val|valid|dev"
#: The piece of a name that differs between a feature file and its label file, with what must
#: come before and after it. The first rule that fits a name decides.
_RULES = [
    (r"(^|_)X_", "Xf", "Y", r"[._]|$"),  # trn_X_Xf.txt
    (r"^|[._-]|\d|" + _PART, "X", "Y", rf"(t|{_PART})?([._-]|$)"),  # X.trn.npz, Xt.npz, testX.txt
    (r"^|[._-]", "x", "y", r"[._-]|$"),
    (r"^|[._-]", "ft", "lbl", r"[._-]|$"),
    (r"^|[._-]", "features", "labels", r"[._-]|$"),
    (r"^|[._-]", "feat", "label", r"[._-]|$"),
]


def companions(path: PathLike) -> list[Path]:
    """The other files that reading `path` may open, judged by their names alone."""
    path = Path(path)
    own_xml, other_xml = xml_files(path)
    found = [by_name(path)[1], own_xml]
    if ".arff" in path.name.lower():
        found += other_xml
    if plain_name(path) in CITEULIKE:
        found += [beside(path, name) for name in CITEULIKE]
    return [each for each in found if each and each != path]


def beside(path: Path, name: str) -> Path | None:
    """The file of this name in the folder of `path`, compressed or not."""
    candidates = (path.parent / f"{name}{suffix}" for suffix in ("", ".gz", ".bz2", ".xz"))
    return next((each for each in candidates if each.is_file()), None)


def by_name(path: Path) -> tuple[str | None, Path | None]:
    """Whether the name says `features` or `labels`, and the other file if it is there."""
    name = plain_name(path)
    for before, features, labels, after in _RULES:
        for role, own, other in (("features", features, labels), ("labels", labels, features)):
            if match := re.search(f"(?:{before})(?P<own>{own})(?={after})", name):
                wanted = name[: match.start("own")] + other + name[match.end("own") :]
                found = beside(path, wanted)
                # PECOS keeps each kind of features in a folder below the labels.
                if not found and role == "features" and name.startswith("X."):
                    found = beside(path.absolute().parent, wanted)
                return role, found
    return None, None


def xml_files(path: Path) -> tuple[Path | None, list[Path]]:
    """The XML file named after an ARFF file, or else all those in its folder."""
    stem = Path(plain_name(path)).stem
    for name in (stem, re.sub(rf"(?i)[._-]?({_PART})\d*$", "", stem)):
        if found := beside(path, f"{name}.xml"):
            return found, []
    return None, sorted(each for each in path.parent.glob("*.xml") if each.is_file())
