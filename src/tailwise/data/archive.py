"""Read a `.tar.gz`, and a data set of SciPy sparse files in one. Nothing is unpacked to disk."""

from __future__ import annotations

import gzip
import io
import tarfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, as_features, as_labels
from tailwise.data.verify import BadFile, check_counts
from tailwise.errors import TailwiseError
from tailwise.utils.sparse import checked


def read_archive(path: Path, members: Sequence[str], counts: Mapping[str, int]) -> Dataset:
    """`members` name the training features and labels, then the test features and labels.

    The data must have the given `counts`.
    """
    found = _matrices(path, members)
    for member in members:
        if member not in found:
            raise BadFile(f"the archive does not hold {member}")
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


def archive_members(
    path: Path, wanted: Callable[[str], object]
) -> Iterator[tuple[tarfile.TarInfo, bytes | None]]:
    """Each member, with its content if it is a file whose name is `wanted`."""
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                taken = member.isfile() and wanted(member.name)
                file = archive.extractfile(member) if taken else None
                yield member, file.read() if file else None
            while stream.read(1 << 20):  # gzip verifies its own checksum only at the very end.
                pass
    except (EOFError, gzip.BadGzipFile, tarfile.TarError, zlib.error) as error:
        raise BadFile(f"it is cut short, damaged or not a .tar.gz archive ({error})") from None


def _matrices(path: Path, wanted: Sequence[str]) -> dict[str, sparse.csr_array]:
    found = {}
    for member, content in archive_members(path, lambda name: str(_path(name)) in wanted):
        name = _safe_name(member)
        if content is not None:
            found[name] = _matrix(name, content)
    return found


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def _safe_name(member: tarfile.TarInfo) -> str:
    """Refuse what would harm a user who unpacks the archive that we have kept."""
    name = _path(member.name)
    if name.is_absolute() or ".." in name.parts:
        raise BadFile(f"the archive's member {member.name!r} lies outside its folder")
    if not (member.isfile() or member.isdir()):
        raise BadFile(f"the archive's member {member.name!r} is a link or a special file")
    return str(name)


def _matrix(name: str, content: bytes) -> sparse.csr_array:
    try:
        return sparse.csr_array(checked(sparse.load_npz(io.BytesIO(content)), name))
    except MemoryError:
        raise
    except Exception:
        raise BadFile(f"the archive's member {name} is not a valid SciPy sparse file") from None
