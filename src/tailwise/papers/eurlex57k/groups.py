"""Results on all, frequent, few-shot and zero-shot labels, as EURLEX57K's makers report them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tailwise.data.split import FEW_SHOT, FEW_SHOT_ROWS, FREQUENT
from tailwise.report import benchmark
from tailwise.report.chapter import Chapter
from tailwise.report.results import Results, Scope, read_table
from tailwise.report.table import Table
from tailwise.text.label_sets import UNSEEN

_DATASET = "eurlex57k"
_PUBLISHED = read_table(Path(__file__).with_name("published.csv"))
_GROUPS = {"all": "All", FREQUENT: "Frequent", FEW_SHOT: "Few-shot", UNSEEN: "Zero-shot"}
_METRICS = {"RP@5": "RP@5", "nDCG@5-labelled-rows": "nDCG@5"}
_CAPTION = (
    f"Frequent labels have over {FEW_SHOT_ROWS} training rows, few-shot labels have 1 to "
    f"{FEW_SHOT_ROWS}, and zero-shot labels have none. Each group is ranked on its own, and "
    "averaged over the test rows that have one of its labels. The zero-shot group holds only "
    "labels that some held-out row uses, which flatters every method. Only methods that read label "
    "text can rank them, and among all labels they come last. A program or a file of scores ranks "
    "only the labels that it gave a score. The published figures are LibMultiLabel's runs on the "
    "same test rows, without intervals. Higher ones may have been published elsewhere."
)


def show(results: Results) -> Iterator[Table]:
    scopes = [Scope(_DATASET, labels) for labels in _GROUPS]
    header = [f"{group} {metric}" for group in _GROUPS.values() for metric in _METRICS.values()]
    for each in benchmark.on_both_terms(results, scopes, list(_METRICS), _CAPTION, _PUBLISHED):
        yield replace(each, header=[*each.header[:2], *header])


CHAPTER = Chapter(benchmark.SECTION, show, place=23, targets=benchmark.targets(_DATASET))
