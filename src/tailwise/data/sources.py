"""List the files that reading depends on. The workflow's plan uses this, so it avoids NumPy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tailwise.data.formats.companions import companions
from tailwise.data.formats.options import check_options
from tailwise.utils.files import PathLike

__all__ = ["check_options", "files_read"]


def files_read(paths: Iterable[PathLike | None], options: Mapping[str, Any]) -> list[Path]:
    """Every file that reading `paths` with `options` may open, each once.

    `options` may hold `label_text` and `filter_pairs` beside the reader options.
    """
    given = [Path(path) for path in paths if path is not None]
    keys = ["label_xml", "filter_pairs"] + ["label_text"] * (options.get("label_text") != "names")
    named = [Path(options[key]) for key in keys if options.get(key)]
    beside = [each for path in given for each in companions(path)]
    return list(dict.fromkeys([*given, *named, *beside]))
