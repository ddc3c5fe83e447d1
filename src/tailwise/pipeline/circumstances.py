"""The date, machine, commit and package versions of a run, for provenance.json."""

from __future__ import annotations

import os
import platform
import re
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from tailwise import __version__
from tailwise.pipeline import Config
from tailwise.utils.files import read_json
from tailwise.utils.memory import usable_bytes

_PACKAGES = (
    *("snakemake", "numpy", "numba", "scipy", "scikit-learn", "liblinear-official", "pandas"),
    "matplotlib",
)


def circumstances() -> Config:
    packages = {"python": platform.python_version(), "tailwise": __version__}
    packages |= {name: metadata.version(name) for name in _PACKAGES}
    date = datetime.now(UTC).date().isoformat()
    return {"commit": _commit(), "packages": packages, "date": date, "machine": machine()}


def machine() -> str:
    """A one-line description of this machine's processor, memory and system."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.machine()
    memory = f"{usable_bytes() / 2**30:.0f} GiB"
    return f"{processor}, {os.cpu_count()} cores, {memory}, {platform.system()}"


def _commit() -> str | None:
    """The commit that tailwise runs from, in a checkout or installed from a git address."""
    site, checkout = Path(__file__).resolve().parents[2:4]
    if site.name != "src":
        origins = map(read_json, site.glob("tailwise-*.dist-info/direct_url.json"))
        return next((each["vcs_info"]["commit_id"] for each in origins if "vcs_info" in each), None)

    def git(*words: str) -> str:
        return subprocess.check_output(
            ["git", *words], cwd=checkout, text=True, stderr=subprocess.DEVNULL
        ).strip()

    try:
        # Results that were published but not yet committed are no change to the code.
        edited = git("status", "--porcelain", "--untracked-files=no", "--", ":!results")
        return git("rev-parse", "HEAD") + ("-dirty" if edited else "")
    except (OSError, subprocess.CalledProcessError):
        return None
