"""What the metrics and terms mean. The page puts each under the tables and figures that use it."""

from __future__ import annotations

import re

#: Each term, the pattern that finds it in a text, and its meaning.
_TERMS = (
    (
        "P@k",
        r"\bP@",
        "Precision: the share of a test row's first k suggestions that are right, averaged over "
        "the rows. P@1 is how often the first suggestion is right.",
    ),
    (
        "RP@k",
        r"\bRP@",
        "R-precision: like P@k, but a row with fewer than k true labels can still score 100, and "
        "rows without any are left out.",
    ),
    (
        "nDCG@k",
        r"nDCG",
        "Normalised discounted cumulative gain: a score for the first k suggestions in which a "
        "right label counts for more the earlier it comes. A perfect order scores 100 on a row "
        "that has a true label.",
    ),
    (
        "PSP@k",
        r"\bPS(P|nDCG)",
        "Propensity-scored precision: like P@k, but a right label counts for more the lower its "
        "propensity, which favours rare labels. Unless it is called unnormalised, it is scaled so "
        "that a perfect ranker gets 100. PSnDCG@k weights nDCG@k in the same way.",
    ),
    (
        "Recall@k",
        r"(?i)\brecall@",
        "The share of the true labels that are among their row's first k suggestions. Micro "
        "recall counts over all rows together, and mean recall averages the rows' own shares.",
    ),
    (
        "F1@k",
        r"(?<!-)\bF1@",
        "The harmonic mean of a row's precision and recall, averaged over the rows.",
    ),
    (
        "Macro-F@k",
        r"(?i)\bmacro-F",
        "Each label's F-score, which combines its precision and recall, averaged over the labels. "
        "A rare label counts as much as a frequent one.",
    ),
    (
        "Coverage@k",
        r"(?i)\bcoverage",
        "The share of the labels that are rightly suggested at least once, among the first k.",
    ),
    (
        "Abandonment@k",
        r"(?i)\babandonment",
        "The share of the rows with no right label among the first k. Lower is better.",
    ),
    (
        "Short rankings",
        r"\bshort-rankings@",
        "The share of the rows for which a method suggests fewer than k labels. Lower is better.",
    ),
    (
        "Tail and head",
        r"\b([Tt]ail|[Hh]ead)\b",
        "The tail is the rare labels, and the head is the frequent ones. A tail metric ranks and "
        "judges the tail labels alone.",
    ),
    ("Count", r"\bcount \d", "The number of training rows that a label has."),
    (
        "Propensity",
        r"(?i)\bpropensit|\bPS(P|nDCG)|\bJPV",
        "The chance that a label which applies to a row was recorded in the data. It is usually "
        "taken to be lower for rare labels.",
    ),
    (
        "JPV",
        r"(?i)\bJPV",
        "The usual formula for a label's propensity from its number of training rows, by Jain, "
        "Prabhu and Varma (2016). It has two constants, a and b.",
    ),
    (
        "The poster",
        r"\bposter",
        "The conference poster on missing labels and propensities by Schultheis, Wydmuch, Babbar "
        "and Dembczyński (KDD 2022), whose experiments tailwise rebuilds.",
    ),
)


def explained(*texts: object) -> dict[str, str]:
    """The meaning of each term that occurs in the texts."""
    text = " ".join(map(str, texts))
    return {term: meaning for term, pattern, meaning in _TERMS if re.search(pattern, text)}
