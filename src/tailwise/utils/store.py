"""The one container behind every stored file: prepared data, shards, models and rankings.

A store is an uncompressed zip of `.npy` arrays and a `manifest.json` that holds the kind of file,
its format version and its plain values. Arrays sit in named groups that are read one at a time,
so a model need not fit in memory. Nothing is pickled, and equal content gives equal bytes.
"""

from __future__ import annotations

import errno
import io
import json
import math
import mmap
import os
import struct
import weakref
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from tailwise.errors import DamagedFile, TailwiseError, file_error
from tailwise.utils.files import PathLike, atomic
from tailwise.utils.outputs import check_output
from tailwise.utils.sparse import check_indices

#: A dict of NumPy arrays, sparse arrays (kept as CSR or CSC) and values that JSON can hold.
Group = dict[str, Any]

FORMAT_VERSIONS = {
    "dataset": 3,
    "ratings": 1,
    "shard": 6,
    "model": 6,
    "ranking": 1,
    "hits": 1,
    "vectors": 1,
}

_MANIFEST = "manifest.json"
_SPARSE_ARRAYS = ("data", "indices", "indptr")
_ALIGNMENT = 64
_CHUNK_BYTES = 1 << 22
_LOCAL_HEADER_BYTES = 30
_ZIP64_EXTRA_BYTES = 20
_PADDING_FIELD = 0xD935


class StoreWriter:
    """Adds groups to a store; see `write_store`."""

    def __init__(self, archive: zipfile.ZipFile, stream: IO[bytes]) -> None:
        self._archive, self._stream = archive, stream
        self.groups: dict[str, dict[str, Any]] = {}

    def add(self, name: str, group: Mapping[str, Any]) -> None:
        self.groups[name] = {key: self._add_value(f"{name}/{key}", group[key]) for key in group}

    def copy(self, source: Store, name: str) -> None:
        """Add a group of another store as it is, verifying its checksums on the way."""
        self.groups[name] = source.groups[name]
        with source.reporting_damage():
            for key, entry in source.groups[name].items():
                for member in _members(f"{name}/{key}", entry["type"]):
                    with self._open(member) as out:
                        out.writelines(source.chunks(member))

    def _add_value(self, member: str, value: Any) -> dict[str, Any]:
        if hasattr(value, "tocsr"):
            matrix = value if value.format == "csc" else value.tocsr()
            for name in _SPARSE_ARRAYS:
                self._add_array(f"{member}.{name}", getattr(matrix, name))
            return {"type": matrix.format, "shape": [int(size) for size in matrix.shape]}
        if isinstance(value, np.ndarray):
            self._add_array(member, value)
            return {"type": "array"}
        return {"type": "plain", "value": value}

    def _add_array(self, member: str, values: np.ndarray) -> None:
        with self._open(f"{member}.npy") as stream:
            npy.write_array(stream, np.asarray(values, order="C"), (1, 0), allow_pickle=False)

    def _open(self, member: str) -> IO[bytes]:
        info = zipfile.ZipInfo(member)
        # Pad the member's header so that its data is aligned when memory-mapped.
        header = _LOCAL_HEADER_BYTES + len(info.filename.encode()) + _ZIP64_EXTRA_BYTES + 4
        padding = -(self._stream.tell() + header) % _ALIGNMENT
        info.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
        return self._archive.open(info, "w", force_zip64=True)


@contextmanager
def write_store(path: PathLike, kind: str, meta: Mapping[str, Any]) -> Iterator[StoreWriter]:
    """Write a store atomically, group by group."""
    check_output(path, kind)
    with atomic(path) as partial, partial.open("wb") as stream, zipfile.ZipFile(stream, "w") as out:
        writer = StoreWriter(out, stream)
        yield writer
        version = FORMAT_VERSIONS[kind]
        manifest = {"tailwise": kind, "version": version, "meta": meta, "groups": writer.groups}
        out.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, default=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TailwiseError(f"A {type(value).__name__} cannot be stored: {value!r}.")


