"""How TAIL's time grows with ten times the rows, with and without its bound on the negatives."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.harness import Report, Table, dataset, race, title
from tailwise.data.dataset import Dataset, Rows
from tailwise.data.holdout import sample
from tailwise.data.split import LabelSplit, split_labels
from tailwise.data.synthetic import make_long_tail
from tailwise.methods.tail import TAIL
from tailwise.metrics.hits import hit_matrix
from tailwise.model_selection.validation import validation_split

REAL = ("bibtex", "delicious")
BOUNDS = (250, 500, 1000, 2000, None)
DEFAULT = TAIL().most_negatives
SPLITS = 4
METHOD = f"""
Both stages are fitted in one process, on one thread, with unit rows. A time is the median of five
interleaved runs. The smaller set is a random tenth of the larger. Any fit has a fixed cost, which
flatters the ratio; "net" takes the time of a fit on two rows from both.

With the same tail, both fits learn the larger set's tail labels, less those without a positive in
the tenth. "Own" cuts each set anew, as a user's fit would; the tail of a tenth then has far less
than a tenth of the positives. The synthetic sets have 2,000 features, and the same tail in both.

Precision is on a fifth of the training rows: the mean of {SPLITS} splits, each with its seed.
"""


def run() -> Report:
    real = {title(name): dataset(name) for name in REAL}
    times = [
        {"Data set": name, "Tail": "Same" if same else "Own", **line}
        for name, data in real.items()
        for same, bounds in ((True, BOUNDS), (False, (DEFAULT, None)))
        for line in _growth(data, _tenths(data.train, 1), bounds, same=same)
    ]
    synthetic = make_long_tail(200_000, 10, 2000, 200, labels_per_row=1.5)
    sizes = _tenths(synthetic.train, 2)
    frequent = make_long_tail(50_000, 10, 2000, 10, labels_per_row=1.5)
    lines = [
        *_growth(synthetic, sizes[:2], (DEFAULT, None), same=True, fraction=0.5),
        *_growth(synthetic, sizes[1:], (DEFAULT,), same=True, fraction=0.5),
        *_growth(frequent, _tenths(frequent.train, 1), (DEFAULT,), same=True, fraction=0.2),
    ]
    precision = [
        {"Data set": name, "Bound": bound or "None", **_precision(data, bound)}
        for name, data in real.items()
        for bound in BOUNDS
    ]
    tables = [
        Table("## Real data", times),
        Table("## Synthetic data", lines),
        Table("## Tail precision on validation rows (%)", precision),
    ]
    return Report("How TAIL's time grows", METHOD, tables)


def _tenths(rows: Rows, count: int) -> list[Rows]:
    """The rows after a tenth of them, after a tenth of that, and so on."""
    if not count:
        return [rows]
    return [*_tenths(rows.take(sample(len(rows), 0.1, seed=0)), count - 1), rows]


def _growth(
    data: Dataset,
    sizes: list[Rows],
    bounds: tuple[int | None, ...],
    *,
    same: bool,
    fraction: float | None = None,
) -> list[dict[str, object]]:
    small, large = sizes
    cut = split_labels(large.label_counts, fraction)
    cut = replace(cut, tail=cut.tail[small.label_counts[cut.tail] > 0])

    class SameLabels(TAIL):
        @property
        def label_split(self) -> LabelSplit:
            return cut

    def fit(rows: Rows, bound: int | None) -> float:
        """Returns the mean positives of a tail label."""
        model = (SameLabels if same else TAIL)(most_negatives=bound, tail_fraction=fraction)
        model.fit_rows(rows, data.schema)
        return float(model.counts[model.scorable()].mean())

    def least() -> None:
        TAIL().fit_rows(large.take(np.flatnonzero(np.diff(large.Y.indptr))[:2]), data.schema)

    lines = []
    for bound in bounds:
        fits = {str(len(rows)): partial(fit, rows, bound) for rows in sizes}
        fixed, few, many = race({"fixed": least, **fits}, 5).values()
        lines.append(
            {
                "Bound": bound or "None",
                "Tail labels": len(cut.tail) if same else "",
                "Rows": f"{len(small):,} → {len(large):,}",
                "Positives of a tail label": f"{few.result:.1f} → {many.result:.1f}",
                "CPU s before": few.seconds,
                "CPU s after": many.seconds,
                "Times as long": many.seconds / few.seconds,
                "Net": (many.seconds - fixed.seconds) / (few.seconds - fixed.seconds),
            }
        )
    return lines


def _precision(data: Dataset, bound: int | None) -> dict[str, str]:
    found = []
    for seed in range(SPLITS):
        train, validation = validation_split(data.train, seed=seed)
        model = TAIL(most_negatives=bound, random_state=seed)
        model.fit_rows(train, data.schema)
        ranking = model.rank_rows(validation, {"tail": "tail"}, 5)["tail"]
        hits = hit_matrix(validation.Y, ranking.labels)
        found.append({f"P@{k}": 100 * hits[:, :k].mean() for k in (1, 3, 5)})
    return {key: f"{np.mean([each[key] for each in found]):.2f}" for key in found[0]}
