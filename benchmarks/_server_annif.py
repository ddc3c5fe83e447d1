"""Annif in an environment of its own: installing it, training a project, and its server."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import CACHE, Unavailable
from tailwise.data.dataset import Dataset
from tailwise.pipeline.digest import short_digest
from tailwise.utils.files import remove

VERSION = "1.5.0"
#: The project's id on both servers, and the number of labels that every request asks for.
PROJECT, LIMIT = "model", 10
_INSTALLS = (f"annif[omikuji]=={VERSION}", "uvicorn[standard]")
_HOME = CACHE.resolve() / "server" / "annif"
_CONFIG = f"""\
[{PROJECT}]
name={PROJECT}
language=en
backend=omikuji
analyzer=simple
vocab=labels
limit={LIMIT}
"""
#: Annif would download NLTK's sentence splitter. An untrained one needs no network.
_WRITE_SPLITTER = """
import os
from nltk.tokenize import punkt
folder = os.path.join(os.environ["NLTK_DATA"], "tokenizers", "punkt_tab", "english")
os.makedirs(folder, 0o700, exist_ok=True)
punkt.save_punkt_params(punkt.PunktParameters(), folder)
"""


def trained(name: str, data: Dataset, uris: list[str]) -> Path:
    """The folder of a project that was trained on the data set's training rows."""
    _install()
    folder = CACHE / "server" / name / "annif"
    done = folder / short_digest([_INSTALLS, _CONFIG, data.train.X.nnz, uris])
    if done.exists():
        return folder
    print(f"Training Annif on {name} ...", file=sys.stderr, flush=True)
    remove(folder)
    folder.mkdir(parents=True)
    (folder / "projects.cfg").write_text(_CONFIG)
    with (folder / "labels.tsv").open("w", encoding="utf-8") as out:
        for uri, text in zip(uris, data.schema.label_texts, strict=True):
            print(f"<{uri}>", " ".join(text.split()) or uri, sep="\t", file=out)
    with (folder / "train.jsonl").open("w") as out:
        for text, labels in zip(data.train.texts, data.train.Y.tolil().rows, strict=True):
            subjects = [{"uri": uris[label]} for label in labels]
            print(json.dumps({"text": text, "subjects": subjects}), file=out)
    for words in (
        ["load-vocab", "labels", "labels.tsv", "--language", "en"],
        ["train", PROJECT, "train.jsonl", "--jobs", "1"],
    ):
        command = [_HOME / "bin" / "annif", *words]
        subprocess.run(command, cwd=folder, env=environment(), stdout=sys.stderr, check=True)
    done.touch()
    return folder


def server_command(port: int) -> list[str]:
    """To be run in a project's folder. These are uvicorn's fastest settings."""
    return [
        *(str(_HOME / "bin" / "uvicorn"), "--factory", "annif:create_app", "--port", str(port)),
        *("--loop", "uvloop", "--http", "httptools", "--no-access-log", "--log-level", "warning"),
    ]


def environment() -> dict[str, str]:
    threads = dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
    return os.environ | threads | {"NLTK_DATA": str(_HOME / "nltk_data")}


def _install() -> None:
    python, done = _HOME / "bin" / "python", _HOME / short_digest(_INSTALLS)
    if done.exists():
        return
    for command in (
        [sys.executable, "-m", "venv", _HOME],
        [python, "-m", "pip", "install", "-q", *_INSTALLS],
        [python, "-c", _WRITE_SPLITTER],
    ):
        if subprocess.run(command, env=environment(), check=False).returncode:
            raise Unavailable("pip could not install Annif.")
    done.touch()
