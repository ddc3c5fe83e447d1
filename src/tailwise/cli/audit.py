"""`tailwise audit`: list the labels that rows probably lack, and those that are probably wrong."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tailwise.base.label_errors import listing
from tailwise.base.label_errors.listing import Limits, Line
from tailwise.base.loading import open_model
from tailwise.base.method import Method
from tailwise.base.registry import make_method, method_names
from tailwise.cli import _fitting, _flags, _shared
from tailwise.cli._predictions import table_text, write_text
from tailwise.data.formats.companions import suffix
from tailwise.data.formats.formulas import guarded
from tailwise.errors import TailwiseError, file_error

#: The delimiter for each suffix of the output. A device such as /dev/stdout has none.
_DELIMITERS = {".csv": ",", ".tsv": "\t", "": ","}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="FILE", help="The .csv or .tsv to write.")
    parser.add_argument(
        "--top",
        type=int,
        default=Limits.top,
        metavar="N",
        help="List at most N missing labels and N wrong ones (default: %(default)s).",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        default=Limits.threshold,
        metavar="P",
        help="Leave out lines whose probability of an error is under P (default: %(default)s).",
    )
    _flags.add_label_set(parser, ("tail", "head", "all"))
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--method",
        default=listing.DEFAULT_METHOD,
        help=f"The method that scores the rows: {', '.join(method_names())} (default: pooled).",
    )
    source.add_argument(
        "--model", metavar="PATH", help="Use the method and settings of a saved model instead."
    )
    _fitting.add_arguments(parser)
    parser.set_defaults(seed=None)  # A saved model's seed holds unless one is given.


def execute(arguments: Namespace) -> None:
    limits, out = Limits(arguments.top, arguments.threshold, arguments.labels), arguments.out
    inputs = *_fitting.files(arguments), arguments.model, arguments.label_xml
    _shared.check_output(out, inputs, "audit")
    if not (delimiter := _DELIMITERS.get(suffix(Path(out)))):
        raise file_error(out, "an audit is a table. End its name in .csv or .tsv.")
    method = _method(arguments)
    train, schema = _fitting.read(arguments, method)
    _fitting.check_encoder(method)
    try:
        lines, checked = listing.audit(method, train, schema, limits)
    except TailwiseError as error:
        raise file_error(arguments.train, str(error)) from None
    write_text(out, [table_text(Line._fields, map(_cells, lines), delimiter)])
    if not arguments.quiet:
        given = f"the {train.Y.nnz:,} labels on {len(train):,} rows"
        _shared.note(f"{method.title} checked {checked:,} of {given}.")
        for problem in listing.PROBLEMS:
            found = [line.probability for line in lines if line.problem == problem]
            expected = f"of which an estimated {sum(found):,.0f} are real errors"
            _shared.note(f"Suspected {problem} labels: {len(found):,}, {expected}.")
        _shared.note(f"Wrote {out}.")


def _method(arguments: Namespace) -> Method:
    given = _fitting.settings(arguments)
    if arguments.model is None:
        return listing.named_method(arguments.method, given)
    model = open_model(arguments.model)
    if model.reads_text and not arguments.label_text:
        _shared.note("warning: the model was fitted with label text. Give it with --label-text.")
    saved = listing.unfitted_copy(model).get_params()
    if given.keys() & (tail := {"tail_fraction", "tail_at_most"}):
        saved |= dict.fromkeys(tail)
    return make_method(model.name, saved | given)


def _cells(line: Line) -> dict[str, str]:
    cells = {title: guarded(str(value)) for title, value in line._asdict().items()}
    return cells | {"probability": f"{line.probability:.4f}"}
