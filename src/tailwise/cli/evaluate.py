"""`tailwise evaluate`: every metric of a file of scores."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from tailwise._jpv import USUAL_A, USUAL_B
from tailwise.cli import _shared
from tailwise.data.filtering import with_filter, without_pairs
from tailwise.data.label_text import with_label_text
from tailwise.data.read import read_truth
from tailwise.data.scores import read_predictions
from tailwise.data.split import split_labels
from tailwise.errors import TailwiseError
from tailwise.metrics import Estimate, evaluate_in_detail
from tailwise.propensity import JPV
from tailwise.propensity.vector import read_propensities
from tailwise.ranking.lists import rank_lists

#: The other reader options describe the training and test files.
_PREDICTION_OPTIONS = "prediction_form", "prediction_column", "id_column"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--train", required=True, metavar="FILE", help="Its labels give the tail and propensities."
    )
    parser.add_argument("--test", required=True, metavar="FILE", help="Its labels are the truth.")
    parser.add_argument("--predictions", required=True, metavar="FILE", help="The scores.")
    for part in ("train", "test"):
        parser.add_argument(f"--{part}-labels", metavar="FILE", help="Labels that are apart.")
    parser.add_argument("--label-text", metavar="FILE", help="The model's vocabulary.")
    parser.add_argument("--filter-pairs", metavar="FILE", help="Rows and labels to leave out.")
    parser.add_argument(
        "--labels",
        choices=("tail", "all", "seen"),
        default="all",
        help="Rank and judge within these labels; `seen` have a training positive (default: all).",
    )
    _shared.add_tail_size(parser)
    parser.add_argument("--k", type=int, nargs="+", default=[1, 3, 5], help="Default: 1 3 5.")
    parser.add_argument("--beta", type=float, default=1.0, help="The β of macro-Fβ (default: 1).")
    parser.add_argument(
        "--drop-empty-rows", action="store_true", help="Leave out rows without a true label."
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--jpv",
        type=float,
        nargs=2,
        default=[USUAL_A, USUAL_B],
        metavar=("A", "B"),
        help=f"The constants of the JPV propensity model (default: {USUAL_A} {USUAL_B}).",
    )
    source.add_argument("--propensities", metavar="FILE", help="Your own, one for each label.")
    parser.add_argument("--json", action="store_true", help="Print flat JSON, in percent.")
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> None:
    apart = {"train_labels": arguments.train_labels, "test_labels": arguments.test_labels}
    options = _shared.reader_options(arguments)
    data = read_truth(arguments.train, arguments.test, **apart, **options)
    data = with_filter(with_label_text(data, arguments.label_text), arguments.filter_pairs)
    counts = data.train.label_counts
    own = {name: options.get(name) for name in _PREDICTION_OPTIONS}
    scores = read_predictions(arguments.predictions, data, **own)
    if unknown := np.count_nonzero(scores.indices >= len(counts)):
        _shared.note(
            f"{arguments.predictions}: {unknown:,} of its {scores.nnz:,} suggestions are of labels "
            "that the data lacks. Among all labels, they count as wrong."
        )
    about: dict[str, Any] = {}
    labels = np.flatnonzero(counts) if arguments.labels == "seen" else np.arange(len(counts))
    if arguments.labels == "tail":
        split = split_labels(counts, arguments.tail_fraction, arguments.tail_at_most)
        labels, about["tail_fraction"] = split.tail, split.fraction

    propensities = None
    if arguments.propensities:
        propensities = read_propensities(arguments.propensities, len(counts), data.schema)
    else:
        try:
            propensities = JPV(*arguments.jpv).fit(data.train.Y).propensities_
            about["jpv_a"], about["jpv_b"] = arguments.jpv
        except TailwiseError as error:
            if len(data.train) >= 3:
                raise
            _shared.note(f"{arguments.train}: {error} So PSP@k and PSnDCG@k are undefined.")

    spare = 0 if data.filtered is None else int(np.diff(data.filtered.indptr).max())
    unknown_from = len(counts) if arguments.labels == "all" else None
    ranking = rank_lists(scores, max(arguments.k) + spare, labels, unknown_from)
    found = evaluate_in_detail(
        data.test.Y,
        without_pairs(ranking, data.filtered),
        propensities,
        arguments.k,
        label_counts=counts,
        beta=arguments.beta,
        drop_empty_rows=arguments.drop_empty_rows,
    )
    about = {"rows": found.rows, "empty_rows": found.empty_rows, "labels": len(labels)} | about
    if arguments.json:
        percents = {name: estimate.percent for name, estimate in found.metrics.items()}
        if propensities is None:
            names = [f"{name}@{k}" for name in ("PSP", "PSnDCG") for k in arguments.k]
            percents |= dict.fromkeys([*names, *(f"{name}-unnormalised" for name in names)])
        _shared.print_values(percents | about, as_json=True)
        return
    print(f"Percent, with 95% intervals, within the label set {arguments.labels!r}.")
    lines = {name: _line(estimate) for name, estimate in found.metrics.items()}
    _shared.print_values(about | lines, as_json=False)


def _line(estimate: Estimate) -> str:
    value = "undefined" if estimate.percent is None else f"{estimate.percent:6.2f}"
    interval = "" if estimate.low is None else f"[{estimate.low:.2f}, {estimate.high:.2f}]"
    return "  ".join(filter(None, [value, interval, estimate.note]))
