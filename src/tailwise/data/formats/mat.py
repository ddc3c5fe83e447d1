"""Read the numeric and sparse matrices of a MATLAB file, at the top level or in structs.

`scipy.io.loadmat` is not used, because it trusts the sizes and type codes in a file, and one
damaged byte can crash the process.
"""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import limits

_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_NUMBERS |= {12: "i8", 13: "u8"}
_MATRIX, _COMPRESSED = 14, 15
_STRUCT, _SPARSE, _DENSE = 2, 5, range(6, 16)
_LOGICAL, _COMPLEX = 0x200, 0x800
_Element = tuple[int, memoryview]


def read_matrices(path: Path, file: io.BytesIO) -> dict[str, Any]:
    data = file.getvalue()
    if data[124:128] == b"\x00\x02IM" or data.startswith(b"MATLAB 7.3"):
        return dict(_version_73(path, file))
    reader = _Level5(path, {b"IM": "<", b"MI": ">"}[data[126:128]])
    for kind, body in reader.elements(memoryview(data)[128:]):
        for inner in reader.inflated(body) if kind == _COMPRESSED else [(kind, body)]:
            reader.add(inner)
    return reader.matrices


def _field(struct_name: str, name: str) -> str:
    """The structs `train` and `test` may each have an X and a Y."""
    return struct_name + name if struct_name.lower() in ("train", "test", "trn", "tst") else name


def _version_73(path: Path, file: io.BytesIO) -> Iterator[tuple[str, Any]]:
    import h5py

    with h5py.File(file) as root:
        nodes: dict[str, Any] = {}
        root.visititems(nodes.__setitem__)
        arrays = [node for node in nodes.values() if isinstance(node, h5py.Dataset)]
        limits.check_expansion(path, path.stat().st_size, sum(each.nbytes for each in arrays))
        if any(each.external or each.is_virtual for each in arrays):
            raise ValueError("it refers to other files")
        for place, node in nodes.items():
            struct_name, _, name = place.rpartition("/")
            if "#" in place or node.attrs.get("MATLAB_class") in (b"char", b"cell"):
                continue
            if "MATLAB_sparse" in node.attrs:
                values, ids, starts = (
                    nodes.get(f"{place}/{x}", [])[:] for x in ("data", "ir", "jc")
                )
                shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
                yield _field(struct_name, name), sparse.csc_array((values, ids, starts), shape)
            elif getattr(node, "ndim", 0) == 2 and node.dtype.kind in "biuf":
                yield _field(struct_name, name), node[:].T


class _Level5:
    """A parser of MAT-file versions 5 to 7, which are sequences of tagged data elements."""

    def __init__(self, path: Path, byte_order: str) -> None:
        self.path, self.byte_order, self.expanded = path, byte_order, 0
        self.matrices: dict[str, Any] = {}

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

    def add(self, element: _Element, field: str | None = None) -> None:
        """Keep a variable if it is a matrix, and the matrices in it if it is a struct."""
        if element[0] != _MATRIX:
            raise ValueError("a variable has an unknown type")
        if not element[1]:
            return
        parts = self.elements(element[1])
        flags = int(self.numbers(next(parts))[0])
        kind = flags & 0xFF
        if flags & _COMPLEX or kind not in (_STRUCT, _SPARSE, *_DENSE):
            return
        shape = tuple(self.numbers(next(parts)).tolist())
        name = bytes(next(parts)[1]).decode("latin-1")
        if min(shape) < 0:
            raise ValueError("a size is negative")
        if kind == _STRUCT and shape == (1, 1) and field is None:
            length, names = int(self.numbers(next(parts))[0]), bytes(next(parts)[1])
            for at, part in zip(range(0, len(names), length), parts, strict=True):
                own = names[at : at + length].partition(b"\0")[0].decode("latin-1")
                self.add(part, _field(name, own))
        elif kind == _SPARSE:
            ids, starts = self.numbers(next(parts)), self.numbers(next(parts))
            # MATLAB tags the bytes of a logical matrix as doubles.
            values = np.ones(len(ids)) if flags & _LOGICAL else self.numbers(next(parts))
            entries = values[: starts[-1]].astype(float), ids[: starts[-1]].copy(), starts.copy()
            self.matrices[field or name] = sparse.csc_array(entries, shape)
        elif kind in _DENSE and len(shape) == 2:
            self.matrices[field or name] = self.numbers(next(parts)).reshape(shape, order="F")
