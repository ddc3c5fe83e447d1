"""Reading XC text, against scikit-learn's `load_svmlight_file`."""

from __future__ import annotations

import hashlib
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import CACHE, Report, Table, Timing, cpu_seconds, dataset, race, title
from tailwise.data.dataset import Rows
from tailwise.data.read import read_training
from tailwise.data.weighting import Weighting
from tailwise.utils.files import atomic

METHOD = """
Both read the training rows from the same file, which is in the page cache, into float32 features
and labels. Times are the median CPU seconds of three runs on one thread, each in a new process,
without imports. Memory is how far that process's peak rose while it read. scikit-learn is told
the width and the index base and skips the header; tailwise detects them, checks every id and
value, and also builds the label matrix. Values are the counts, or tf-idf with six decimals.
"""
CASES = [("wiki10-shaped", "tfidf"), ("wiki10-shaped", "raw")]


def run() -> Report:
    return Report("Reading XC text", METHOD, [Table("", [_compare(*case) for case in CASES])])


def _compare(name: str, weighting: str) -> dict[str, Any]:
    rows = dataset(name).train
    path = CACHE / f"{name}-{weighting}.txt"
    if not path.exists():
        _write(path, Rows(Weighting.fit(weighting, rows.X).apply(rows.X), rows.Y))
    contestants = {who: partial(_in_new_process, who, path) for who in ("ours", "peer")}
    ours, peer = race(contestants).values()
    return {
        "Data": title(name),
        "Values": "counts" if weighting == "raw" else "tf-idf",
        "File, MB": path.stat().st_size / 1e6,
        "tailwise, s": ours.seconds,
        "scikit-learn, s": peer.seconds,
        "Speed-up": peer.seconds / ours.seconds,
        "tailwise, MB": ours.result[0],
        "scikit-learn, MB": peer.result[0],
        "Same features": "yes" if ours.result[1] == peer.result[1] else "NO",
    }


def _write(path: Path, rows: Rows) -> None:
    X, Y = rows.X, rows.Y
    pair = "{}:{:.0f}" if np.all(X.data % 1 == 0) else "{}:{:.6f}"
    with atomic(path) as partial_file, partial_file.open("w") as out:
        print(*X.shape, Y.shape[1], file=out)
        for (a, b), (c, d) in zip(pairwise(Y.indptr), pairwise(X.indptr), strict=True):
            pairs = map(pair.format, X.indices[c:d].tolist(), X.data[c:d].tolist())
            print(",".join(map(str, Y.indices[a:b].tolist())), " ".join(pairs), file=out)


def _in_new_process(who: str, path: Path) -> Timing:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_read, who, path).result()


def _read(who: str, path: Path) -> Timing:
    """The time, with the rise in peak memory and a digest of the features as its result."""
    if who == "peer":
        from sklearn.datasets import load_svmlight_file

    def read() -> Any:
        if who == "ours":
            return read_training(path)[0].X
        with path.open("rb") as stream:
            known = {"n_features": int(stream.readline().split()[1]), "zero_based": True}
            return load_svmlight_file(stream, dtype=np.float32, multilabel=True, **known)[0]

    before = _peak_mb()
    seconds, X = cpu_seconds(read)
    rise = _peak_mb() - before
    X.eliminate_zeros()
    digest = hashlib.sha256(X.data)
    for part in (X.indices, X.indptr):
        digest.update(part.astype(np.int64))
    return Timing(seconds, (rise, digest.hexdigest()))


def _peak_mb() -> float:
    """From Linux's own count: `getrusage` would start from the parent's peak."""
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else np.nan
