"""Our methods on all labels, in the metrics of the Extreme Classification Repository."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from tailwise.report import benchmark
from tailwise.report.chapter import Chapter
from tailwise.report.results import Results, Scope, read_table
from tailwise.report.table import Table

_DATASET = "lf-amazontitles-131k"
_PUBLISHED = read_table(Path(__file__).with_name("published.csv"))
_CAPTION = (
    "All labels are ranked, except for the pairs of a row and a label that the benchmark filters "
    "out. PSP@k is normalised. The published figures are from Table 1 of Buvanesh et al., "
    "Enhancing Tail Performance in Extreme Classifiers by Label Variance Reduction, and DEXML's "
    "are from its repository. They have no intervals, and higher ones have been published."
)


def show(results: Results) -> Iterator[Table]:
    scopes, metrics = [Scope(_DATASET, "all")], results.at_each_k("P", "PSP")
    return benchmark.on_both_terms(results, scopes, metrics, _CAPTION, _PUBLISHED)


CHAPTER = Chapter(benchmark.SECTION, show, place=23, targets=benchmark.targets(_DATASET))
