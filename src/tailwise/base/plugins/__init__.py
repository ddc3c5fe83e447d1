"""Plugins: a user's class or program, adapted to what the search and the workflow need."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from tailwise.base.plugins.adapter import Plugin
from tailwise.base.plugins.classes import ClassPlugin
from tailwise.base.plugins.programs import Program
from tailwise.errors import unknown_name

__all__ = ["ClassPlugin", "Plugin", "Program", "completed", "make_plugin"]

_EXAMPLES = Path(__file__).parents[2] / "examples"


def completed(entry: Mapping[str, Any]) -> dict[str, Any]:
    """An entry under `plugins`, filled in from the example that it names, if it names one."""
    if "example" not in entry:
        return dict(entry)
    examples = yaml.safe_load((_EXAMPLES / "programs.yaml").read_text(encoding="utf-8"))
    if not (example := examples.get(entry["example"])):
        raise unknown_name("example", entry["example"], examples)
    python, script, *arguments = example["command"].split()
    command = [python, str(_EXAMPLES / script), *arguments]
    files = {"command": command, "conda": str(_EXAMPLES / example["conda"])}
    settings = example["settings"] | entry.get("settings", {})
    return example | files | dict(entry) | {"settings": settings}


def make_plugin(
    entry: Mapping[str, Any], settings: Mapping[str, Any], features: str | None = None, **more: Any
) -> Plugin:
    """The plugin of an `entry` under the config key `plugins`, with exactly these settings."""
    if "class" in entry:
        return ClassPlugin(entry["class"], settings, features, **more)
    return Program(completed(entry), settings, features, **more)
