"""`tailwise check`: test that a user's class or program behaves as a run expects."""

from __future__ import annotations

import multiprocessing
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from tailwise.base.plugins import completed
from tailwise.cli import _shared
from tailwise.cli._shared import CONFIG
from tailwise.cli.run import read_config
from tailwise.errors import TailwiseError
from tailwise.pipeline import Config
from tailwise.pipeline.plugin_checks import Finding, check_plugin
from tailwise.utils.secrets import scrubbed
from tailwise.utils.text_values import parse_value


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "plugin",
        metavar="PLUGIN",
        help="A class, such as my_method.MeanRow, or a name under `plugins` in the config.",
    )
    parser.add_argument(
        "--set", action="extend", nargs="+", default=[], metavar="KEY=VALUE", help="Its settings."
    )
    parser.add_argument("--configfile", metavar="FILE", help=f"The config (default: {CONFIG}).")


def execute(arguments: Namespace) -> None:
    entry, settings = _named(arguments.plugin, arguments.configfile)
    for key, equals, value in (text.partition("=") for text in arguments.set):
        if not equals:
            raise TailwiseError(f"--set takes KEY=VALUE, not {key!r}.")
        settings[key] = parse_value(value)
    failed, name = [], entry.get("class", arguments.plugin)
    for check, outcome, text in _findings(name, entry, settings):
        _shared.show(f"{outcome:<8} {check:<17} {scrubbed(text, settings)}")
        if outcome == "FAILED":
            failed.append(check)
    if failed:
        raise TailwiseError(f"{name} failed on: {', '.join(failed)}.")


def _findings(name: str, entry: Config, settings: Config) -> Iterator[Finding]:
    """Run the checks in a child process, so that a plugin cannot pass by ending the process."""
    context = multiprocessing.get_context("fork")
    findings, sender = context.Pipe(duplex=False)
    child = context.Process(target=_send_findings, args=(sender, entry, settings))
    child.start()
    sender.close()
    try:
        while isinstance(found := findings.recv(), Finding):
            yield found
    except EOFError:
        child.join()
        found = (
            f"{name} ended the process, with status {child.exitcode}, before the checks were done."
        )
    except BaseException:
        child.kill()
        raise
    child.join()
    if found:
        raise TailwiseError(scrubbed(found, settings))


def _send_findings(sender: Connection, entry: Config, settings: Config) -> None:
    """Send each finding, and then the reason why the plugin cannot be checked, or ""."""
    try:
        for finding in check_plugin(entry, settings):
            sender.send(finding)
        sender.send("")
    except TailwiseError as error:
        sender.send(str(error))


def _named(plugin: str, file: str | None) -> tuple[Config, Config]:
    """The entry under `plugins`, and the settings that a run would give it."""
    config = read_config(Path(file or CONFIG)) if file or Path(CONFIG).exists() else {}
    if not (given := config.get("plugins", {}).get(plugin)):
        return {"class": plugin}, {}
    return given, completed(given).get("settings", {}) | config.get("settings", {}).get(plugin, {})
