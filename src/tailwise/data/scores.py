"""Read any tool's predictions, and write rankings as XC score text or as CSV with label names."""

from __future__ import annotations

import bz2
import csv
import gzip
import lzma
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse

from tailwise._files import PathLike, atomic
from tailwise.data.dataset import Dataset, Schema
from tailwise.data.formats import arrays, score_lines, source
from tailwise.data.formats.content import Columns, csr
from tailwise.data.formats.detect import detect
from tailwise.data.formats.options import Options, check_options
from tailwise.data.interpret import align, layout, score_matrices, score_tables
from tailwise.errors import TailwiseError, file_error
from tailwise.ranking.ranking import Ranking

_COMPRESSORS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_predictions(path: PathLike, dataset: Dataset, **options: Any) -> sparse.csr_array:
    """The test rows × labels scores in a file. Zeros and negatives are stored too."""
    if skipped := dataset.skipped_test_rows:
        # The predictions may answer the test file's empty rows too, as `tailwise predict` does.
        whole = replace(dataset, test=dataset.test.with_empty_rows(skipped), skipped_test_rows=[])
        with suppress(TailwiseError):
            kept = np.delete(np.arange(len(whole.test)), skipped)
            return read_predictions(path, whole, **options)[kept]
    n_rows, n_labels = dataset.test.Y.shape
    columns = _read(Path(path), dataset, Options(**check_options(options), like=dataset.schema))
    if (columns := columns.without_trailing_blanks(n_rows)).rows != n_rows:
        raise file_error(path, f"it has scores for {columns.rows} rows, but the data has {n_rows}.")
    columns.refuse(np.isnan(columns.matrix.data), "label", "has the score NaN.")
    columns.refuse_repeats("label")
    matrix = columns.matrix
    return csr(matrix.data, matrix.indices, np.diff(matrix.indptr), n_labels)


def _read(path: Path, dataset: Dataset, options: Options) -> Columns:
    format = detect(path, options)
    top = source.first_lines(path) if format in ("xc", "dense", "csv", "fasttext") else []
    if entry := score_lines.pattern(top, format):
        table = score_lines.read_lines(path, entry, len(dataset.test), options)
        return score_tables.read_table(table, dataset, options)
    numbers = top and top[0] and layout.NUMBERS.fullmatch(top[0])
    if numbers and (format != "xc" or top[0].startswith((",", "0,1,2"))):
        # Whether the first line of numbers is a header shows in how many lines there are.
        lines = source.read_text(path, options).strip().count("\n") + 1
        has_header = lines == len(dataset.test) + 1 and "." not in top[0]
        format = "csv" if has_header else format.replace("csv", "dense")
    if format in ("xc", "libsvm"):
        return score_matrices.from_text(path, dataset, options)
    if format in arrays.FORMATS:
        return score_matrices.from_arrays(path, format, dataset, options)
    table = layout.open_table(path, format, ("row", "id", "label", "labels", "score"), options)
    return score_tables.read_table(table, dataset, options)


def write_scores(path: PathLike, ranking: Ranking, n_labels: int, schema: Schema) -> None:
    """Write `rows labels`, then each row's `label:score`, best first, with the input's ids."""
    ids = align.names_as_ids(schema.label_names)
    width = n_labels if ids is None else int(ids.max()) + 1
    labels = ranking.labels + schema.label_base if ids is None else ids[ranking.labels]
    with writing(path) as out:
        out.write(f"{len(labels)} {width}\n")
        for row in _scored(labels, ranking.scores):
            out.write(" ".join(f"{label}:{score}" for label, score in row) + "\n")


def write_named_scores(
    path: PathLike,
    ranking: Ranking,
    n_labels: int,
    schema: Schema,
    ids: Sequence[str] | None = None,
) -> None:
    """Write CSV of `row,rank,label,score` and any `id`, with rows from 0 and text kept as text."""
    names = schema.label_names
    with writing(path) as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(["row", "rank", "label", "score"] + ["id"] * bool(ids))
        for row, scored in enumerate(_scored(ranking.labels, ranking.scores)):
            key = [ids[row] and score_tables.guarded(ids[row])] if ids else []
            for rank, (label, score) in enumerate(scored, 1):
                name = score_tables.guarded(names[label]) if names else label + schema.label_base
                writer.writerow([row, rank, name, score, *key])
            if not scored:
                writer.writerow([row, "", "", "", *key])


@contextmanager
def writing(path: PathLike) -> Iterator[IO[str]]:
    """A text file, compressed if its name says so, that appears only once it is whole."""
    opener: Any = _COMPRESSORS.get(Path(path).suffix.lower(), open)
    with atomic(path) as partial, opener(partial, "wt", encoding="utf-8", newline="") as out:
        yield out


def _scored(labels: np.ndarray, scores: np.ndarray) -> Iterator[list[tuple[int, str]]]:
    """Each row's scored labels, with the shortest digits that give the same score back."""
    for ids, values in zip(labels, scores, strict=True):
        kept = values > -np.inf
        yield list(zip(ids[kept].tolist(), map(str, values[kept]), strict=True))
