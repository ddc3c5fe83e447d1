"""The `tailwise` command. Each subcommand is a module with `add_arguments` and `execute`."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import os
import re
import sys
from collections.abc import Container, Sequence

from tailwise import __version__
from tailwise.errors import TailwiseError, describe

_ABOUT = "Train, test and serve multi-label classifiers, with a focus on rare (tail) labels."
_COMMANDS = {
    "run": "Run the workflow in the current folder: fit the methods and write a report.",
    "init": "Write a config file for `tailwise run`.",
    "inspect": "Show how a data file is read, and count its rows and labels.",
    "fit": "Train one method on a file of labelled rows, and save the model.",
    "predict": "Suggest labels for new rows or texts, using a saved model.",
    "evaluate": "Measure a saved model, or a file of predictions, against true labels.",
    "threshold": "Show a model's precision and recall at each threshold, and choose one.",
    "rules": "Show what each prediction rule gains on rare labels, and what it costs.",
    "audit": "List the labels that rows probably lack, and those that are probably wrong.",
    "update-labels": "Apply a new release of the vocabulary to a model, without a refit.",
    "serve": "Answer HTTP requests for labels, with Annif's REST API and a web page.",
    "check": "Test whether a method of your own works as a plugin.",
    "compare": "Show what changed between two models or two runs, and what is significant.",
}


def main(argv: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # Collecting Numba's objects at exit would slow a short command.
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Silences the final flush.
        return 141
    except (TailwiseError, OSError, MemoryError) as error:
        print(f"error: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _dispatch(words: list[str]) -> int:
    parser = argparse.ArgumentParser("tailwise", description=_ABOUT)
    parser.add_argument("--version", action="version", version=f"tailwise {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parsers = {
        name: commands.add_parser(name, help=text, description=text)
        for name, text in _COMMANDS.items()
    }
    if not words or words[0] not in _COMMANDS:
        parser.parse_args(words[:1] or ["--help"])  # Exits.
    name, *words = words
    if name == "run":  # Loading and planning make many objects and little garbage.
        gc.set_threshold(100_000)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Each job sets its own.
    command = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    if name == "run":  # Snakemake parses these arguments.
        return int(command.execute(words))
    command.add_arguments(parsers[name])
    arguments = parsers[name].parse_args(words)
    try:
        return command.execute(arguments) or 0
    except TailwiseError as error:
        raise TailwiseError(_naming_flags(str(error), vars(arguments))) from None


def _naming_flags(message: str, options: Container[str]) -> str:
    """Rewrite each option in a message as its flag: `label_column` becomes --label-column."""

    def flag(option: re.Match[str]) -> str:
        return f"--{option[1].replace('_', '-')}" if option[1] in options else option[0]

    return re.sub(r"`(\w+)`", flag, message)
