"""Find the files that go with a given one, by the names that the field's tools give them."""

from __future__ import annotations

import re
from pathlib import Path

from tailwise.utils.files import PathLike

CITEULIKE = ("mult.dat", "tag-item.dat", "tags.dat")
_PART = "train|training|test|trn|tst|val|valid|dev"
_PAIRS = ("x y", "ft lbl", "features labels", "feat label", "texts labels")
#: The piece of a name that differs between a feature file and its label file, with what must
#: come before and after it.
_NAME_PATTERNS = [
    (r"(^|_)X_", "Xf", "Y", r"[._]|$"),  # trn_X_Xf.txt
    (r"^|[._-]|\d|" + _PART, "X", "Y", rf"(t|{_PART})?([._-]|$)"),  # X.trn.npz, Xt.npz, testX.txt
    *((r"^|[._-]", *pair.split(), r"[._-]|$") for pair in _PAIRS),
]


def companions(path: PathLike) -> list[Path]:
    """The other files that reading `path` may open, judged by their names alone."""
    path = Path(path)
    found = [paired_file(path)[1], label_list(path), top_k_half(path), *xml_files(path)]
    if path.name.startswith(CITEULIKE):
        found += [beside(path, name) for name in CITEULIKE]
    return [each for each in found if each and each != path]


def plain_name(path: Path) -> str:
    """The file's name without a compression suffix."""
    return re.sub(r"(?i)\.(gz|bz2|xz)$", "", path.name)


def suffix(path: Path) -> str:
    return Path(plain_name(path)).suffix.lower()


def named_as_table(path: Path) -> bool:
    return suffix(path) in (".csv", ".tsv", ".tab")


def top_k_half(path: Path) -> Path | None:
    """Find the label ids that go with a .npy file of top-k scores, or the scores for the ids."""
    names = [path.name.replace("scores", ids) for ids in ("labels", "ids", "indices")]
    names.append(re.sub("labels|ids|indices", "scores", path.name))
    found = (beside(path, name) for name in names if name != path.name and suffix(path) == ".npy")
    return next(filter(None, found), None)


def label_list(path: Path) -> Path | None:
    """Find `lbl.json`, which lists all labels beside the XC repository's JSON files of rows."""
    return beside(path, "lbl.json") if suffix(path) == ".json" else None


def beside(path: Path, name: str) -> Path | None:
    """The file of this name in the folder of `path`, compressed or not."""
    candidates = (path.parent / f"{name}{end}" for end in ("", ".gz", ".bz2", ".xz"))
    return next((each for each in candidates if each.is_file()), None)


def paired_file(path: Path) -> tuple[str | None, Path | None]:
    """Return what the file's name suggests, `features` or `labels`, and the pair's other file."""
    name, said = plain_name(path), None
    for before, features, labels, after in _NAME_PATTERNS:
        for role, own, other in (("features", features, labels), ("labels", labels, features)):
            if match := re.search(f"(?:{before})(?P<own>{own})(?={after})", name):
                wanted = name[: match.start("own")] + other + name[match.end("own") :]
                # PECOS mixes dense and sparse files, and keeps features in a folder below labels.
                names = [wanted, *(re.sub(r"\.np[yz]$", end, wanted) for end in (".npz", ".npy"))]
                places = [path, path.absolute().parent] if name.startswith("X.") else [path]
                found = (beside(place, each) for place in places for each in names)
                if file := next(filter(None, found), None):
                    return role, file
                said = said or role
    return said, None


def xml_files(path: Path) -> list[Path]:
    """The XML file named after `path`, or else, for a .arff file, all those in its folder."""
    stem = Path(plain_name(path)).stem
    for name in (stem, re.sub(rf"(?i)[._-]?({_PART})\d*$", "", stem)):
        if found := beside(path, f"{name}.xml"):
            return [found]
    return (
        sorted(filter(Path.is_file, path.parent.glob("*.xml"))) if suffix(path) == ".arff" else []
    )
