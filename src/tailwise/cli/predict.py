"""`tailwise predict`: write each row's best labels."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from itertools import chain, repeat, starmap
from typing import Any, cast

from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.explanations import check_explains, explain
from tailwise.base.suggestions import suggest
from tailwise.cli import _flags, _models, _predictions, _shared
from tailwise.cli._predictions import Answer
from tailwise.data.formats.options import Options, check_options
from tailwise.data.read import read_like
from tailwise.data.stream import read_texts
from tailwise.errors import TailwiseError

_PIPE = "-"
#: The rows' ids and the rows, for each batch.
_Batches = Iterable[tuple[Iterable[Any], Batch]]


def add_arguments(parser: ArgumentParser) -> None:
    _flags.add_model(parser)
    parser.add_argument(
        "--data",
        metavar="FILE",
        help="The rows, which need no labels. Without it, or with -, texts are read from standard "
        "input, one on each line or as JSON Lines.",
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="The file to write: a table (.csv, .tsv), JSON (.jsonl, .json), or otherwise lines of "
        "label:score. Add .gz, .bz2 or .xz to compress it. Without it, or with -, JSON Lines go to "
        "standard output.",
    )
    _flags.add_k(parser)
    _flags.add_label_set(parser)
    _flags.add_rule_and_threshold(parser)
    parser.add_argument(
        "--explain",
        type=int,
        nargs="?",
        const=5,
        metavar="N",
        help="Add to the JSON the words, training rows or label names that led to each label, up "
        "to N of each kind (default: 5).",
    )
    _shared.add_threads(parser)
    _shared.add_reader_options(parser)
    parser.epilog = (
        "Standard input must be UTF-8, or have a byte-order mark, unless you set --encoding. JSON "
        "Lines have the training file's columns as keys, or text and id; --text-column and "
        "--id-column name others. A bad line ends the command after the earlier ones are answered."
    )


def execute(arguments: Namespace) -> None:
    data, out = (_PIPE if path is None else path for path in (arguments.data, arguments.out))
    form = "jsonl" if out == _PIPE else _predictions.form_of(out)
    if out != _PIPE:
        inputs = [arguments.model, "/dev/stdin" if data == _PIPE else data, arguments.label_xml]
        _shared.check_output(out, inputs, "predictions")
    model = _models.open_with_threads(arguments.model, arguments.threads)
    if arguments.explain is not None:
        check_explains(model, arguments.explain)
        if form not in ("jsonl", "json"):
            raise TailwiseError("--explain needs JSON Lines. End --out in .jsonl, or leave it out.")
    request = _models.request_for(model, arguments)

    def answer(ids: Iterable[Any], batch: Batch) -> Iterator[Answer]:
        if not arguments.explain:
            return map(Answer, ids, suggest(model, batch, request))
        model.keep_in_memory()  # Explaining takes many passes over the model.
        return map(Answer, ids, explain(model, batch, request, arguments.explain))

    options = _shared.reader_options(arguments)
    rows = _read_pipe(model, options) if data == _PIPE else _read_file(data, model, options)
    batches = starmap(answer, rows)
    if out != _PIPE:
        _predictions.write(out, chain.from_iterable(batches), model.columns_)
        return
    for batch in batches:
        sys.stdout.buffer.writelines(f"{_predictions.as_json(each)}\n".encode() for each in batch)
        sys.stdout.buffer.flush()


def _read_pipe(model: Estimator, options: dict[str, Any]) -> _Batches:
    """Return the texts of standard input, in batches of those that have arrived."""
    if not model.schema_.text:
        raise TailwiseError(
            "This model was not trained on raw text, and standard input is for texts. "
            "Name a file of features in --data."
        )
    checked = Options(**check_options(options), like=model.schema_)
    if sys.stdin.isatty():
        _shared.note("Type one text on each line. Press Ctrl-D to finish.")
    batches = read_texts(cast(BufferedIOBase, sys.stdin.buffer), "standard input", checked)
    to_rows = model.warm_up().columns_.batch_of
    return (([x.id for x in texts], to_rows([x.text for x in texts])) for texts in batches)


def _read_file(path: str, model: Estimator, options: dict[str, Any]) -> _Batches:
    widths = model.n_features_in_, model.columns_.n_labels
    rows = read_like(path, model.schema_, *widths, skip="labels", **options)
    return [(rows.ids or repeat(None), Batch.of(rows))]
