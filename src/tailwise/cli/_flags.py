"""The flags of the commands that use a saved model. `_models` acts on them."""

from __future__ import annotations

from collections.abc import Sequence

from tailwise.base.rules import RULES
from tailwise.cli._shared import Flags

_MEANINGS = {
    "tail": "the rare ones",
    "head": "the frequent ones",
    "seen": "those with a training row",
    "unseen": "those with text but no training row",
}


def add_model(parser: Flags, *, required: bool = True) -> None:
    parser.add_argument("--model", required=required, metavar="PATH", help="A saved model.")


def add_test_rows(parser: Flags, *, required: bool = False) -> None:
    parser.add_argument("--test", required=required, metavar="FILE", help="Rows with true labels.")
    parser.add_argument("--test-labels", metavar="FILE", help="A separate file of their labels.")
    parser.add_argument(
        "--keep-training-rows",
        action="store_true",
        help="Count rows that the model was trained on too, although they make it look better.",
    )


def add_k(parser: Flags, default: int = 5) -> None:
    parser.add_argument(
        "--k", type=int, default=default, help="The most labels for a row (default: %(default)s)."
    )


def add_label_set(
    parser: Flags, choices: Sequence[str] = ("tail", "head", "all", "unseen")
) -> None:
    meanings = ", ".join(f"{name} for {_MEANINGS[name]}" for name in choices if name != "all")
    parser.add_argument(
        "--labels",
        choices=choices,
        help=f"Use only these labels: {meanings} (default: all that the method scores).",
    )


def add_rule_and_threshold(parser: Flags) -> None:
    parser.add_argument(
        "--rule",
        choices=RULES,
        help="A prediction rule, which suggests more rare labels at some cost in precision. It "
        "needs Pooled or a model fitted with --calibrate.",
    )
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument("--threshold", type=float, metavar="S", help="Leave out scores under S.")
    cut.add_argument(
        "--precision",
        type=float,
        metavar="P",
        help="Use the threshold at which a share P of the suggestions is right, such as 0.8. It "
        "needs a model fitted with --calibrate.",
    )
    cut.add_argument(
        "--best-f1",
        action="store_true",
        help="Use the threshold with the best F1, which balances precision and recall. It needs a "
        "model fitted with --calibrate.",
    )
