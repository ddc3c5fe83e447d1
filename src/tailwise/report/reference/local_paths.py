"""Copy a run's files with each local path cut down to its last name."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tailwise.report.results import read_table
from tailwise.utils.files import read_json

_ABSOLUTE_PATH = re.compile(r"(?<![\w/:.>])(?:/[^\s/,;:'\"`<>()]+){2,}")


def copy_without_paths(run: Path, files: Iterable[Path], new: Path) -> None:
    local = _local_paths(run)
    for source in files:
        target = new / source.relative_to(run)
        target.parent.mkdir(parents=True, exist_ok=True)
        text = source.read_text(encoding="utf-8")
        for path, short in local:
            for written in (str, _as_json):
                text = text.replace(written(path), written(short))
        target.write_text(text, encoding="utf-8", newline="\n")


def without_folders(value: Any) -> Any:
    """Return settings as a reference has them, so that those of a run can be compared with them."""
    if isinstance(value, dict):
        return {without_folders(key): without_folders(each) for key, each in value.items()}
    return Path(value).name if isinstance(value, str) and value.startswith("/") else value


def _local_paths(run: Path) -> list[tuple[str, str]]:
    """The paths that a run's texts mention, longest first, each with its last name alone."""
    texts = [*_strings(read_json(run / "provenance.json"))]
    paths = {text for text in texts if text.startswith("/")}
    # In a sentence, a path with spaces can be told only by a start that we know.
    known = [*paths, str(run), str(Path.cwd()), os.environ.get("TAILWISE_DATA", "")]
    known = sorted((path for path in known if path.count("/") > 1), key=len, reverse=True)
    starts = "|".join(map(re.escape, known))
    pattern = re.compile(rf"(?:{starts})(?:/[^\s/,;:'\"`<>()]+)*|{_ABSOLUTE_PATH.pattern}")
    for text in [*texts, *read_table(run / "datasets.csv")["reason"]]:
        paths.update(pattern.findall(text))
    ordered = sorted((path for path in paths if path.count("/") > 1), key=lambda x: (-len(x), x))
    return [(path, Path(path).name) for path in ordered]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(each)


def _as_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
