"""Load a data set by its name, for use from Python."""

from __future__ import annotations

import os
from pathlib import Path

from tailwise.data import catalogue
from tailwise.data.dataset import Dataset
from tailwise.data.entries import folder_of
from tailwise.data.synthetic import make_shaped
from tailwise.errors import unknown_name
from tailwise.utils.files import PathLike


def load_dataset(
    name: str,
    split: str = "default",
    *,
    mirror: PathLike | None = None,
    folder: PathLike = "results/downloads",
) -> Dataset:
    """A data set of the catalogue, or `synthetic` for the demo's.

    Its files come from `mirror` (by default $TAILWISE_DATA), or else are downloaded into `folder`.
    """
    if name == "synthetic":
        if split != "default":
            raise unknown_name("synthetic split", split, ["default"])
        return make_shaped("demo")
    mirror = mirror or os.environ.get("TAILWISE_DATA")
    files = catalogue.fetch(name, catalogue.group_of(split), mirror, Path(folder, folder_of(name)))
    return catalogue.load(name, split, files)
