"""Describe the public surface: `python -m tests.released.surface > FILE`.

Run it once for each release, into a new file here. Never rewrite an old one.
"""

import argparse
import importlib
import inspect
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

import tailwise

ROOT = Path(tailwise.__file__).parents[2]
COMMANDS = ("init", "inspect", "fit", "predict", "evaluate")


def arguments(function):
    """[name, kind, default] of each argument."""
    found = inspect.signature(function).parameters.values()
    return [[x.name, x.kind.name, None if x.default is x.empty else repr(x.default)] for x in found]


def calls():
    """The arguments of every exported function and class, and of the classes' public methods."""
    found = {}
    for name in tailwise.__all__:
        exported = getattr(tailwise, name)
        if exported is not tailwise.TailwiseError:
            found[name] = arguments(exported)
        for member, function in inspect.getmembers(exported, inspect.isfunction):
            if not member.startswith("_") and function.__module__.startswith("tailwise"):
                found[f"{name}.{member}"] = arguments(function)
    return found


def flags():
    """The default, the number of values and the choices of each command's arguments."""
    found = {}
    for command in COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"tailwise.cli.{command}").add_arguments(parser)
        for action in parser._actions:
            found[f"{command} {(action.option_strings or [action.dest])[0]}"] = {
                "required": action.required,
                "default": action.default,
                "values": action.nargs,
                "choices": list(action.choices or ()),
            }
    return found


def config_keys():
    """Every key of the config's schema, with * for a name of the user's."""

    def walk(schema, place):
        schema = whole["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        for choice in schema.get("anyOf", ()):
            yield from walk(choice, place)
        others = schema.get("additionalProperties")
        others = {} if others is True else others
        below = schema.get("properties", {}) | ({"*": others} if isinstance(others, dict) else {})
        for key, each in below.items():
            yield f"{place}{key}"
            yield from walk(each, f"{place}{key}.")

    whole = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text("utf-8"))
    return sorted(walk(whole, ""))


def rules():
    command = [sys.executable, "-m", "snakemake", "--list-rules"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return sorted(line.split()[0] for line in lines if line[:1].isalpha())


def reference():
    folder = ROOT / "results" / "reference"
    return {
        "columns": {x.name: list(pd.read_csv(x, nrows=0)) for x in sorted(folder.glob("*.csv"))},
        "claims": pd.read_csv(folder / "claims.csv")["claim"].tolist(),
    }


if __name__ == "__main__":
    surface = {"calls": calls(), "flags": flags(), "config": config_keys(), "rules": rules()}
    lines = (
        f' "{part}": '
        + (
            "{\n" + ",\n".join(f"  {json.dumps(x)}: {json.dumps(each[x])}" for x in each) + "\n }"
            if isinstance(each, dict)
            else json.dumps(each)
        )
        for part, each in (surface | reference()).items()
    )
    print("{\n" + ",\n".join(lines) + "\n}")
