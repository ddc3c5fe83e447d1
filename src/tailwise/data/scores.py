"""Read any tool's scores, and write rankings as XC score text or as CSV with label names."""

from __future__ import annotations

import bz2
import csv
import gzip
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from tailwise._files import PathLike, atomic
from tailwise.data.dataset import Dataset, Schema
from tailwise.data.formats import align, mat, named_scores, npz, xc
from tailwise.data.formats.content import Columns, csr
from tailwise.data.formats.detect import detect
from tailwise.data.formats.load import without_trailing_blanks
from tailwise.data.formats.matrices import as_columns
from tailwise.data.formats.options import Options, check_options
from tailwise.errors import file_error

if TYPE_CHECKING:
    from tailwise.ranking.ranking import Ranking

_COMPRESSORS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_predictions(path: PathLike, dataset: Dataset, **options: Any) -> sparse.csr_array:
    """Any tool's scores for the test rows of `dataset`, as a rows × labels matrix."""
    check_options(options)
    return read_scores(path, len(dataset.test), dataset.test.Y.shape[1], dataset.schema)


def read_scores(
    path: PathLike, n_rows: int, n_labels: int, schema: Schema | None = None
) -> sparse.csr_array:
    """A rows × labels matrix that stores each score in the file, zeros and negatives included."""
    path, schema = Path(path), schema or Schema()
    format = detect(path)
    if format in ("npz", "mat"):
        columns = _binary(path, format)
    elif named_scores.has_names(path, format):
        columns = named_scores.read_named(path, format, n_rows, _names(schema, n_labels))
    else:
        columns = _text(path, n_labels, schema)
    columns = without_trailing_blanks(columns, n_rows)
    if columns.rows != n_rows:
        raise file_error(path, f"it has scores for {columns.rows} rows, but the data has {n_rows}.")
    if columns.width > n_labels:
        cause = f"the data has {n_labels} labels. Check `label_base` and `label_count`."
        columns.refuse(columns.matrix.indices >= n_labels, "label", f"is out of range: {cause}")
        raise file_error(path, f"it has scores for {columns.width} labels, but {cause}")
    columns.refuse(np.isnan(columns.matrix.data), "label", "has the score NaN.")
    columns.refuse_repeats("label")
    matrix = columns.matrix
    return csr(matrix.data, matrix.indices, np.diff(matrix.indptr), n_labels)


def write_scores(
    path: PathLike, ranking: Ranking, n_labels: int, schema: Schema | None = None
) -> None:
    """Write `rows labels`, then each row's `label:score`, best first, with the input's ids."""
    schema = schema or Schema()
    ids = align.names_as_ids(schema.label_names)
    width = n_labels if ids is None else int(ids.max()) + 1
    labels = ranking.labels + schema.label_base if ids is None else ids[ranking.labels]
    with _writing(path) as out:
        out.write(f"{len(labels)} {width}\n")
        for row in _scored(labels, ranking.scores):
            out.write(" ".join(f"{label}:{score}" for label, score in row) + "\n")


def write_named_scores(
    path: PathLike, ranking: Ranking, n_labels: int, schema: Schema | None = None
) -> None:
    """Write CSV of `row,rank,label,score`, with rows from 0 and names that stay text."""
    names = _names(schema or Schema(), n_labels)
    with _writing(path) as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(["row", "rank", "label", "score"])
        for row, scored in enumerate(_scored(ranking.labels, ranking.scores)):
            for rank, (label, score) in enumerate(scored, 1):
                writer.writerow([row, rank, named_scores.guarded(names[label]), score])
            if not scored:
                writer.writerow([row, "", "", ""])


@contextmanager
def _writing(path: PathLike) -> Iterator[IO[str]]:
    """A text file, compressed if its name says so, that appears only once it is whole."""
    opener: Any = _COMPRESSORS.get(Path(path).suffix.lower(), open)
    with atomic(path) as partial, opener(partial, "wt", encoding="utf-8", newline="") as out:
        yield out


def _scored(labels: np.ndarray, scores: np.ndarray) -> Iterator[list[tuple[int, str]]]:
    """Each row's scored labels, with the shortest digits that give the same score back."""
    for ids, values in zip(labels, scores, strict=True):
        kept = values > -np.inf
        yield list(zip(ids[kept].tolist(), map(str, values[kept]), strict=True))


def _names(schema: Schema, n_labels: int) -> list[str]:
    return schema.label_names or [str(each + schema.label_base) for each in range(n_labels)]


def _binary(path: Path, format: str) -> Columns:
    matrices = (npz if format == "npz" else mat).load_matrices(path)
    if len(matrices) != 1:
        raise file_error(path, f"expected one matrix of scores, but it holds {len(matrices)}.")
    (values,) = matrices.values()
    columns = as_columns(path, values)
    if sparse.issparse(values):
        return columns
    # In a dense matrix, a zero is a score too.
    rows, width = values.shape
    ids, counts = np.tile(np.arange(width, dtype=np.int32), rows), np.full(rows, width)
    return replace(columns, matrix=csr(values.astype(np.float64).ravel(), ids, counts, width))


def _text(path: Path, n_labels: int, schema: Schema) -> Columns:
    lines, header = xc.parse_file(path, Options(), np.float64)
    cause = "expected lines of label:score, but this looks like a data file."
    if header and len(header.widths) > 1:
        raise file_error(path, cause, header.line)
    if lines.bare.size and lines.ids.size:
        raise file_error(path, cause, int(lines.numbers[np.argmax(lines.bare_counts > 0)]))
    if lines.bare.size:  # Labels without scores are ranked as they are listed.
        ends = np.repeat(np.cumsum(lines.bare_counts), lines.bare_counts)
        places = (ends - np.arange(lines.bare.size)).astype(np.float64)
        lines = replace(lines, ids=lines.bare, values=places, pair_counts=lines.bare_counts)
    columns = xc.one_matrix(lines, header)
    ids = align.names_as_ids(schema.label_names)
    if ids is None:
        return xc.from_base(columns, "label", schema.label_base)
    written, order = columns.matrix.indices, np.argsort(ids)
    columns.refuse(~np.isin(written, ids), "label", "is not one of the data's labels.")
    positions = order[np.searchsorted(ids, written, sorter=order)]
    matrix = csr(columns.matrix.data, positions, np.diff(columns.matrix.indptr), n_labels)
    return replace(columns, matrix=matrix, names=schema.label_names)
