"""The logistic function on lanes. It gives the same bits on every CPU."""

from __future__ import annotations

from tailwise.utils.kernels import inlined
from tailwise.utils.lanes import Lanes, power_of_two

_LOG2_E = 1.44269504
#: Adding 1.5 · 2²³ to a float32 rounds it to a whole number.
_ROUNDER = 12582912.0


@inlined
def sigmoid(t: Lanes) -> Lanes:
    """1 / (1 + exp(−t)) to a relative error of 3e-6, for |t| ≤ 60.

    It writes exp(−t) as 2^whole · 2^f with |f| ≤ 1/2, and takes the Taylor series of 2^f.
    """
    exponent = t * -_LOG2_E
    whole = (exponent + _ROUNDER) - _ROUNDER
    f = exponent - whole
    power = 1.33335581e-3 + f * 1.54035304e-4
    power = 5.55041087e-2 + f * (9.61812911e-3 + f * power)
    power = 1.0 + f * (0.693147181 + f * (0.240226507 + f * power))
    return 1.0 / (1.0 + power * power_of_two(whole))
