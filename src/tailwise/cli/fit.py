"""`tailwise fit`: fit a method and save the model."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tailwise.base.calibration.fitting import require_rows
from tailwise.base.calibration.model import ALL, Calibration, calibration_of
from tailwise.base.calibration.plot import plot_format, plot_reliability
from tailwise.base.fitting import all_stages, fit_shard
from tailwise.base.model_file import extras_of
from tailwise.base.registry import make_method, method_names
from tailwise.base.shards import merge_shards
from tailwise.base.training import begin
from tailwise.cli import _fitting, _shared
from tailwise.errors import TailwiseError, file_error
from tailwise.text.encoder import remembering
from tailwise.utils.files import scratch_beside


def add_arguments(parser: ArgumentParser) -> None:
    names = ", ".join(method_names())
    parser.add_argument("method", metavar="METHOD", help=f"One of {names}. If unsure, try pooled.")
    parser.add_argument("--model", required=True, metavar="PATH", help="The model file to write.")
    _fitting.add_arguments(parser)
    parser.add_argument(
        "--calibrate",
        action="store_true",
        help="Turn the model's scores into probabilities. This takes up to five more fits on parts "
        "of the training rows.",
    )
    parser.add_argument(
        "--reliability",
        metavar="FILE",
        help="With --calibrate, plot how often each probability comes true (.png, .pdf or .svg).",
    )


def execute(arguments: Namespace) -> None:
    method = make_method(arguments.method, _fitting.settings(arguments))
    _shared.check_output(arguments.model, _fitting.files(arguments), "model")
    if arguments.reliability is not None:
        _check_plot(arguments)
    train, schema = _fitting.read(arguments, method)
    try:
        begin(method, train, schema)
        if arguments.calibrate:
            require_rows(train)
    except TailwiseError as error:
        raise file_error(arguments.train, str(error)) from None
    _fitting.check_encoder(method)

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


def _check_plot(arguments: Namespace) -> None:
    if not arguments.calibrate:
        raise TailwiseError("--reliability needs --calibrate.")
    plot_format(arguments.reliability)
    _shared.check_output(arguments.reliability, _fitting.files(arguments), "plot")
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
