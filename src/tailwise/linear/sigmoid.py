"""The logistic function on lanes."""

from __future__ import annotations

from tailwise.utils.kernels import inlined
from tailwise.utils.lanes import Lanes, power_of_two

#: `sigmoid` takes arguments up to this magnitude.
LOGIT_LIMIT = 60.0
#: Adding this to a float32 and taking it away again rounds to a whole number.
_ROUNDER = 1.5 * 2**23


@inlined
def sigmoid(t: Lanes) -> Lanes:
    """1 / (1 + exp(-t)), to a relative error of 3e-6."""
    exponent = t * -1.44269504  # exp(-t) = 2 ** exponent
    whole = (exponent + _ROUNDER) - _ROUNDER
    f = exponent - whole
    power = 1.33335581e-3 + f * 1.54035304e-4  # Taylor's series for 2 ** f
    power = 5.55041087e-2 + f * (9.61812911e-3 + f * power)
    power = 1.0 + f * (0.693147181 + f * (0.240226507 + f * power))
    return 1.0 / (1.0 + power * power_of_two(whole))
