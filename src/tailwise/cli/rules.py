"""`tailwise rules`: what each prediction rule gains and costs on labelled rows."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tailwise.base.calibration.plot import plot_format
from tailwise.base.suggestions import Request, check_request
from tailwise.cli import _flags, _models, _shared
from tailwise.report import rule_trade
from tailwise.utils.outputs import PLOT_METADATA


def add_arguments(parser: ArgumentParser) -> None:
    _flags.add_model(parser)
    _flags.add_test_rows(parser, required=True)
    _flags.add_k(parser)
    parser.add_argument("--threshold", type=float, metavar="S", help="Leave out scores under S.")
    parser.add_argument("--plot", metavar="FILE", help="Also plot it (.png, .pdf or .svg).")
    parser.add_argument("--json", action="store_true", help="Print JSON.")
    _shared.add_threads(parser)
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> None:
    if arguments.plot:
        plot_format(arguments.plot)
        _shared.check_output(arguments.plot, [arguments.model, arguments.test], "plot")
    model = _models.open_with_threads(arguments.model, arguments.threads)
    request = Request(arguments.k, "tail" if model.tail_only else "all", arguments.threshold)
    check_request(model, request)
    (data,) = _models.read_test_rows([(arguments.model, model)], arguments)
    trade = rule_trade.measure(model, data, request)
    rows = f"{len(data.test):,} rows of {Path(arguments.test).name}"
    if arguments.plot:
        title = f"The effect of each prediction rule: {model.title} on {rows}"
        rule_trade.figure(trade, request.k, title).save({Path(arguments.plot): PLOT_METADATA})
    if arguments.json:
        _shared.print_json(trade)
        return
    _shared.show(f"Metrics in percent, for up to {request.k} labels each on {rows}.\n")
    titles = "Rule", "Labels per row", "Precision", *list(trade[rule_trade.NO_RULE])[2:]
    _shared.print_table(titles, [[rule, *values.values()] for rule, values in trade.items()])
