"""Flags and checks that several commands have."""

from __future__ import annotations

import argparse
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tailwise.data.formats.companions import companions
from tailwise.data.formats.options import OPTIONS
from tailwise.utils import outputs

#: A parser, or a group of its flags.
Flags = argparse._ActionsContainer


def add_reader_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reader options", "Needed only where an error asks for one.")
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
        help="The share of labels in the tail (default: cut at the count of rows that comes "
        "nearest to 0.5, or to 0.1 under 1,000 labels).",
    )
    group.add_argument(
        "--tail-at-most",
        type=int,
        metavar="N",
        help="In its place: the tail is the labels with at most N training rows.",
    )


def add_threads(parser: Flags) -> None:
    parser.add_argument(
        "--threads", type=int, default=-1, metavar="N", help="Threads to use (default: all cores)."
    )


def check_output(path: str, inputs: Iterable[str | None], kind: str = "") -> None:
    """Refuse, before any work, an output of this kind that would replace what it must not."""
    named = [each for each in inputs if each]
    outputs.check_output(path, kind, [*named, *(x for each in named for x in companions(each))])


def print_values(values: Mapping[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(values, indent=1))
        return
    width = max(map(len, values))
    for name, value in values.items():
        text = f"{value:,.6g}" if isinstance(value, float) else value
        text = ", ".join(map(str, value)) if isinstance(value, list) else text
        show(f"{name:<{width}}  {text}")


def print_table(titles: Sequence[str], rows: Sequence[Sequence[str | float | None]]) -> None:
    """Text stands to the left, and numbers to the right with two decimals."""
    columns = []
    for title, *values in zip(titles, *rows, strict=True):
        is_text = isinstance(values[0], str)
        cells = [title, *("" if x is None else format(x, "" if is_text else ".2f") for x in values)]
        side = f"{'<' if is_text else '>'}{max(map(len, cells))}"
        columns.append([format(cell, side) for cell in cells])
    for line in zip(*columns, strict=True):
        show("  ".join(line).rstrip())


def show(text: str) -> None:
    """Print text from a user's file, with escapes for what the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def note(text: str) -> None:
    print(text, file=sys.stderr)
