"""`tailwise predict`: write each row's best labels."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tailwise.cli import _shared
from tailwise.data.read import read_like
from tailwise.data.scores import write_named_scores, write_scores
from tailwise.errors import TailwiseError
from tailwise.methods._base import open_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", required=True, metavar="PATH", help="A saved model.")
    parser.add_argument("--data", required=True, metavar="FILE", help="Rows, labelled or not.")
    parser.add_argument(
        "--out",
        required=True,
        metavar="FILE",
        help="XC score text to write; or, if it ends in .csv, a table with the labels' names.",
    )
    parser.add_argument("--k", type=int, default=5, help="Labels per row (default: 5).")
    parser.add_argument(
        "--labels",
        choices=("tail", "all"),
        help="The labels to rank (default: all that the method scores).",
    )
    _shared.add_threads(parser)
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> None:
    if arguments.k < 1:
        raise TailwiseError(f"--k must be at least 1, not {arguments.k}.")
    model = open_model(arguments.model).set_params(n_jobs=arguments.threads)
    model._check_settings()
    model._label_ids(arguments.labels)  # Refuses labels that the method cannot rank.
    _shared.check_output(arguments.out, [arguments.model, arguments.data])
    n_labels, options = len(model.label_counts_), _shared.reader_options(arguments)
    rows = read_like(arguments.data, model.schema_, model.n_features_in_, n_labels, **options)
    ranking = model.top_k(rows.X, arguments.k, arguments.labels)
    write = write_named_scores if arguments.out.lower().endswith(".csv") else write_scores
    write(arguments.out, ranking, n_labels, model.schema_)
