"""`tailwise fit`: fit a method and save the model."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from tailwise.base.calibration.fitting import require_rows
from tailwise.base.calibration.model import ALL, Calibration, calibration_of
from tailwise.base.calibration.plot import plot_format, plot_reliability
from tailwise.base.fitting import all_stages, fit_shard
from tailwise.base.model_file import extras_of
from tailwise.base.registry import make_method, method_names
from tailwise.base.shards import merge_shards
from tailwise.base.training import begin
from tailwise.cli import _shared
from tailwise.data.describe import describe
from tailwise.data.read import read_training
from tailwise.data.weighting import WEIGHTINGS
from tailwise.errors import TailwiseError, file_error
from tailwise.text.encoder import fingerprint, remembering
from tailwise.utils.files import scratch_beside
from tailwise.utils.text_values import parse_value


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("method", metavar="METHOD", help=f"One of {', '.join(method_names())}.")
    parser.add_argument("--train", required=True, metavar="FILE", help="The training rows.")
    parser.add_argument("--train-labels", metavar="FILE", help="Their labels, if they are apart.")
    parser.add_argument(
        "--label-text",
        metavar="FILE",
        help="A vocabulary (SKOS, OBO, or a table of ids and names); or `names`, to take the "
        "labels' own names as their text.",
    )
    parser.add_argument("--model", required=True, metavar="PATH", help="The file to write.")
    _shared.add_tail_size(parser)
    parser.add_argument(
        "--features",
        choices=WEIGHTINGS,
        help="The feature weighting (default: the method's own recipe if it has one, else tfidf "
        "for raw text and unit for the rest).",
    )
    _shared.add_threads(parser)
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="The seed (default: 0).")
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="A setting of the method. Of several values, as in C=0.1,1, validation chooses one.",
    )
    parser.add_argument(
        "--calibrate",
        action="store_true",
        help="Turn the model's scores into probabilities, by up to five more fits on parts of the "
        "training rows.",
    )
    parser.add_argument(
        "--reliability",
        metavar="FILE",
        help="With --calibrate, plot how well the probabilities hold, as .png, .pdf or .svg.",
    )
    parser.add_argument("--quiet", action="store_true", help="Show no progress.")
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> None:
    flags = {
        "tail_fraction": arguments.tail_fraction,
        "tail_at_most": arguments.tail_at_most,
        "features": arguments.features,
        "n_jobs": arguments.threads,
        "random_state": arguments.seed,
        "verbose": not arguments.quiet,
    }
    settings = {key: value for key, value in flags.items() if value is not None}
    settings |= dict(map(_setting, arguments.set))
    method = make_method(arguments.method, settings)
    files = arguments.train, arguments.train_labels, arguments.label_text
    _shared.check_output(arguments.model, files, "model")
    if arguments.reliability is not None:
        _check_plot(arguments, files)
    if arguments.label_text and not method.with_best_params().wants_label_text():
        _shared.note(f"warning: {method.title} does not read label text, so it changes no score.")
    options = _shared.reader_options(arguments)
    train, schema = read_training(*files, **options)
    if not arguments.quiet:
        _shared.note(describe(train, schema))
    try:
        begin(method, train, schema)
        if arguments.calibrate:
            require_rows(train)
    except TailwiseError as error:
        raise file_error(arguments.train, str(error)) from None
    if encoder := method.encoder_name():
        os.environ["OMP_NUM_THREADS"] = str(method.threads)  # PyTorch reads it when imported.
        fingerprint(encoder)  # Fails now if it cannot be loaded, not after the other stages.

    # As in the workflow, parts go to disk as they finish, so the model need not fit in memory.
    with scratch_beside(Path(arguments.model).absolute()) as scratch, remembering():
        shards: list[Path] = []
        for stage in all_stages(method):
            shard = Path(scratch, stage.name)
            fit_shard(method, train, schema, stage.name, 0, 1, shards, shard)
            shards.append(shard)
        method.fit_extras(train, calibrate=arguments.calibrate)
        merge_shards(shards, arguments.model, extras=extras_of(method))
    if not arguments.quiet:
        chosen = "".join(
            f" Validation chose {key}={value}." for key, value in method.chosen_.items()
        )
        tail = f"{len(method.tail_labels_):,} of {train.Y.shape[1]:,} labels are tail"
        _shared.note(
            f"Wrote {arguments.model}: {method.title} on {len(train):,} rows with "
            f"{method.columns_.weighting.kind} features; {tail}.{chosen}"
        )
    if calibration := calibration_of(method):
        _report(calibration, method.title, arguments)


def _check_plot(arguments: Namespace, inputs: tuple[str | None, ...]) -> None:
    if not arguments.calibrate:
        raise TailwiseError("--reliability needs --calibrate.")
    plot_format(arguments.reliability)
    _shared.check_output(arguments.reliability, inputs, "plot")
    if Path(arguments.reliability).resolve() == Path(arguments.model).resolve():
        raise file_error(arguments.model, "cannot be both the model and the plot.")


def _report(calibration: Calibration, title: str, arguments: Namespace) -> None:
    judged = calibration.held_out[ALL]
    bins, rows = judged.bins(), f"top five of {len(judged.hits):,} validation rows"
    if arguments.reliability:
        plot_reliability(arguments.reliability, bins, f"{title}, {rows}")
    if not arguments.quiet:
        errors = (
            f"{x.error:.3f} for {x.sizes.sum():,} {kind} labels (by chance alone {x.by_chance:.3f})"
            for kind, x in bins.items()
        )
        _shared.note(f"Expected calibration error among the {rows}: {', '.join(errors)}.")


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise TailwiseError(f"--set takes KEY=VALUE, not {text!r}.")
    if key.strip().endswith("_prompt"):  # Its commas and its last space are part of it.
        return key.strip(), value
    values = [parse_value(each.strip()) for each in value.strip("[]").split(",")]
    return key.strip(), values if len(values) > 1 else values[0]
