"""The jobs from a data set's name or files to a prepared split."""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from tailwise.data import catalogue
from tailwise.data.sources import files_read
from tailwise.errors import DamagedFile
from tailwise.pipeline import Config
from tailwise.pipeline.job import Job, Needs, checksum
from tailwise.pipeline.ledger import Ledger
from tailwise.pipeline.records import read_record
from tailwise.pipeline.study import DataSpec, Study
from tailwise.text.pretrained import MAX_TOKENS
from tailwise.utils.files import remove

#: Enough for a forecast.
_CHARACTERS_PER_NONZERO, _TOKENS_PER_NONZERO, _TOKENS_PER_LABEL = 8, 2, 10


def preparation_job(ledger: Ledger, study: Study, spec: DataSpec, split: str) -> Job:
    name, entry = spec.name, catalogue.CATALOGUE.get(spec.name)
    inputs: Config = {"files": spec.own_files()}
    settings: Config
    if spec.own:
        function, settings = "prepare_own", {"own": spec.own}
    elif entry:
        function, settings = "prepare_listed", {"dataset": name, "split": split}
        inputs["files"] = list(map(str, catalogue.in_mirror(name, study.mirror)))
        inputs["found"] = _download(ledger, study, name, split, inputs).outputs["found"]
        # What is pinned decides the content, wherever the files lie and however they came.
        ledger.identities[inputs["found"]] = str(asdict(entry))
        if spec.label_text is not None:
            settings |= {"label_text": spec.label_text, "options": spec.label_text_options}
            inputs["files"] = [*inputs["files"], *map(str, files_read([], settings))]
    else:
        ratings, shape = spec.kind == "ratings", "demo" if name == "synthetic" else name
        function = "prepare_generated"
        settings = {"shape": study.config["controlled"]["simulated"] if ratings else shape}
    megabytes = sum(Path(x).stat().st_size for x in inputs["files"] if ledger.checksum(x)) / 1e6
    needs = Needs(seconds=megabytes / 10, shared_mb=1500 + 20 * megabytes)
    place = {"dataset": name, "split": split}
    return ledger.add("prepare", place, [f"jobs.preparing:{function}"], inputs, settings, needs)


def _download(ledger: Ledger, study: Study, name: str, split: str, inputs: Config) -> Job:
    place = {"dataset": name, "group": catalogue.group_of(split)}
    folder = str(ledger.folder.with_name("downloads") / name)
    where = {"mirror": study.mirror, "folder": folder, "addresses": study.config["addresses"]}
    code = ["jobs.downloading:download"]
    return ledger.add("download", place, code, dict(inputs), place | where, Needs())


def discard_if_damaged(job: Job) -> None:
    """Remove what a `prepare` job wrote unless it is whole, so that the job runs again."""
    data, status = job.outputs["data"], job.outputs["status"]
    with suppress(DamagedFile, FileNotFoundError):
        if read_record(status)["sha256"] == checksum(data):
            return
    if present := [path for path in map(Path, (data, status)) if path.exists()]:
        print(f"{data} is damaged, and will be prepared again.", file=sys.stderr)
        remove(*present)


def listed_status(spec: DataSpec, split: str = "default") -> Config | None:
    """A stand-in for the status of a data set whose size the catalogue gives, to foresee costs."""
    entry = None if spec.own else catalogue.CATALOGUE.get(spec.name)
    if not (entry and entry.nonzeros):
        return None
    rows, test_rows, features, labels = (
        entry.shape[key] for key in ("training rows", "test rows", "features", "labels")
    )
    size = {"rows": rows, "test_rows": test_rows, "features": features, "labels": labels}
    size |= {"nonzeros": entry.nonzeros, "positives": entry.positives}
    size |= {"named_labels": labels * spec.setup.has_label_text}
    size |= {"characters": _CHARACTERS_PER_NONZERO * entry.nonzeros * entry.is_corpus}
    status = {"size": size, "seen_labels": labels, "text": entry.is_corpus, "sha256": ""}
    if not (entry.is_corpus and spec.setup.has_label_text):
        return status
    per_row = min(MAX_TOKENS, _TOKENS_PER_NONZERO * entry.nonzeros / rows)
    tokens = per_row * (rows + test_rows) + _TOKENS_PER_LABEL * labels
    # A further split has few texts that the default lacks.
    texts = {
        "sha256": "",
        "count": rows + test_rows + labels,
        "tokens": tokens * (split == "default"),
    }
    return status | {"texts": texts}
