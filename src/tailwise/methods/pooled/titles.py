"""Evidence from training rows whose first words are spelled like the row's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from ctypes import POINTER, c_int, c_void_p
from functools import partial

import numpy as np

from tailwise.data.weighting import Weighting
from tailwise.methods import _checks as check
from tailwise.methods.pooled.evidence import Source, likeness_names
from tailwise.methods.pooled.kernels import kernel
from tailwise.methods.pooled.query import QUERY, Query
from tailwise.methods.pooled.shortlist import PAIRS
from tailwise.methods.pooled.spelling import SPELLING, Dictionary, Kind, Spelling
from tailwise.methods.stages import Part
from tailwise.native import DOUBLES, Matrix, Struct
from tailwise.text.matching import LEAD
from tailwise.text.terms import as_lines, folded_words, from_lines, grams, numbered, present


def fit_titles(texts: Sequence[str], rule: int) -> Part:
    counts, columns = numbered(_lead_grams(texts, rule))
    weighting = Weighting.fit("tfidf", counts)
    return {
        "grams": as_lines(columns),
        "idf": weighting.idf,
        "rows_by_gram": weighting.apply(present(counts)).T.tocsr(),
    }


def check_titles(part: Part, n_rows: int) -> None:
    width = len(from_lines(part["grams"]))
    check.values(part, "idf", width, dtype=np.float64)
    check.matrix(part, "rows_by_gram", width, n_rows)


class TitleIndex(Struct):
    """`Titles` in likeness.c."""

    _fields_ = [("gram_ids", Dictionary), ("rows_by_gram", Matrix), ("idf", DOUBLES)]

    def __init__(self, part: Part) -> None:
        gram_ids = Dictionary(Kind.RUN, from_lines(part["grams"]))
        super().__init__(gram_ids, Matrix(part["rows_by_gram"]), part["idf"])

    def compare(self, query: Query, row: Spelling) -> None:
        """Compare the lead of the query's row with the leads of all training rows."""
        if _compare(query, self, row):
            raise MemoryError("Pooled has no room to compare a row's title.")


def of_titles(query: Query) -> Source:
    """This must come after the plain features, and before an encoder's of positives."""
    return Source(likeness_names("titles"), partial(_describe, query))


_compare = kernel("likeness", "compare_titles", c_int, QUERY, POINTER(TitleIndex), SPELLING)
_describe = kernel("likeness", "describe_by_other", None, QUERY, PAIRS, c_void_p)


def _lead_grams(texts: Iterable[str], rule: int) -> Iterator[list[str]]:
    return ([gram for word in folded_words(x, rule)[:LEAD] for gram in grams(word)] for x in texts)
