"""Read the `.zip` and `.tar.gz` archives of the catalogue. Nothing is unpacked to disk."""

from __future__ import annotations

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, as_features, as_labels
from tailwise.data.verify import BadFile, check_counts
from tailwise.errors import TailwiseError
from tailwise.utils.sparse import checked

#: The match of a member's name, and the member's content.
_Members = Iterator[tuple[re.Match[str], bytes]]


def read_archive(path: Path, members: Sequence[str], counts: Mapping[str, int]) -> Dataset:
    """Read a data set from four SciPy sparse files in a `.tar.gz`, and check its `counts`.

    `members` name the training features and labels, and then the test features and labels.
    """
    pattern = re.compile("|".join(map(re.escape, members)))
    files = _tar_files(path, pattern, refuse_unsafe=True)
    found = {name[0]: _matrix(name[0], content) for name, content in files}
    if lacking := [member for member in members if member not in found]:
        raise BadFile(f"the archive does not hold {lacking[0]}")
    X, Y, test_X, test_Y = (found[member] for member in members)
    if (X.shape[1], Y.shape[1]) != (test_X.shape[1], test_Y.shape[1]):
        raise BadFile("its training and test matrices differ in their numbers of columns")
    try:
        dataset = Dataset(
            Rows(as_features(X), as_labels(Y)), Rows(as_features(test_X), as_labels(test_Y))
        )
    except TailwiseError as error:
        raise BadFile(f"its matrices are not valid ({error})") from None
    expected = dict(counts)
    if expected.get("training non-zeros") == X.nnz:
        del expected["training non-zeros"]  # SciPy's count includes stored zeros, which we drop.
    check_counts(dataset, expected)
    return dataset


def matching_files(path: Path, pattern: re.Pattern[str]) -> _Members:
    """Yield each file of a `.zip` or `.tar.gz` archive whose name matches the pattern."""
    with path.open("rb") as stream:
        is_zip = stream.read(2) == b"PK"
    return _zip_files(path, pattern) if is_zip else _tar_files(path, pattern)


def _zip_files(path: Path, pattern: re.Pattern[str]) -> _Members:
    try:
        with zipfile.ZipFile(path) as archive:
            for name in filter(None, map(pattern.fullmatch, archive.namelist())):
                yield name, archive.read(name[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BadFile(f"it is cut short, damaged or not a .zip archive ({error})") from None


def _tar_files(path: Path, pattern: re.Pattern[str], *, refuse_unsafe: bool = False) -> _Members:
    """`refuse_unsafe` rejects members that would harm a user who unpacks the archive later."""
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                place = PurePosixPath(member.name.replace("\\", "/"))
                if refuse_unsafe and (place.is_absolute() or ".." in place.parts):
                    raise BadFile(f"the archive's member {member.name!r} lies outside its folder")
                if refuse_unsafe and not (member.isfile() or member.isdir()):
                    raise BadFile(f"the archive's member {member.name!r} is a link or special file")
                name = member.isfile() and pattern.fullmatch(str(place))
                if name and (file := archive.extractfile(member)):
                    yield name, file.read()
            while stream.read(1 << 20):  # gzip verifies its own checksum only at the very end.
                pass
    except (EOFError, gzip.BadGzipFile, tarfile.TarError, zlib.error) as error:
        raise BadFile(f"it is cut short, damaged or not a .tar.gz archive ({error})") from None


def _matrix(name: str, content: bytes) -> sparse.csr_array:
    try:
        return sparse.csr_array(checked(sparse.load_npz(io.BytesIO(content)), name))
    except MemoryError:
        raise
    except Exception:
        raise BadFile(f"the archive's member {name} is not a valid SciPy sparse file") from None
