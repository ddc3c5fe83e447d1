"""`tailwise inspect`: what a data file holds."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tailwise.cli import _shared
from tailwise.data.read import read_dataset
from tailwise.data.statistics import audit, inspect_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="A file of training rows.")
    parser.add_argument("--train-labels", metavar="FILE", help="A separate file of their labels.")
    parser.add_argument("--test", metavar="FILE", help="A test file, to check for overlap with it.")
    parser.add_argument("--test-labels", metavar="FILE", help="A separate file of test labels.")
    _shared.add_tail_size(parser)
    parser.add_argument("--json", action="store_true", help="Print JSON.")
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> None:
    options = _shared.reader_options(arguments)
    tail = {"tail_fraction": arguments.tail_fraction, "tail_at_most": arguments.tail_at_most}
    found = inspect_file(arguments.file, arguments.train_labels, **tail, **options)
    if arguments.test:
        labels = {"train_labels": arguments.train_labels, "test_labels": arguments.test_labels}
        found |= audit(read_dataset(arguments.file, arguments.test, **labels, **options), **tail)
    reading = found.pop("reading")
    if arguments.json:
        _shared.print_json(found)
    else:
        _shared.show(f"{reading}\n")
        _shared.print_values(found)
