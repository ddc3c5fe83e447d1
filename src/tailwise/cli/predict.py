"""`tailwise predict`: write each row's best labels."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from itertools import chain, repeat
from typing import Any, cast

from tailwise.base.columns import Batch
from tailwise.base.explanations import check_explains, explain
from tailwise.base.method import Method
from tailwise.base.suggestions import Request, suggest
from tailwise.cli import _predictions, _requests, _shared
from tailwise.cli._predictions import Answer
from tailwise.data.formats.options import Options, check_options
from tailwise.data.read import read_like
from tailwise.data.stream import Text, read_texts
from tailwise.errors import TailwiseError

_PIPE = "-"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", required=True, metavar="PATH", help="A saved model.")
    parser.add_argument(
        "--data",
        metavar="FILE",
        help="Rows, labelled or not (default, or -: standard input, a text a line or JSON Lines).",
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="A table with the labels' ids and names if it ends in .csv or .tsv, JSON if in .jsonl "
        "or .json, and else XC score text; add .gz, .bz2 or .xz to compress it (default, or -: "
        "JSON Lines on standard output).",
    )
    _requests.add_choice(parser)
    _requests.add_threshold(parser)
    parser.add_argument(
        "--explain",
        type=int,
        nargs="?",
        const=5,
        metavar="N",
        help="In JSON, give each label the words, neighbours or name that led to it, up to N "
        "of each kind (default: 5).",
    )
    _shared.add_threads(parser)
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> None:
    data, out = (_PIPE if path is None else path for path in (arguments.data, arguments.out))
    form = "jsonl" if out == _PIPE else _predictions.form_of(out)
    if out != _PIPE:
        inputs = [arguments.model, "/dev/stdin" if data == _PIPE else data, arguments.label_xml]
        _shared.check_output(out, inputs, "predictions")
    model = _requests.open_with_threads(arguments.model, arguments.threads)
    if arguments.explain is not None:
        check_explains(model, arguments.explain)
        if form not in ("jsonl", "json"):
            raise TailwiseError("--explain needs JSON Lines. End --out in .jsonl, or leave it out.")
    request = _requests.request_for(model, arguments)
    batches: Iterable[Iterable[Answer]]
    if data == _PIPE:
        texts = _piped(model, arguments)
        model.warm_up()
        batches = (_answer_texts(model, batch, request, arguments) for batch in texts)
    else:
        batches = [_answer_file(model, request, arguments)]
    if out == _PIPE:
        _print(batches)
    else:
        _predictions.write(out, chain.from_iterable(batches), model.columns_)


def _piped(model: Method, arguments: Namespace) -> Iterator[list[Text]]:
    if not model.schema_.text:
        raise TailwiseError(
            "This model was not trained on raw text, and standard input is for texts. "
            "Name a file of features in --data."
        )
    options = Options(**check_options(_shared.reader_options(arguments)), like=model.schema_)
    if sys.stdin.isatty():
        _shared.note("Type one text a line. Ctrl-D ends.")
    return read_texts(cast(BufferedIOBase, sys.stdin.buffer), "standard input", options)


def _answer_file(model: Method, request: Request, arguments: Namespace) -> Iterator[Answer]:
    widths = model.n_features_in_, model.columns_.n_labels
    options = _shared.reader_options(arguments)
    rows = read_like(arguments.data, model.schema_, *widths, skip="labels", **options)
    return map(Answer, rows.ids or repeat(None), _found(model, Batch.of(rows), request, arguments))


def _answer_texts(
    model: Method, texts: list[Text], request: Request, arguments: Namespace
) -> Iterator[Answer]:
    batch = model.columns_.batch_of([each.text for each in texts])
    return map(Answer, [each.id for each in texts], _found(model, batch, request, arguments))


def _found(model: Method, batch: Batch, request: Request, arguments: Namespace) -> Iterator[Any]:
    if not arguments.explain:
        return suggest(model, batch, request)
    model.keep_in_memory()  # Explaining takes many passes over the model.
    return explain(model, batch, request, arguments.explain)


def _print(batches: Iterable[Iterable[Answer]]) -> None:
    for batch in batches:
        sys.stdout.buffer.writelines(f"{_predictions.as_json(each)}\n".encode() for each in batch)
        sys.stdout.buffer.flush()
