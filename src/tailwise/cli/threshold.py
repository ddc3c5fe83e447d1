"""`tailwise threshold`: precision against recall, and the threshold to use."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np

from tailwise.base.assessment import curve_on
from tailwise.base.calibration.model import required_calibration
from tailwise.base.columns import Batch
from tailwise.base.suggestions import Request, check_request, has_probabilities
from tailwise.cli import _flags, _models, _shared
from tailwise.metrics.thresholds import PrecisionRecallCurve

_PROBABILITIES = 0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9


def add_arguments(parser: ArgumentParser) -> None:
    _flags.add_model(parser)
    parser.add_argument(
        "--precision",
        type=float,
        metavar="P",
        help="Choose the lowest threshold at which a share P of the suggestions is right "
        "(default: the threshold with the best F1).",
    )
    _flags.add_k(parser)
    _flags.add_label_set(parser)
    _flags.add_test_rows(parser)
    parser.add_argument("--json", action="store_true", help="Print JSON.")
    _shared.add_threads(parser)
    _shared.add_reader_options(parser)
    parser.epilog = "Without --test, it uses the training rows that `fit --calibrate` held out."


def execute(arguments: Namespace) -> None:
    model = _models.open_with_threads(arguments.model, arguments.threads)
    request = Request(arguments.k, arguments.labels)
    check_request(model, request)
    if arguments.test:
        (data,) = _models.read_test_rows([(arguments.model, model)], arguments)
        curve = curve_on(model, Batch.of(data.test), data.test.Y, request)
        rows = f"{curve.n_rows:,} rows of {arguments.test}"
    else:
        curve = required_calibration(model).curve(model, request.k, request.labels)
        rows = f"{curve.n_rows:,} validation rows"
    place = curve.choose(arguments.precision)
    chosen = _line(curve, _rounded_down(curve, place))
    steps = _PROBABILITIES if has_probabilities(model) else _deciles(curve)
    values = sorted({chosen["threshold"], *(x for x in steps if x <= curve.thresholds[0])})
    lines = [_line(curve, value) for value in values]
    if arguments.json:
        _shared.print_json({"rows": curve.n_rows, "chosen": chosen, "table": lines})
        return
    _shared.show(f"Metrics in percent, for up to {request.k} labels each on {rows}.\n")
    titles = "Threshold", "Precision", "Recall", f"F1@{request.k}", "Labels per row", ""
    cells = [
        [f"{threshold:.9g}", *figures, "chosen" if threshold == chosen["threshold"] else ""]
        for threshold, *figures in map(dict.values, lines)
    ]
    _shared.print_table(titles, cells)
    aim = f"a precision of {arguments.precision:g}" if arguments.precision else "the best F1"
    print(f"\nFor {aim}, use --threshold {chosen['threshold']:.9g}")


def _line(curve: PrecisionRecallCurve, threshold: float) -> dict[str, Any]:
    place = curve.place_of(threshold)
    return {
        "threshold": threshold,
        "precision": 100 * curve.precision[place],
        "recall": 100 * curve.recall[place],
        "f1": None if curve.f1 is None else 100 * curve.f1[place],
        "labels_per_row": curve.kept[place] / curve.n_rows,
    }


def _rounded_down(curve: PrecisionRecallCurve, place: int) -> float:
    """Round down to the fewest digits, at least three, that change no suggestion."""
    exact = float(curve.thresholds[place])
    below = curve.thresholds[place + 1 :].max(initial=-np.inf)
    rounded = (Context(x, ROUND_FLOOR).create_decimal_from_float(exact) for x in range(3, 10))
    return next(float(each) for each in rounded if float(each) > below)


def _deciles(curve: PrecisionRecallCurve) -> list[float]:
    """Return round scores that keep about a tenth of the suggestions, two tenths, and so on."""
    places = curve.kept.searchsorted(np.linspace(0.1, 1, 10) * curve.kept[-1])
    return [float(f"{score:.2g}") for score in curve.thresholds[places]]
