"""`tailwise predict`: write each row's best labels."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from itertools import chain, repeat
from typing import Any, cast

from tailwise.base.calibration.model import required_calibration
from tailwise.base.columns import Batch
from tailwise.base.explanations import check_explains, explain
from tailwise.base.label_sets import label_ids
from tailwise.base.loading import open_model
from tailwise.base.method import Method
from tailwise.base.suggestions import check_request, suggest
from tailwise.cli import _predictions, _shared
from tailwise.cli._predictions import Answer
from tailwise.data.formats.options import Options, check_options
from tailwise.data.read import read_like
from tailwise.data.stream import Text, read_texts
from tailwise.errors import TailwiseError

_PIPE = "-"
#: `k`, `labels` and `threshold`.
_Request = tuple[int, str | None, float | None]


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
    parser.add_argument("--k", type=int, default=5, help="Labels per row (default: 5).")
    parser.add_argument(
        "--labels",
        choices=("tail", "head", "all", "unseen"),
        help="The labels to rank (default: all that the method scores).",
    )
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument("--threshold", type=float, metavar="S", help="Leave out scores under S.")
    cut.add_argument(
        "--precision",
        type=float,
        metavar="P",
        help="Use the threshold at which a share P of the labels is right. It needs a model that "
        "was fitted with --calibrate.",
    )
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
    if arguments.k < 1:
        raise TailwiseError(f"--k must be at least 1, not {arguments.k}.")
    data, out = (_PIPE if path is None else path for path in (arguments.data, arguments.out))
    form = "jsonl" if out == _PIPE else _predictions.form_of(out)
    if out != _PIPE:
        inputs = [arguments.model, "/dev/stdin" if data == _PIPE else data, arguments.label_xml]
        _shared.check_output(out, inputs, "predictions")
    model = open_model(arguments.model).set_params(n_jobs=arguments.threads)
    model.check_settings()
    check_request(model, arguments.k, arguments.threshold)
    label_ids(model, arguments.labels)  # Refuses labels that the method cannot rank.
    if arguments.explain is not None:
        check_explains(model, arguments.explain)
        if form not in ("jsonl", "json"):
            raise TailwiseError("--explain needs JSON Lines. End --out in .jsonl, or leave it out.")
    request = arguments.k, arguments.labels, _threshold(model, arguments)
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


def _threshold(model: Method, arguments: Namespace) -> float | None:
    if arguments.precision is None:
        return cast(float | None, arguments.threshold)
    request = arguments.precision, arguments.k, arguments.labels
    threshold, precision, recall = required_calibration(model).threshold(model, *request)
    _shared.note(
        f"Threshold {threshold:.4g}: on the validation rows, precision {precision:.3f} and "
        f"recall {recall:.3f}."
    )
    return threshold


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


def _answer_file(model: Method, request: _Request, arguments: Namespace) -> Iterator[Answer]:
    widths = model.n_features_in_, model.columns_.n_labels
    options = _shared.reader_options(arguments)
    rows = read_like(arguments.data, model.schema_, *widths, skip="labels", **options)
    return map(Answer, rows.ids or repeat(None), _found(model, Batch.of(rows), request, arguments))


def _answer_texts(
    model: Method, texts: list[Text], request: _Request, arguments: Namespace
) -> Iterator[Answer]:
    batch = model.columns_.batch_of([each.text for each in texts])
    return map(Answer, [each.id for each in texts], _found(model, batch, request, arguments))


def _found(model: Method, batch: Batch, request: _Request, arguments: Namespace) -> Iterator[Any]:
    if not arguments.explain:
        return suggest(model, batch, *request)
    model.keep_in_memory()  # Explaining takes many passes over the model.
    return explain(model, batch, *request, arguments.explain)


def _print(batches: Iterable[Iterable[Answer]]) -> None:
    for batch in batches:
        sys.stdout.buffer.writelines(f"{_predictions.as_json(each)}\n".encode() for each in batch)
        sys.stdout.buffer.flush()
