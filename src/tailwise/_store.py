"""The one container behind every stored file: prepared data, shards, models and rankings.

A store is an uncompressed zip of `.npy` arrays and a `manifest.json` that holds the kind of file,
its format version and its plain values. Arrays sit in named groups that are read one at a time,
so a model need not fit in memory. Nothing is pickled, and equal content gives equal bytes.
"""

from __future__ import annotations

import errno
import json
import math
import mmap
import shutil
import struct
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from tailwise._files import PathLike, atomic
from tailwise.errors import TailwiseError, file_error

#: A dict of NumPy arrays, sparse arrays (kept as CSR or CSC) and values that JSON can hold.
Group = dict[str, Any]

FORMAT_VERSIONS = {"dataset": 1, "shard": 1, "model": 1, "ranking": 1, "hits": 1, "ratings": 1}

_MANIFEST = "manifest.json"
_SPARSE_ARRAYS = ("data", "indices", "indptr")
_ALIGNMENT = 64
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
        for member in source._archive.namelist():
            if member.startswith(f"{name}/"):
                with source.reporting_damage(), self._open(member) as out:
                    shutil.copyfileobj(source._archive.open(member), out, 1 << 22)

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
    """A store opened for reading. It stays readable if its file is replaced or deleted."""

    def __init__(self, path: PathLike, kind: str) -> None:
        self.path, self.kind = Path(path), kind
        try:
            self._archive = zipfile.ZipFile(self.path)
            manifest = json.loads(self._archive.read(_MANIFEST))
            found, version = manifest["tailwise"], int(manifest["version"])
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise file_error(path, f"cannot be read ({error.strerror}).") from None
        except Exception:
            raise file_error(path, f"not a tailwise {kind} file, or cut short.") from None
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
        except (TailwiseError, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno != errno.EINVAL:
                raise  # The disk is at fault; a bad offset in the file gives EINVAL.
            raise file_error(self.path, f"this {self.kind} file is damaged ({error}).") from None

    def read(self, name: str, *, mapped: bool = False) -> Group:
        """Read a group and verify its checksums, or map it read-only without verifying."""
        load = self._map_array if mapped else self._read_array
        group: Group = {}
        with self.reporting_damage():
            for key, entry in self.groups[name].items():
                if entry["type"] == "plain":
                    group[key] = entry["value"]
                elif entry["type"] == "array":
                    group[key] = load(f"{name}/{key}.npy")
                else:
                    arrays = tuple(load(f"{name}/{key}.{part}.npy") for part in _SPARSE_ARRAYS)
                    group[key] = _sparse_array(entry["type"], arrays, tuple(entry["shape"]))
        return group

    def _read_array(self, member: str) -> np.ndarray:
        with self._archive.open(member) as stream:
            self._array_header(stream, member)
            stream.seek(0)
            return npy.read_array(stream, allow_pickle=False)

    def _map_array(self, member: str) -> np.ndarray:
        with self._archive.open(member) as stream:
            shape, dtype = self._array_header(stream, member)
            skip = stream.tell()
        assert self._archive.fp is not None
        memory = mmap.mmap(self._archive.fp.fileno(), 0, access=mmap.ACCESS_READ)
        start = self._archive.getinfo(member).header_offset + _LOCAL_HEADER_BYTES
        start += sum(struct.unpack_from("<HH", memory, start - 4))  # Name and extra field.
        return np.frombuffer(memory, dtype, math.prod(shape), start + skip).reshape(shape)

    def _array_header(self, stream: IO[bytes], member: str) -> tuple[tuple[int, ...], np.dtype]:
        npy.read_magic(stream)
        shape, _, dtype = npy.read_array_header_1_0(stream)
        info = self._archive.getinfo(member)
        if stream.tell() + math.prod(shape) * dtype.itemsize != info.compress_size:
            raise ValueError(f"{member} does not have the size that it claims")
        return shape, dtype


def _sparse_array(layout: str, arrays: tuple[np.ndarray, ...], shape: tuple[int, ...]) -> Any:
    from scipy import sparse  # Merging shards needs no SciPy, and is quicker than importing it.

    matrix = {"csr": sparse.csr_array, "csc": sparse.csc_array}[layout](arrays, shape=shape)
    matrix.check_format()  # Native code trusts these indices.
    return matrix
