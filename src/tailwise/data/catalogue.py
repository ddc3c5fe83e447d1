"""The data sets that are known by name.

`entries` describes them, `fetching` finds or downloads their files, and `loading` reads those
files. The three are separate so that a change to a reader does not make the workflow's download job
run again. The Snakefile imports all three, so they import slow libraries only where those are used.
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
