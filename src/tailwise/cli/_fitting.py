"""The flags and the first steps of the commands that fit a method on a training file."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from tailwise.base.method import Method
from tailwise.cli import _shared
from tailwise.data.dataset import Rows, Schema
from tailwise.data.describe import describe
from tailwise.data.read import read_training
from tailwise.data.weighting import WEIGHTINGS
from tailwise.errors import TailwiseError
from tailwise.text.encoder import fingerprint
from tailwise.utils.text_values import parse_value


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--train", required=True, metavar="FILE", help="The training rows.")
    parser.add_argument("--train-labels", metavar="FILE", help="A separate file of their labels.")
    parser.add_argument(
        "--label-text",
        metavar="FILE",
        help="The labels' names, which help with rare labels: a SKOS or OBO vocabulary, or a table "
        "of ids and names. Give the word `names` if the labels in the rows are words already.",
    )
    _shared.add_tail_size(parser)
    parser.add_argument(
        "--features",
        choices=WEIGHTINGS,
        help="How to weight the features (default: as in the method's paper if that says, and "
        "otherwise tfidf for raw text and unit, which scales rows to length 1, for numbers).",
    )
    _shared.add_threads(parser)
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="Random seed (default: 0)."
    )
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="A hyperparameter of the method, such as C=0.5. If you list values, as in C=0.1,1, "
        "the best on held-out training rows is used.",
    )
    parser.add_argument("--quiet", action="store_true", help="Print only warnings and errors.")
    _shared.add_reader_options(parser)


def settings(arguments: Namespace) -> dict[str, Any]:
    """Return the method's settings that the flags give."""
    flags = {
        "tail_fraction": arguments.tail_fraction,
        "tail_at_most": arguments.tail_at_most,
        "features": arguments.features,
        "n_jobs": arguments.threads,
        "random_state": arguments.seed,
        "verbose": not arguments.quiet,
    }
    given = {key: value for key, value in flags.items() if value is not None}
    return given | dict(map(_setting, arguments.set))


def files(arguments: Namespace) -> tuple[str, str | None, str | None]:
    return arguments.train, arguments.train_labels, arguments.label_text


def read(arguments: Namespace, method: Method) -> tuple[Rows, Schema]:
    """Read the training rows, and print how they were read."""
    if arguments.label_text and not method.with_best_params().wants_label_text():
        _shared.note(f"warning: {method.title} does not read label text, so it changes no score.")
    options = _shared.reader_options(arguments)
    train, schema = read_training(*files(arguments), **options)
    if not arguments.quiet:
        _shared.note(describe(train, schema))
    return train, schema


def check_encoder(method: Method) -> None:
    if encoder := method.encoder_name():
        os.environ["OMP_NUM_THREADS"] = str(method.threads)  # PyTorch reads it when imported.
        fingerprint(encoder)  # Fails now if it cannot be loaded, not after the other stages.


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise TailwiseError(f"--set takes KEY=VALUE, not {text!r}.")
    if key.strip().endswith("_prompt"):  # Commas and a final space belong to a prompt.
        return key.strip(), value
    values = [parse_value(each.strip()) for each in value.strip("[]").split(",")]
    return key.strip(), values if len(values) > 1 else values[0]
