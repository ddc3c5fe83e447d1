"""The numeric and sparse matrices of a MATLAB level 5 file, at the top or in structs.

`scipy.io.loadmat` trusts the sizes and type codes in a file, so a damaged one can end the process.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.data.formats import limits, source
from tailwise.data.formats.content import Content
from tailwise.data.formats.matrices import from_matrices
from tailwise.data.formats.npz import compressed
from tailwise.data.formats.options import Options
from tailwise.errors import TailwiseError, file_error

_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_NUMBERS |= {12: "i8", 13: "u8"}
_MATRIX, _COMPRESSED = 14, 15
_STRUCT, _SPARSE, _DENSE = 2, 5, range(6, 16)
_LOGICAL, _COMPLEX = 0x200, 0x800
_Element = tuple[int, memoryview]


def read_mat(path: Path, options: Options) -> Content:
    return from_matrices(path, load_matrices(path), "mat")


def load_matrices(path: Path) -> dict[str, Any]:
    data = source.read_bytes(path)
    if data[124:128] not in (b"\x00\x01IM", b"\x01\x00MI"):
        raise file_error(path, "only level 5 MAT-files are read. In MATLAB, save it with -v7.")
    reader = _Reader(path, "<" if data[126:128] == b"IM" else ">")
    try:
        for kind, body in reader.elements(memoryview(data)[128:]):
            for inner in reader.inflated(body) if kind == _COMPRESSED else [(kind, body)]:
                reader.add(inner)
    except TailwiseError:
        raise
    except (ValueError, KeyError, IndexError, StopIteration, struct.error, zlib.error) as error:
        raise file_error(path, f"this MAT-file is cut or damaged ({error}).") from None
    return reader.matrices


class _Reader:
    def __init__(self, path: Path, byte_order: str) -> None:
        self.path, self.byte_order = path, byte_order
        self.matrices: dict[str, Any] = {}
        self.expanded = 0

    def elements(self, data: memoryview) -> Iterator[_Element]:
        at = 0
        while at < len(data):
            kind, size = struct.unpack_from(f"{self.byte_order}II", data, at)
            if kind >> 16:  # A small element packs its size and data into its tag.
                yield kind & 0xFFFF, data[at + 4 : at + 8][: kind >> 16]
                size = 0
            elif at + 8 + size > len(data):
                raise ValueError("an element runs past its end")
            else:
                yield kind, data[at + 8 : at + 8 + size]
            at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)

    def inflated(self, packed: memoryview) -> Iterator[_Element]:
        size, inflater = self.path.stat().st_size, zlib.decompressobj()
        data = inflater.decompress(packed, limits.most_expanded(size) - self.expanded + 1)
        self.expanded += len(data)
        limits.check_expansion(self.path, size, self.expanded)
        if not inflater.eof:
            raise ValueError("its compressed data ends early")
        return self.elements(memoryview(data))

    def numbers(self, element: _Element) -> np.ndarray:
        return np.frombuffer(element[1], self.byte_order + _NUMBERS[element[0]])

    def integers(self, element: _Element) -> np.ndarray:
        numbers = self.numbers(element)
        if numbers.dtype.kind == "f":
            raise ValueError("a size or index is not a whole number")
        return numbers

    def add(self, element: _Element, field: str | None = None) -> None:
        """Keep a variable if it is a matrix, and the matrices in it if it is a struct."""
        if element[0] != _MATRIX:
            raise ValueError("a variable has an unknown type")
        if not element[1]:
            return
        parts = self.elements(element[1])
        flags = int(self.integers(next(parts))[0])
        kind = flags & 0xFF
        if flags & _COMPLEX or kind not in (_STRUCT, _SPARSE, *_DENSE):
            return
        shape = tuple(self.integers(next(parts)).tolist())
        own_name = bytes(next(parts)[1]).decode("latin-1")
        if len(shape) != 2:
            return
        if min(shape) < 0:
            raise ValueError("a size is negative")
        if kind == _STRUCT:
            if shape == (1, 1) and field is None:
                self.add_fields(parts, own_name)
        elif kind == _SPARSE:
            self.matrices[field or own_name] = self.sparse(parts, shape, bool(flags & _LOGICAL))
        else:
            self.matrices[field or own_name] = self.numbers(next(parts)).reshape(shape, order="F")

    def add_fields(self, parts: Iterator[_Element], struct_name: str) -> None:
        length, names = int(self.integers(next(parts))[0]), bytes(next(parts)[1])
        # The structs `train` and `test` may each have an X and a Y.
        prefix = struct_name if struct_name.lower() in ("train", "test", "trn", "tst") else ""
        for at, part in zip(range(0, len(names), length), parts, strict=True):
            self.add(part, prefix + names[at : at + length].partition(b"\0")[0].decode("latin-1"))

    def sparse(self, parts: Iterator[_Element], shape: tuple[int, int], logical: bool) -> Any:
        ids, starts = self.integers(next(parts)), self.integers(next(parts))
        count = int(starts[-1])
        ids = ids[:count]
        # MATLAB tags the bytes of a logical matrix as doubles.
        values = np.ones(len(ids)) if logical else self.numbers(next(parts))[:count]
        return compressed("csc", values.astype(np.float64), ids, starts, shape)
