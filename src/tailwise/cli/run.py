"""`tailwise run`: hand the workflow and the user's arguments to Snakemake."""

from __future__ import annotations

import fcntl
import io
import json
import os
import signal
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

from tailwise.cli._shared import CONFIG, workflow_root
from tailwise.errors import TailwiseError, file_error
from tailwise.pipeline import Config
from tailwise.pipeline.config import Defaults, merged, read_yaml
from tailwise.pipeline.job import FAILURES, MEMORY_VARIABLE, failures_in, machine_megabytes
from tailwise.utils.files import scratch_beside
from tailwise.utils.outputs import check_output
from tailwise.utils.secrets import masked

_BUILT_IN = {"demo", "paper", "verify", "publish", "republish"}
_FINISHED_ONLY = "finished_only=true"
#: With any of these arguments, Snakemake's own output is shown in place of the progress line.
_SNAKEMAKE_SPEAKS = (
    *("verbose", "printshellcmds", "debug", "debug_dag", "show_failed_logs", "logger"),
    *("edit_notebook", "draft_notebook", "dryrun", "touch", "immediate_submit", "lint"),
    *("list_rules", "list_target_rules", "print_compilation", "containerize", "report"),
    *("reporter", "generate_unit_tests", "dag", "rulegraph", "filegraph", "d3dag", "summary"),
    *("detailed_summary", "list_changes", "list_input_changes", "list_params_changes"),
    *("list_untracked", "list_conda_envs", "archive", "unlock", "cleanup_metadata"),
    *("cleanup_shadow", "conda_cleanup_envs", "conda_create_envs_only"),
    *("container_cleanup_images", "delete_all_output", "delete_temp_output"),
)
_USAGE = f"""\
usage: tailwise run [final | demo | paper | verify | publish | republish | FILE]
                    [Snakemake's arguments]

Without a target, this runs on the data sets that the config names, or else runs the demo.

  final                 Do the same, and then fit each data set's best method on all rows.
  demo, paper           Run every stage on small synthetic data, or reproduce both papers.
  verify, publish       Compare results/paper with results/reference, or copy it there.
  republish             Make the report of results/reference again.
  FILE                  Make just one file of a run, such as results/paper/tables/table2.tex.

  --configfile FILE     Your settings. The default is {CONFIG} in this folder, except for
                        the targets demo, paper, verify, publish and republish.
  --config KEY=VALUE    One setting, such as 'datasets=[bibtex]'. Put the target before it.
  --cores N             How many cores to use. The default is all of them.
  --profile NAME        laptop (the default), slurm, lsf, cluster-generic, or your own folder.
  -n                    Show what would run.
  --quiet rules         Show Snakemake's own output in place of the progress; `all` shows none.

`snakemake --help` lists the other arguments."""


def read_config(file: Path) -> Config:
    content = read_yaml(file)
    try:
        return Defaults(workflow_root() / "config.yaml").checked(content)
    except TailwiseError as error:
        raise file_error(file, str(error)) from None


def execute(words: list[str]) -> int:
    if "-h" in words or "--help" in words:
        print(_USAGE)
        return 0
    # Jobs and cluster nodes must find this Python first, even if its environment is not active.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    parser, arguments = _parsed(words)
    folder = Path(arguments.directory or ".").absolute()
    if arguments.report:
        check_output(folder / arguments.report, "report")
    with scratch_beside(folder / ".snakemake" / "config.json") as copy:
        _copy_config(arguments, folder, copy)
        return _run(words, parser, arguments, folder)


def _run(words: list[str], parser: Any, arguments: Namespace, folder: Path) -> int:
    from snakemake import cli

    started = time.time()
    _limit_memory(arguments)
    if not any(word.startswith("--max-jobs-per") for word in words):
        # Its default limit of 100 jobs a second starts an endless timer for every finished job,
        # and after a few hundred jobs the scheduler takes a whole core (Snakemake 9.27).
        arguments.max_jobs_per_timespan = None
    if not _wants_snakemakes_output(arguments):
        arguments.logger, arguments.quiet = ["tailwise"], None  # A quiet log would lack the jobs.
    with _exclusive(arguments, folder), _noting_interrupts() as interrupts:
        succeeded = cli.args_to_api(arguments, parser)
    if succeeded or interrupts:
        return 130 if interrupts else 0
    notes = (x for each in folder.glob(f"results/*/{FAILURES}") for x in failures_in(each, started))
    causes = {each["cause"] for each in notes}
    config = arguments.config or []
    if _FINISHED_ONLY not in config:
        if causes and not (arguments.until or arguments.omit_from or arguments.forceall):
            _report_the_rest(words, arguments.configfile, config)
        print(*(f"error: {cause}\n" for cause in sorted(causes)), sep="", end="", file=sys.stderr)
    return 1


