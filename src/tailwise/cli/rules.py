"""`tailwise rules`: what each prediction rule trades, on a model's own kind of rows."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tailwise.base.calibration.plot import plot_format
from tailwise.base.suggestions import Request, check_request
from tailwise.cli import _requests, _shared, _test_rows
from tailwise.report import rule_trade
from tailwise.utils.outputs import PLOT_METADATA


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", required=True, metavar="PATH", help="A saved model.")
    _test_rows.add_arguments(parser, required=True)
    parser.add_argument("--k", type=int, default=5, help="Labels per row (default: 5).")
    parser.add_argument("--threshold", type=float, metavar="S", help="Leave out scores under S.")
    parser.add_argument("--plot", metavar="FILE", help="Draw it too, as .png, .pdf or .svg.")
    parser.add_argument("--json", action="store_true", help="Print JSON.")
    _shared.add_threads(parser)
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> None:
    if arguments.plot:
        plot_format(arguments.plot)
        _shared.check_output(arguments.plot, [arguments.model, arguments.test], "plot")
    model = _requests.open_with_threads(arguments.model, arguments.threads)
    request = Request(arguments.k, "tail" if model.tail_only else "all", arguments.threshold)
    check_request(model, request)
    (data,) = _test_rows.read_for([(arguments.model, model)], arguments)
    trade = rule_trade.measure(model, data, request)
    rows = f"{len(data.test):,} rows of {Path(arguments.test).name}"
    if arguments.plot:
        figure = rule_trade.figure(
            trade, request.k, f"What each rule trades: {model.title} on {rows}"
        )
        figure.save({Path(arguments.plot): PLOT_METADATA})
    if arguments.json:
        print(json.dumps(trade, indent=1))
        return
    _shared.show(f"Percent, for up to {request.k} labels each on {rows}.\n")
    titles = "Rule", "Labels a row", "Precision", *list(trade[rule_trade.NO_RULE])[2:]
    _shared.print_table(titles, [[rule, *values.values()] for rule, values in trade.items()])
