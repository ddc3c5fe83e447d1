"""The flags that say which labels a model is to suggest."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

from tailwise.base.estimator import Estimator
from tailwise.base.label_sets import label_ids
from tailwise.base.loading import open_model
from tailwise.base.rules import RULES
from tailwise.base.suggestions import Request, check_request
from tailwise.cli import _shared
from tailwise.errors import TailwiseError

_LABEL_SETS = "tail", "head", "all", "unseen"


def add_choice(parser: _shared.Flags, label_sets: Sequence[str] = _LABEL_SETS, k: int = 5) -> None:
    """--k, --labels and --rule."""
    add_label_set(parser, label_sets, k)
    add_rule(parser)


def add_label_set(
    parser: _shared.Flags, label_sets: Sequence[str] = _LABEL_SETS, k: int = 5
) -> None:
    parser.add_argument("--k", type=int, default=k, help=f"Labels per row (default: {k}).")
    parser.add_argument(
        "--labels",
        choices=label_sets,
        help="The labels to rank (default: all that the method scores).",
    )


def add_rule(parser: _shared.Flags) -> None:
    parser.add_argument(
        "--rule",
        choices=RULES,
        help="Suggest more rare labels, at some cost in precision. The model must give "
        "probabilities.",
    )


def add_threshold(parser: _shared.Flags) -> None:
    """--threshold, --precision and --best-f1."""
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument("--threshold", type=float, metavar="S", help="Leave out scores under S.")
    cut.add_argument(
        "--precision",
        type=float,
        metavar="P",
        help="Use the threshold at which a share P of the labels is right. It needs a calibrated "
        "model.",
    )
    cut.add_argument(
        "--best-f1",
        action="store_true",
        help="Use the threshold with the best F1. It needs a calibrated model.",
    )


def open_with_threads(path: str, threads: int) -> Estimator:
    model = open_model(path).set_params(n_jobs=threads)
    model.check_settings()
    return model


def request_for(model: Estimator, arguments: Namespace) -> Request:
    """What the flags ask for, once it is known that the model can give it."""
    if arguments.k < 1:
        raise TailwiseError(f"--k must be at least 1, not {arguments.k}.")
    request = Request(arguments.k, arguments.labels, arguments.threshold, arguments.rule)
    check_request(model, request)
    label_ids(model, request.labels)  # Refuses labels that the method cannot rank.
    if arguments.precision is None and not arguments.best_f1:
        return request
    if request.rule:
        raise TailwiseError(
            "A `rule` suggests other labels than those that a threshold is chosen on. Give it a "
            "`threshold`, and see what that does with `tailwise rules`."
        )
    threshold, precision, recall = model.threshold_for(arguments.precision, *request[:2])
    _shared.note(
        f"Threshold {threshold:.4g}: on the validation rows, precision {precision:.3f} and "
        f"recall {recall:.3f}."
    )
    return request._replace(threshold=threshold)
