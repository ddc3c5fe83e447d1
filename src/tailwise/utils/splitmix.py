"""SplitMix64 (Steele, Lea and Flood, 2014): random numbers for kernels, from one word of state."""

from __future__ import annotations

import numpy as np

from tailwise.utils.kernels import Scalar, inlined

#: What each draw adds to the state: 2⁶⁴ divided by the golden ratio.
INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@inlined
def mix(state: np.uint64) -> np.uint64:
    """The 64 random bits that follow a state."""
    bits = state + INCREMENT
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@inlined
def random_bits(state: np.ndarray) -> np.uint64:
    """Draw 64 bits from `state`, a uint64 array of length 1."""
    bits = mix(state[0])
    state[0] += INCREMENT
    return bits


@inlined
def below(bits: np.uint64, bound: int) -> Scalar:
    """A whole number from 0 up to `bound`, which is under 2³², from 64 random bits."""
    return np.int64((bits >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))
