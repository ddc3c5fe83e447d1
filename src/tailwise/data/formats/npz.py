"""SciPy's sparse .npz, and NumPy's .npz and .npy. Nothing is ever unpickled."""

from __future__ import annotations

import io
import lzma
import math
import tokenize
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse

from tailwise.data.formats import limits, source
from tailwise.data.formats.content import Content
from tailwise.data.formats.matrices import from_matrices
from tailwise.data.formats.options import Options
from tailwise.errors import TailwiseError, file_error

_DAMAGE = (
    *(ValueError, TypeError, KeyError, IndexError, OverflowError, SyntaxError, tokenize.TokenError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError),
)


def read_npz(path: Path, options: Options) -> Content:
    return from_matrices(path, load_matrices(path), "npz")


def load_matrices(path: Path) -> dict[str, Any]:
    """The file's matrices by name. A lone one has the name `matrix`."""
    data = source.read_bytes(path)
    try:
        if data.startswith(b"\x93NUMPY"):
            return {"matrix": _array(path, io.BytesIO(data), len(data))}
        arrays = _members(path, data)
        return {"matrix": _sparse(path, arrays)} if "format" in arrays else arrays
    except TailwiseError:
        raise
    except _DAMAGE as error:
        raise file_error(path, f"this is not a whole, valid .npz file ({error}).") from None


def _members(path: Path, data: bytes) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if not all(member.filename.endswith(".npy") for member in members):
            cause = "this is a zip archive or a workbook. Unpack it, or save the sheet as CSV."
            raise file_error(path, cause)
        if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
            raise ValueError("NumPy does not compress in this way")
        limits.check_expansion(path, path.stat().st_size, sum(m.file_size for m in members))
        return {m.filename[:-4]: _array(path, archive.open(m), m.file_size) for m in members}


def _array(path: Path, stream: IO[bytes], size: int) -> np.ndarray:
    """Like `np.load`, which would allocate whatever shape the header claims."""
    npy = np.lib.format
    old = npy.read_magic(stream) == (1, 0)
    with warnings.catch_warnings(action="ignore"):
        read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, by_column, dtype = read_header(stream)
    if dtype.hasobject:
        cause = "it holds pickled objects, which are unsafe to load. Use scipy.sparse.save_npz."
        raise file_error(path, cause)
    if math.prod(shape) * dtype.itemsize != size - stream.tell():
        raise ValueError(f"an array's shape, {shape}, does not fit its size")
    return np.frombuffer(stream.read(size), dtype).reshape(shape, order="F" if by_column else "C")


def _sparse(path: Path, arrays: dict[str, np.ndarray]) -> Any:
    layout = arrays["format"].astype(str).item()
    rows, columns = map(int, arrays["shape"])
    limits.check_count(path, "rows", rows)
    limits.check_count(path, "features", columns)
    values = arrays["data"]
    if values.dtype.kind not in "biuf":
        raise ValueError(f"its values are {values.dtype}")
    values = values.astype(np.float32 if values.dtype == np.float32 else np.float64)
    if layout == "coo":
        places = tuple(arrays["coords"]) if "coords" in arrays else (arrays["row"], arrays["col"])
        return sparse.coo_array((values, places), (rows, columns))
    if layout not in ("csr", "csc"):
        raise file_error(path, f"the sparse layout {layout!r} is not read. Save it as CSR.")
    return compressed(layout, values, arrays["indices"], arrays["indptr"], (rows, columns))


def compressed(
    layout: str, values: np.ndarray, ids: np.ndarray, starts: np.ndarray, shape: tuple[int, int]
) -> Any:
    """A CSR or CSC matrix. SciPy's own check passes some indices that then crash it."""
    width = shape[1] if layout == "csr" else shape[0]
    if ids.dtype.kind not in "iu" or starts.dtype.kind not in "iu":
        raise ValueError("its indices are not whole numbers")
    if np.any(starts[1:] < starts[:-1]) or np.any(ids < 0) or np.any(ids >= width):
        raise ValueError("its indices are out of range")
    make = sparse.csr_array if layout == "csr" else sparse.csc_array
    kind = np.int32 if starts.max(initial=0) <= limits.MOST["entries"] else np.int64
    return make((values, ids.astype(kind), starts.astype(kind)), shape)
