"""Start the workflow as a user would."""

import csv
import os
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from tests.support import ROOT, toy_data

COMMAND = [sys.executable, "-m", "tailwise"]
#: Names that break spreadsheets, pages, LaTeX and plots. The rarest labels get them.
HOSTILE = ["=1+1", "<script>", "a_b & c", "$x$"]


def environment(**more):
    """The tests' own environment, without a mirror and with this Python first."""
    kept = {key: value for key, value in os.environ.items() if not key.startswith("TAILWISE_")}
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    return kept | {"PATH": path} | {key: str(value) for key, value in more.items()}


def run(folder, *words, fails=False, unless="", **variables):
    """`tailwise run` in `folder`. Returns all that it printed.

    It must end as `fails` says, `unless` it prints these words.
    """
    return _output_of([*COMMAND, "run", *words], folder, fails, unless, variables)


def _output_of(command, folder, fails, unless, variables):
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert bool(done.returncode) == fails or (unless and unless in done.stdout), done.stdout
    assert "`targets` lack that name" not in done.stdout
    return done.stdout


def snakemake(folder, *words, fails=False, unless="", **variables):
    """Plain Snakemake, on the folder's own Snakefile or else on ours. Returns its output."""
    command = [sys.executable, "-m", "snakemake", *words, "--cores", "2"]
    command += [] if (folder / "Snakefile").exists() else ["--snakefile", ROOT / "Snakefile"]
    command += ["--configfile", "tailwise.yaml"] * (folder / "tailwise.yaml").exists()
    return _output_of(command, folder, fails, unless, variables)


def write_users_rule(folder, *inputs, workflow=ROOT):
    """A Snakefile that includes ours, with a rule that joins these files into `mine.txt`."""
    (folder / "Snakefile").write_text(f"""
include: "{workflow}/workflow/Snakefile"

rule mine:
    input: {list(inputs)}
    output: "mine.txt"
    shell: "cat {{input}} > {{output}}"
""")


def snakemakes_log(printed):
    """The text of the log that a run's output points to."""
    return Path(re.search(r"^Snakemake's log: (.*)", printed, re.MULTILINE)[1]).read_text()


def planned(folder, *words):
    """How many jobs of each (rule, method) a run would start."""
    jobs = described_jobs(run(folder, *words, "--dry-run", "--profile", "none", "--cores", "1"))
    return Counter((rule, "".join(re.findall(r"method=([\w-]+)", body))) for rule, body in jobs)


def described_jobs(printed):
    """The rule of each job in Snakemake's output, and the lines about it."""
    return re.findall(r"^ *(?:local)?rule (\w+):\n((?:    +\w+: .*\n)*)", printed, re.MULTILINE)


def start(folder, *words, **variables):
    """`tailwise run` in the background, in a process group of its own."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command, env = [*COMMAND, "run", *words], environment(**variables)
    return subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **quiet)


def wait_for(condition, seconds=120):
    for _ in range(seconds * 50):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_text_data(folder):
    """The toy data as train.csv and test.csv, with words and label names."""
    data = toy_data()
    names = [f"topic {label}" for label in range(data.train.Y.shape[1])]
    names[-1 - len(HOSTILE) : -1] = HOSTILE
    for part, rows in {"train": data.train, "test": data.test}.items():
        with (folder / f"{part}.csv").open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["text", "labels"])
            for counts, labels in zip(rows.X.toarray(), rows.Y.toarray(), strict=True):
                words = np.repeat(np.arange(len(counts)), counts.astype(int))
                text = " ".join(f"word{word}" for word in words)
                writer.writerow([text, "|".join(names[at] for at in np.flatnonzero(labels))])


def rankings(folder):
    """The bytes of every ranking file of the study."""
    root = folder / "results" / "study" / "rankings"
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*.ranking")}
