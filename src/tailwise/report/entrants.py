"""Methods and their variants, as tables name and order them."""

from __future__ import annotations

from typing import NamedTuple


class Entrant(NamedTuple):
    """A method in one variant: a line of a table."""

    method: str
    variant: str = "default"


BR, TUNED_BR, CENTROID = Entrant("br"), Entrant("br", "tuned"), Entrant("centroid")
TAIL, POOLED, PERFECT = Entrant("tail"), Entrant("pooled"), Entrant("perfect")
INSTANCE_ONLY, LABEL_ONLY = Entrant("tail", "instance-only"), Entrant("tail", "label-only")
PLAIN_POOLED = Entrant("pooled", "without-reweighting")
HEAD_BR, HEAD_TAIL = Entrant("br", "head-sample"), Entrant("tail", "head-sample")

#: The rivals of the TAIL paper's Table 3, in its order.
RIVALS = tuple(map(Entrant, ("fastxml", "leml", "sleec", "coh", "dismec", "pdsparse", "reml")))

#: The prediction rules, by their variant.
RULES = {"plug-in": "plug-in rule", "macro-f": "macro-F rule", "coverage": "coverage rule"}

# A run gives the titles of the methods that it fitted. These name the others' published rows.
_TITLES = {
    "br": "BR",
    "centroid": "Centroid",
    "fastxml": "FastXML",
    "pfastrexml": "PfastreXML",
    "leml": "LEML",
    "sleec": "SLEEC",
    "coh": "CoH",
    "dismec": "DiSMEC",
    "pdsparse": "PD-Sparse",
    "reml": "REML",
    "tail": "TAIL",
    "pooled": "Pooled",
}
_VARIANT_TITLES = RULES | {"instance-only": "distances only", "label-only": "head scores only"}
_STUDIES = ("head-sample", "tail-size", "propensity-sweep", "instance-only", "label-only", *RULES)


def default_title(entrant: Entrant, method_title: str = "") -> str:
    if entrant == PERFECT:
        return "Perfect ranker"
    title = _TITLES.get(entrant.method) or method_title or entrant.method
    if entrant.variant in ("default", "tail-size"):
        return title
    variant = entrant.variant
    words = variant.replace("-", " ") if variant.startswith("without-") else variant
    return f"{title} ({_VARIANT_TITLES.get(variant, words)})"


def entrant_order(entrant: Entrant) -> tuple[int, str, bool, str]:
    place = list(_TITLES).index(entrant.method) if entrant.method in _TITLES else len(_TITLES)
    return place, entrant.method, entrant.variant != "default", entrant.variant


def competes(entrant: Entrant) -> bool:
    """Whether this is a method in its own right, and not a point of a sweep or an ablation."""
    study = entrant.variant in _STUDIES or entrant.variant.startswith("without-")
    swept = entrant.method == "tail" and "=" in entrant.variant
    return not (study or swept or entrant == PERFECT)


def is_users(entrant: Entrant) -> bool:
    """Whether the user brought this method, these predictions or this variant."""
    built_in = entrant == TUNED_BR or (entrant.method in _TITLES and entrant.variant == "default")
    return competes(entrant) and not built_in
