"""How many of the test rows' rare labels each method finds when it ranks all labels together."""

from __future__ import annotations

from typing import NamedTuple

from tailwise.report.chapters.metrics import by_frequency
from tailwise.report.entrants import Entrant, Role
from tailwise.report.results import Results, Scope, is_true, read_table

_COLUMNS = ["dataset", "labels", "tail", "method", "variant", "role", "test_rows", "hits"]


class RareHits(NamedTuple):
    #: The share of the true rare labels that are among a row's first k, for the largest k.
    percent: dict[Entrant, float]
    #: What those are shares of, in words, and as a number if that is known.
    whole: str
    total: int | None = None

    def amount(self, percent: float) -> str:
        """Such as `238 (14.9%)`."""
        share = f"{percent:.1f}%"
        return f"{self.total * percent / 100:,.0f} ({share})" if self.total else share


def rare_hits(results: Results) -> dict[str, RareHits]:
    """By data set, from labels.csv. A published reference lacks that file, so there the labels of
    the rarest frequency bucket stand for the tail."""
    found = {dataset: _in_rarest_bucket(results, dataset) for dataset in results.ran}
    if not (path := results.path / "labels.csv").exists():
        return found
    lines = read_table(path, usecols=_COLUMNS)
    lines = lines[(lines["labels"] == "all") & lines["tail"].map(is_true)]
    sums = lines.groupby(["dataset", "method", "variant", "role"])[["test_rows", "hits"]].sum()
    for dataset, own in sums.reset_index().groupby("dataset"):
        if total := int(own["test_rows"].max()):
            percent = {
                Entrant(x["method"], x["variant"], Role(x["role"])): 100 * x["hits"] / total
                for x in own.to_dict("records")
            }
            whole = f"the {total:,} true rare labels of the test rows"
            found[str(dataset)] = RareHits(percent, whole, total)
    return found


def _in_rarest_bucket(results: Results, dataset: str) -> RareHits:
    scope, prefix = Scope(dataset, "all"), f"recall@{results.ks[-1]}-micro"
    for metric in by_frequency(results, prefix):
        means = {x: results.mean(scope, x, metric) for x in results.entrants(scope)}
        percent = {entrant: mean for entrant, mean in means.items() if mean is not None}
        rows = metric.removeprefix(f"{prefix}[count ").rstrip("]").replace("-", " to ")
        if percent and rows != "0":
            plural = "s" * (rows != "1")
            return RareHits(percent, f"the true labels that have {rows} training row{plural}")
    return RareHits({}, "the true rare labels of the test rows")
