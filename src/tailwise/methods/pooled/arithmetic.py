"""Float32 functions for kernels. Unlike calls to the C library, they can be vectorised."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tailwise.utils.kernels import inlined

#: Wrap constants in this. A plain Python number would make a kernel compute in float64.
f32 = cast(Callable[[float], float], np.float32)
#: Use `i64` for arithmetic on indices. With `u32`, Numba skips its test for a negative index.
i64, u32 = cast(Callable[[int], int], np.int64), cast(Callable[[int], int], np.uint32)

_SQRT_HALF_BITS = 0x3F3504F3
#: Adding this rounds a float32 to a whole number, which is then in its lowest bits.
_ROUNDER = f32(1.5 * 2**23)
_EXP_SERIES = tuple(f32(1 / math.factorial(power)) for power in range(6, -1, -1))


@intrinsic
def float_to_bits(_: Any, value: Any) -> Any:
    return types.int32(types.float32), _write_bit_cast


@intrinsic
def bits_to_float(_: Any, bits: Any) -> Any:
    return types.float32(types.int32), _write_bit_cast


def _write_bit_cast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


@intrinsic
def multiply_add(_: Any, factor: Any, lanes: Any, sums: Any) -> Any:
    """`factor * lanes + sums` for a number and two `Lanes`, fused if the CPU can do that."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        empty, firsts = lanes.llvm(None), ir.VectorType(ir.IntType(32), lanes.width)(None)
        factors = builder.insert_element(empty, values[0], ir.IntType(32)(0))
        factors = builder.shuffle_vector(factors, empty, firsts)
        product = builder.fmul(factors, values[1], flags=["contract"])
        return builder.fadd(product, values[2], flags=["contract"])

    return lanes(types.float32, lanes, lanes), write


@inlined
def smooth_sqrt(value: float) -> float:
    """A signed square root that is linear near 0, where a true root magnifies rounding errors."""
    return f32(value) / math.sqrt(abs(f32(value)) + f32(1e-3))


@inlined
def log(value: float) -> float:
    """The logarithm of a positive number m × 2ⁿ, where log m = 2 atanh((m - 1) / (m + 1))."""
    bits = float_to_bits(value)
    exponent: Any = np.int32(bits - _SQRT_HALF_BITS) >> 23
    mantissa = bits_to_float(bits - (exponent << 23))
    ratio = (mantissa - f32(1)) / (mantissa + f32(1))
    square = ratio * ratio
    series = f32(2) + square * (f32(2 / 3) + square * (f32(2 / 5) + square * f32(2 / 7)))
    return f32(exponent) * f32(0.6931471805599453) + ratio * series


@inlined
def sigmoid(logit: float) -> float:
    """The logistic function. The odds are 2ⁿ × exp(rest), with |rest| at most half of log 2."""
    logit = min(max(logit, f32(-60)), f32(60))
    rounded = logit * f32(1.4426950408889634) + _ROUNDER
    rest, series = logit - (rounded - _ROUNDER) * f32(0.6931471805599453), f32(0)
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    odds = series * bits_to_float((float_to_bits(rounded) + 127) << 23)
    return odds / (odds + f32(1))
