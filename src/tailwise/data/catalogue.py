"""The data sets known by name.

`entries` says what they are, `fetching` gets their files, and `loading` reads them. The Snakefile
imports all three, so each imports what is slow only where that is used.
"""

from tailwise.data.entries import CATALOGUE, Entry, Files, Source, group_of, paths, read_catalogue
from tailwise.data.fetching import fetch, how_to_supply, in_mirror
from tailwise.data.loading import load, load_ratings

__all__ = [
    "CATALOGUE",
    "Entry",
    "Files",
    "Source",
    "fetch",
    "group_of",
    "how_to_supply",
    "in_mirror",
    "load",
    "load_ratings",
    "paths",
    "read_catalogue",
]