def _parsed(words: list[str]) -> tuple[Any, Namespace]:
    """Parse the arguments with Snakemake's parser, and hide its remark on which profile is used."""
    from snakemake.cli import parse_args

    words = ["--snakefile", str(workflow_root() / "Snakefile"), *_with_profile(words)]
    said = io.StringIO()
    try:
        with redirect_stderr(said):
            parser, arguments = parse_args(words)
    finally:
        lines = said.getvalue().splitlines(keepends=True)
        sys.stderr.writelines(line for line in lines if not line.startswith("Using profile "))
    return parser, arguments


def _wants_snakemakes_output(arguments: Namespace) -> bool:
    """Whether a flag asks for Snakemake's output, like any `--quiet` but the laptop profile's."""
    quiet = arguments.quiet
    chosen = quiet is not None and {str(each) for each in quiet} != {"rules", "host"}
    return chosen or any(getattr(arguments, name, None) for name in _SNAKEMAKE_SPEAKS)


@contextmanager
def _noting_interrupts() -> Iterator[list[int]]:
    """Yield a list that records each Ctrl-C, which Snakemake would report as a plain failure."""
    noted: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        noted.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    yield noted


def _report_the_rest(words: list[str], files: list[Path], config: list[str]) -> None:
    """After a failure, make the tables of what did finish. They name what did not."""
    print("Some jobs failed. Making the tables of the others.", file=sys.stderr, flush=True)
    more = ["--configfile", *map(str, files)] if files else []
    more += ["--forcerun", "--config", *config, _FINISHED_ONLY]
    subprocess.run([sys.executable, "-m", "tailwise", "run", *words, *more], check=False)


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


def _copy_config(arguments: Namespace, folder: Path, copy: Path) -> None:
    """Hand Snakemake one checked copy of the config files, which edits cannot change mid-run.

    It may hold secrets, so only the user can read it. Those of `--config` go there too, or
    Snakemake would write them into the scripts of a cluster's jobs.
    """
    from snakemake.cli import parse_config

    try:
        given = parse_config(arguments.config)
    except ValueError:
        typed = masked(" ".join(arguments.config), all_settings=True)
        raise TailwiseError(
            f"--config takes KEY=VALUE pairs, not {typed!r}. "
            "Put targets before it, and quote lists: paper --config 'datasets=[bibtex, cve]'."
        ) from None
    files = arguments.configfile or []
    if not files and not _BUILT_IN & set(arguments.targets) and (folder / CONFIG).exists():
        files = [folder / CONFIG]
    content = merged({}, *map(read_config, files))
    if masked(given, all_settings=True) != given:
        content = merged(content, given)
        arguments.config = [each for each in arguments.config if each == _FINISHED_ONLY]
    arguments.configfile = [copy] if content else []
    copy.touch(mode=0o600)
    copy.write_text(json.dumps(content), encoding="utf-8")


def _limit_memory(arguments: Namespace) -> None:
    """Keep local jobs together within the memory there is, and tell each how much that is."""
    from snakemake.resources import Resources

    if arguments.executor not in (None, "local"):
        return
    there = _megabytes(arguments.resources) or machine_megabytes()
    given = dict(arguments.resources.unwrapped_items()) if arguments.resources else {}
    arguments.resources = Resources.from_mapping(given | {"mem_mb": there})
    os.environ[MEMORY_VARIABLE] = str(there)
    for rule, resources in (arguments.set_resources or {}).items():
        if (asked := _megabytes(resources)) > there:
            raise TailwiseError(f"{rule} asks for {asked:,} MB of memory, but there are {there:,}.")


def _megabytes(resources: Any) -> int:
    """The `mem_mb` among Snakemake's resources, if it is a plain number, and otherwise 0."""
    memory = resources.get("mem_mb") if resources else None
    return 0 if memory is None or memory.is_evaluable() else int(memory.value or 0)


@contextmanager
def _exclusive(arguments: Namespace, folder: Path) -> Iterator[None]:
    """Hold a lock that dies with the process. Snakemake's own would block a killed run's resume."""
    (folder / ".snakemake").mkdir(parents=True, exist_ok=True)
    with (folder / ".snakemake" / "tailwise.lock").open("w") as lock:
        try:
            if not arguments.dryrun:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for stale in folder.glob(".snakemake/locks/*.lock"):
                    stale.unlink(missing_ok=True)
        except (BlockingIOError, PermissionError):
            raise TailwiseError(
                f"Another run is using {folder}. Wait for it, or stop it."
            ) from None
        except OSError:
            pass  # This file system has no locks, so Snakemake's own must do.
        yield