class Store:
    """A store opened for reading. It stays readable if its file is replaced or deleted.

    Every read names its own offset, so threads and forked processes can share a store.
    """

    def __init__(self, path: PathLike, kind: str) -> None:
        self.path, self.kind = Path(path), kind
        try:
            self._file = self.path.open("rb")
        except OSError as error:
            raise file_error(path, f"cannot be read ({error.strerror}).") from None
        weakref.finalize(self, self._file.close)
        try:
            self._size = os.fstat(self._file.fileno()).st_size
            self.members = {each.filename: each for each in zipfile.ZipFile(self._file).infolist()}
            manifest = json.loads(b"".join(self.chunks(_MANIFEST)))
            found, version = manifest["tailwise"], int(manifest["version"])
        except Exception:
            raise DamagedFile(path, f"not a tailwise {kind} file, or cut short.") from None
        if found != kind:
            raise file_error(path, f"a tailwise {found} file, where a {kind} file is needed.")
        if version > FORMAT_VERSIONS[kind]:
            raise file_error(
                path,
                f"written by a newer tailwise ({kind} format {version}; this one reads up to "
                f"{FORMAT_VERSIONS[kind]}). Upgrade tailwise.",
            )
        with self.reporting_damage():
            self.meta: dict[str, Any] = dict(manifest["meta"])
            self.groups: dict[str, dict[str, Any]] = dict(manifest["groups"])

    @contextmanager
    def reporting_damage(self) -> Iterator[None]:
        """Blame the file for anything that goes wrong while its content is taken apart."""
        try:
            yield
        except (DamagedFile, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno != errno.EINVAL:
                raise  # The disk is at fault; a bad offset in the file gives EINVAL.
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise DamagedFile(self.path, f"this {self.kind} file is damaged ({cause}).") from None

    def read(self, name: str, *, mapped: bool = False) -> Group:
        """Read a group, or map it read-only. Either way its checksums and indices are verified."""
        group: Group = {}
        with self.reporting_damage():
            for key, entry in self.groups[name].items():
                members = _members(f"{name}/{key}", entry["type"])
                arrays = [self._array(member, mapped) for member in members]
                if entry["type"] in ("csr", "csc"):
                    group[key] = _sparse_array(entry["type"], tuple(entry["shape"]), *arrays)
                else:
                    group[key] = arrays[0] if arrays else entry["value"]
        return group

    def chunks(self, member: str, into: np.ndarray | None = None) -> Iterator[memoryview]:
        """A member's bytes, which also fill `into` if given. The end verifies their checksum."""
        (start, size), checksum = self._span(member), 0
        for done in range(0, size, _CHUNK_BYTES):
            length = min(_CHUNK_BYTES, size - done)
            chunk = (np.empty(length, np.uint8) if into is None else into[done:][:length]).data
            if os.preadv(self._file.fileno(), [chunk], start + done) != length:
                raise ValueError(f"{member} is cut short")
            checksum = zlib.crc32(chunk, checksum)
            yield chunk
        if checksum != self.members[member].CRC:
            raise ValueError(f"{member} fails its checksum")

    def verify(self, member: str, into: np.ndarray | None = None) -> None:
        for _ in self.chunks(member, into):
            pass

    def _span(self, member: str) -> tuple[int, int]:
        """Where a member's bytes start in the file, and how many there are."""
        info = self.members[member]
        start = info.header_offset + _LOCAL_HEADER_BYTES
        start += sum(struct.unpack("<HH", os.pread(self._file.fileno(), 4, start - 4)))
        if start + info.file_size > self._size:
            raise ValueError(f"{member} is cut short")
        return start, info.file_size

    def _array(self, member: str, mapped: bool) -> np.ndarray:
        start, size = self._span(member)
        if mapped:
            self.verify(member)
            memory = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
            content = np.frombuffer(memory, np.uint8, size, start)
        else:
            self.verify(member, content := np.empty(size, np.uint8))
        header = io.BytesIO(content[:1024].tobytes())
        npy.read_magic(header)
        shape, fortran_order, dtype = npy.read_array_header_1_0(header)
        if fortran_order or header.tell() + math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{member} does not have the layout that it claims")
        return np.frombuffer(content.data, dtype, offset=header.tell()).reshape(shape)


def _members(value: str, kind: str) -> list[str]:
    """The arrays that hold a value of a group."""
    of_sparse = [f"{value}.{name}.npy" for name in _SPARSE_ARRAYS]
    return {"plain": [], "array": [f"{value}.npy"], "csr": of_sparse, "csc": of_sparse}[kind]


def _sparse_array(
    layout: str, shape: tuple[int, int], data: np.ndarray, indices: np.ndarray, starts: np.ndarray
) -> Any:
    from scipy import sparse  # Merging shards needs no SciPy, and is quicker than importing it.

    check_indices(layout, shape, data, indices, starts)
    build = sparse.csr_array if layout == "csr" else sparse.csc_array
    return build((data, indices, starts), shape=shape)
