"""What each prediction rule gains on rare labels, and what it costs in precision."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tailwise.base.columns import Batch
from tailwise.base.method import Method
from tailwise.base.rules import CANDIDATES, RULES
from tailwise.base.suggestions import Request, apply_rule, check_request, suggested_ranking
from tailwise.data.dataset import Dataset
from tailwise.metrics import Estimate
from tailwise.report.comparison.models import Scorecard
from tailwise.report.figure import (
    COLOURS,
    GREY,
    MARKERS,
    PAGE_WIDTH,
    Figure,
    legend_below,
    panels,
)
from tailwise.report.text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

NO_RULE = "none"
#: By rule and then by metric: a percentage, or None where it is undefined.
Trade = dict[str, dict[str, float | None]]
#: The metrics that are plotted against P@k, and what each says.
_AIMS = {
    "PSP": "Hits, weighted by rarity",
    "macro-F1": "Mean F1 of the labels",
    "coverage": "Labels found at least once",
    "tail-recall": "True tail labels found",
}


def measure(model: Method, data: Dataset, request: Request) -> Trade:
    """`precision` is the share of the suggestions that are right. It differs from P@k where a row
    gets fewer than k."""
    card, k, batch = Scorecard(model, data, request), request.k, Batch.of(data.test)
    found: Trade = {}
    names = [f"{name}@{k}" for name in ("P", "F1", *_AIMS)]
    check_request(model, request._replace(rule=RULES[0]))  # The rules need probabilities.
    candidates = suggested_ranking(model, batch, request._replace(k=max(k, CANDIDATES)))
    rankings = {NO_RULE: suggested_ranking(model, batch, request)}
    rankings |= {rule: apply_rule(model, rule, candidates, k) for rule in RULES}
    for rule, ranking in rankings.items():
        metrics = card.judge.row_metrics(ranking) | card.judge.label_metrics(ranking)
        metrics[card.tail_recall] = card.judge.recall_of(ranking, model.tail_labels_)
        hits, n_suggested = card.judge.hits(ranking).gains, int(ranking.scored.sum())
        found[rule] = {
            "labels_per_row": n_suggested / len(hits),
            "precision": 100 * np.count_nonzero(hits) / n_suggested if n_suggested else None,
            **{name: metrics.get(name, Estimate(None)).percent for name in names},
        }
    return found


def figure(trade: Trade, k: int, title: str) -> Figure:
    return Figure("rules", title, "", partial(_draw, trade, k, title), (PAGE_WIDTH, 2.9))


def _draw(trade: Trade, k: int, title: str, canvas: Canvas) -> None:
    plots = panels(canvas, [f"{name}@{k}" for name in _AIMS], len(_AIMS), sharex=True)
    for axes, (name, meaning) in zip(plots, _AIMS.items(), strict=True):
        points = {
            rule: np.array([values[f"P@{k}"], values[f"{name}@{k}"]], float)
            for rule, values in trade.items()
        }
        for rule, colour, marker in zip(points, (GREY, *COLOURS), MARKERS, strict=False):
            axes.plot(*zip(points[NO_RULE], points[rule], strict=True), color=colour, lw=0.6)
            label = "no rule" if rule == NO_RULE else f"--rule {rule}"
            axes.plot(
                *points[rule],
                marker,
                color=colour,
                markersize=9 if rule == NO_RULE else 5,
                label=label,
            )
        axes.set(xlabel=f"P@{k} (%)", ylabel=f"{meaning} (%)")
        axes.margins(0.12)
    canvas.suptitle(as_plot_text(title), fontweight="bold", fontsize=9)
    legend_below(canvas)
