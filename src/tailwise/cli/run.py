"""`tailwise run`: hand the workflow and the user's arguments to Snakemake."""

from __future__ import annotations

import fcntl
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tailwise
from tailwise._files import write_json
from tailwise.cli.init import CONFIG
from tailwise.errors import TailwiseError, file_error
from tailwise.pipeline.config import checked, merged, read_schema, read_yaml
from tailwise.pipeline.digest import short_digest

_BUILT_IN = {"demo", "paper", "verify", "publish"}
_USAGE = f"""\
usage: tailwise run [demo | paper | verify | publish] [Snakemake's arguments]

Without a target, runs on the data sets that the config names, or else the demo.

  --configfile FILE     Your settings (default: {CONFIG} in this folder, unless a target is given).
  --config KEY=VALUE    One setting, such as 'datasets=[bibtex]'. Put the target before it.
  --cores N             Default: all.
  --profile NAME        laptop (the default), slurm, cluster-generic, or a folder of your own.
  -n                    Show what would run.

`snakemake --help` lists the other arguments."""


def workflow_root() -> Path:
    """The folder of the Snakefile: inside an installed package, or else the checkout."""
    package = Path(tailwise.__file__).parent
    return package / "_workflow" if (package / "_workflow").is_dir() else package.parents[1]


def execute(words: list[str]) -> int:
    if "-h" in words or "--help" in words:
        print(_USAGE)
        return 0
    from snakemake import cli

    # Jobs and cluster nodes must find this Python first, even if its environment is not active.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    words = ["--snakefile", str(workflow_root() / "Snakefile"), *_with_profile(words)]
    parser, arguments = cli.parse_args(words)
    folder = Path(arguments.directory or ".").absolute()
    arguments.configfile = _checked_config(arguments, folder)
    _limit_memory(arguments)
    if not any(word.startswith("--max-jobs-per") for word in words):
        # Its default limit of 100 jobs a second starts an endless timer for every finished job,
        # and after a few hundred jobs the scheduler takes a whole core (Snakemake 9.27).
        arguments.max_jobs_per_timespan = None
    with _exclusive(arguments, folder):
        return 0 if cli.args_to_api(arguments, parser) else 1


def _with_profile(words: list[str]) -> list[str]:
    """Let `--profile` name a shipped profile, and add the laptop's if nothing else is chosen."""
    profiles = workflow_root() / "workflow" / "profiles"
    words = [
        part
        for word in words
        for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    for at, word in enumerate(words[1:], 1):
        if words[at - 1] == "--profile" and not Path(word).exists() and (profiles / word).is_dir():
            words[at] = str(profiles / word)
    chosen = any(word.partition("=")[0] in ("--profile", "--executor", "-e") for word in words)
    if chosen or "SNAKEMAKE_PROFILE" in os.environ:
        return words
    return ["--profile", str(profiles / "laptop"), *words]


def _checked_config(arguments: Namespace, folder: Path) -> list[Path]:
    """The user's config files as one checked copy, which later edits cannot change mid-run."""
    from snakemake.cli import parse_config

    try:
        parse_config(arguments.config)
    except ValueError:
        raise TailwiseError(
            f"--config takes KEY=VALUE pairs, not {' '.join(arguments.config)!r}. "
            "Put targets before it, and quote lists: paper --config 'datasets=[bibtex, cve]'."
        ) from None
    files = arguments.configfile or []
    if not files and not _BUILT_IN & set(arguments.targets) and (folder / CONFIG).exists():
        files = [folder / CONFIG]
    if not files:
        return []
    schema, settings = read_schema(workflow_root()), []
    for file in files:
        content = read_yaml(file)
        try:
            settings.append(checked(content, schema))
        except TailwiseError as error:
            raise file_error(file, str(error)) from None
    content = merged(*settings)
    write_json(copy := folder / ".snakemake" / f"config-{short_digest(content)}.json", content)
    return [copy]


def _limit_memory(arguments: Namespace) -> None:
    """Keep local jobs together within the machine's memory."""
    from snakemake.resources import Resources

    if arguments.executor in (None, "local") and not arguments.resources:
        megabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 10**6
        arguments.resources = Resources.from_mapping({"mem_mb": megabytes})


@contextmanager
def _exclusive(arguments: Namespace, folder: Path) -> Iterator[None]:
    """Hold a lock that dies with the process. Snakemake's own would block a killed run's resume."""
    (folder / ".snakemake").mkdir(parents=True, exist_ok=True)
    with (folder / ".snakemake" / "tailwise.lock").open("w") as lock:
        try:
            if not arguments.dryrun:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for stale in [
                    *folder.glob(".snakemake/locks/*.lock"),
                    *folder.glob("results/**/.*.partial*"),
                ]:
                    stale.unlink(missing_ok=True)
        except (BlockingIOError, PermissionError):
            raise TailwiseError(
                f"Another run is using {folder}. Wait for it, or stop it."
            ) from None
        except OSError:
            pass  # This file system has no locks, so Snakemake's own must do.
        yield
