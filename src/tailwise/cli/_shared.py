"""The flags, checks and printing that several commands share."""

from __future__ import annotations

import argparse
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tailwise.data.formats.companions import companions
from tailwise.data.formats.options import OPTIONS
from tailwise.errors import TailwiseError
from tailwise.utils import outputs

CONFIG = "tailwise.yaml"

#: A parser, or a group of its flags.
Flags = argparse._ActionsContainer


def workflow_root() -> Path:
    """The folder of the Snakefile: inside an installed package, or else the checkout."""
    package = Path(__file__).parents[1]
    return package / "_workflow" if (package / "_workflow").is_dir() else package.parents[1]


def add_reader_options(parser: ArgumentParser) -> None:
    about = "How to read the files. Most of this is detected, and an error names any that you need."
    group = parser.add_argument_group("reader options", about)
    for name, option in OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **option)


def reader_options(arguments: Namespace) -> dict[str, Any]:
    return {name: value for name in OPTIONS if (value := getattr(arguments, name)) is not None}


def add_tail_size(parser: ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--tail-fraction",
        type=float,
        metavar="F",
        help="The share of labels, from the rarest up, that count as the tail (default: about 0.5, "
        "or about 0.1 if there are under 1,000 labels).",
    )
    group.add_argument(
        "--tail-at-most",
        type=int,
        metavar="N",
        help="Define the tail as the labels with at most N training rows instead.",
    )


def add_threads(parser: Flags) -> None:
    parser.add_argument(
        "--threads", type=int, default=-1, metavar="N", help="Threads to use (default: all cores)."
    )


def check_output(path: str, inputs: Iterable[str | None], kind: str = "") -> None:
    """Before any work, refuse an output that would replace an input or another kind of file."""
    named = [each for each in inputs if each]
    outputs.check_output(path, kind, [*named, *(x for each in named for x in companions(each))])


def refuse_flags(arguments: Namespace, flags: Iterable[str], needed: str) -> None:
    """Refuse any of the `flags` that was given, because they need the flag `needed`."""
    for flag in flags:
        if (value := getattr(arguments, flag)) is not None and value is not False:
            raise TailwiseError(f"`{flag}` can be used only with `{needed}`.")


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=1))


def print_values(values: Mapping[str, Any]) -> None:
    width = max(map(len, values))
    for name, value in values.items():
        text = f"{value:,.6g}" if isinstance(value, float) else value
        text = ", ".join(map(str, value)) if isinstance(value, list) else text
        show(f"{name:<{width}}  {text}")


def table_lines(titles: Sequence[str], rows: Sequence[Sequence[str | float | None]]) -> list[str]:
    """Lay out a table, with text aligned left and numbers aligned right with two decimals."""
    columns = []
    for title, *values in zip(titles, *rows, strict=True):
        is_text = isinstance(values[0], str)
        cells = [title, *("" if x is None else format(x, "" if is_text else ".2f") for x in values)]
        side = f"{'<' if is_text else '>'}{max(map(len, cells))}"
        columns.append([format(cell, side) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]


def print_table(titles: Sequence[str], rows: Sequence[Sequence[str | float | None]]) -> None:
    show("\n".join(table_lines(titles, rows)))


def show(text: str) -> None:
    """Print text that may come from a user's file, escaping what the terminal cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def note(text: str) -> None:
    print(text, file=sys.stderr)
