"""What the C kernels share: native.h for their C side, and these names for their Python side."""

from tailwise.native.library import (
    DOUBLES,
    FLOATS,
    INTS,
    LONGS,
    MATRIX,
    SIZE,
    Matrix,
    Struct,
    aligned_zeros,
    array,
    fields,
    function,
)

__all__ = [
    "DOUBLES",
    "FLOATS",
    "INTS",
    "LONGS",
    "MATRIX",
    "SIZE",
    "Matrix",
    "Struct",
    "aligned_zeros",
    "array",
    "fields",
    "function",
]
