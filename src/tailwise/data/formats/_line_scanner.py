"""Scan lines of the form `3,17 0:1.5 4:2`: bare ids, then id:value pairs, then a # comment.

The text is an array of UTF-8 bytes that ends in a line feed. No loop passes a line feed, so none
needs to test for the end of the array.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tailwise.data.formats.line_flags import BLANK, ONE_SPACE, SPACED_END, SPACED_IDS
from tailwise.utils.kernels import inlined, kernel

_OK, _BAD_ID, _HUGE_ID, _BAD_VALUE, _NO_VALUE, _MIXED_SEPARATORS = range(6)
FAULTS = {
    _BAD_ID: "{} is neither an id (a whole number from 0) nor id:value.",
    _HUGE_ID: "the id in {} is out of range.",
    _BAD_VALUE: "the value in {} is not a number.",
    _NO_VALUE: "{} has no value. Write id:value, with a decimal point rather than a comma.",
    _MIXED_SEPARATORS: (
        "the pairs up to {} are separated by both commas and spaces. Labels take no value here."
    ),
}

_SPACE, _TAB, _COMMA, _SEMICOLON, _LINE_FEED, _HASH = b" \t,;\n#"
_ZERO, _PLUS, _MINUS, _POINT, _COLON, _E = b"0+-.:e"
_NO_BREAK_SPACE = tuple("\xa0".encode())
_INFINITY, _NAN = (np.frombuffer(word, np.uint8) for word in (b"infinity", b"nan"))
#: Setting this bit makes an ASCII letter lower case.
_LOWER_CASE = 32

_INT32_MAX = 2**31 - 1
#: A mantissa takes digits until it has 19, which always fit in 64 bits.
_FULL_MANTISSA = np.uint64(10**18)
#: A float64 holds these exactly.
_EXACT_MANTISSA = np.uint64(2**53)
_EXACT_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
#: Beyond this power of ten, the arithmetic of `_to_float` could overflow or underflow.
_MAX_POWER = 250


def _split_power_of_ten(power: int) -> tuple[float, float]:
    """Two floats whose sum is 10^power to 77 bits. The first has only 24 significant bits."""
    exact = Fraction(10) ** power
    fraction, exponent = math.frexp(exact)
    high = math.ldexp(np.float32(fraction), exponent)
    return high, float(exact - Fraction(high))


_POWERS_OF_TEN = np.array([_split_power_of_ten(x) for x in range(-_MAX_POWER, _MAX_POWER + 1)])


class Buffers(NamedTuple):
    """The arrays whose starts `scan` fills."""

    #: For each line that is not just a comment: its index, flags, and counts of bare ids and pairs.
    rows: np.ndarray
    bare: np.ndarray
    #: The two halves of the pairs.
    ids: np.ndarray
    values: np.ndarray
    #: For each value left to Python's `float`: its index, and its start and end in the text.
    deferred: np.ndarray

    @classmethod
    def for_text(cls, n_bytes: int) -> Buffers:
        """A line takes at least one byte, a bare id two, and a pair four."""
        n_pairs = n_bytes // 4 + 1
        return cls(
            rows=np.empty((n_bytes, 4), np.int32),
            bare=np.empty(n_bytes // 2 + 1, np.int32),
            ids=np.empty(n_pairs, np.int32),
            values=np.empty(n_pairs),
            deferred=np.empty((n_pairs, 3), np.int64),
        )


@inlined
def _byte(text: np.ndarray, at: int) -> int:
    """`text[at]`, without Numba's test for a negative index."""
    return text[np.uint64(at)]


@inlined
def _digit(text: np.ndarray, at: int) -> int:
    """The value of the digit at `at`, or at least 10 for any other byte."""
    return text[np.uint64(at)] ^ _ZERO


@inlined
def _skip_separators(text: np.ndarray, at: int) -> tuple[int, bool]:
    """The end of the spaces and commas from `at` on, and whether they include a comma."""
    comma = False
    while True:
        byte = _byte(text, at)
        if byte in (_SPACE, _TAB):
            at += 1
        elif byte in (_COMMA, _SEMICOLON):
            at, comma = at + 1, True
        elif byte == _NO_BREAK_SPACE[0] and _byte(text, at + 1) == _NO_BREAK_SPACE[1]:
            at += 2
        else:
            return at, comma


@inlined
def _read_sign(text: np.ndarray, at: int) -> tuple[int, int]:
    """The end of the sign at `at`, if there is one, and 1 or -1."""
    if _digit(text, at) < 10:  # With this branch, the CPU need not wait for the byte to go on.
        return at, 1
    byte = _byte(text, at)
    return at + (byte in (_PLUS, _MINUS)), -1 if byte == _MINUS else 1


@inlined
def _read_integer(text: np.ndarray, at: int) -> tuple[int, int]:
    """The end of the digits from `at` on, and their number, which stops growing past int32."""
    number = 0
    while _digit(text, at) < 10:
        if number < _INT32_MAX:
            number = number * 10 + _digit(text, at)
        at += 1
    return at, number


@inlined
def _read_mantissa(text: np.ndarray, at: int, mantissa: np.uint64) -> tuple[int, np.uint64, int]:
    """The end of the digits from `at` on, `mantissa` with them appended, and the count dropped."""
    dropped = 0
    while _digit(text, at) < 10:
        if mantissa < _FULL_MANTISSA:
            mantissa = mantissa * np.uint64(10) + np.uint64(_digit(text, at))
        else:
            dropped += 1
        at += 1
    return at, mantissa, dropped


@inlined
def _matching_letters(text: np.ndarray, at: int, word: np.ndarray) -> int:
    """How many of the first letters of `word` follow from `at` on, in either case."""
    length = 0
    while length < len(word) and _byte(text, at + length) | _LOWER_CASE == word[length]:
        length += 1
    return length


@inlined
def _to_float(mantissa: np.uint64, power: int) -> tuple[float, bool]:
    """mantissa · 10^power, and whether that is certain to be the nearest float64.

    Short decimals take one exactly rounded division. Otherwise both factors are
    split into a high part of 24 bits and the rest. The high parts multiply exactly, so the sum
    below is right to about 75 bits. If both ends of its error interval round to the same float64,
    so does the true number.
    """
    if mantissa < _EXACT_MANTISSA and -len(_EXACT_POWERS_OF_TEN) < power <= 0:
        return np.int64(mantissa) / _EXACT_POWERS_OF_TEN[-power], True
    if not -_MAX_POWER <= power <= _MAX_POWER:
        return 0.0, False
    ten_high, ten_low = _POWERS_OF_TEN[_MAX_POWER + power, 0], _POWERS_OF_TEN[_MAX_POWER + power, 1]
    high = np.float64(np.float32(mantissa))
    low = np.int64(mantissa - np.uint64(high))
    head, tail = high * ten_high, high * ten_low + low * (ten_high + ten_low)
    error = head * 2.0**-70
    if mantissa >= _FULL_MANTISSA:  # Dropped digits add less than 1 to the mantissa.
        error += ten_high
    value = head + (tail - error)
    return value, value == head + (tail + error)


@inlined
def _read_float(text: np.ndarray, at: int) -> tuple[int, float, bool]:
    """The end of the number at `at` (-1 without one), its value, and whether that is certain."""
    start, sign = _read_sign(text, at)
    at, mantissa, power = _read_mantissa(text, start, np.uint64(0))
    n_digits = at - start
    if _byte(text, at) == _POINT:
        first_decimal = at + 1
        at, mantissa, dropped = _read_mantissa(text, first_decimal, mantissa)
        n_digits += at - first_decimal
        power -= at - first_decimal - dropped
    if n_digits == 0:
        length = _matching_letters(text, start, _INFINITY)
        if length == 3 or length == 8:
            return start + length, sign * np.inf, True
        return (start + 3 if _matching_letters(text, start, _NAN) == 3 else -1), np.nan, True
    if _byte(text, at) | _LOWER_CASE == _E:
        start, exponent_sign = _read_sign(text, at + 1)
        at, exponent = _read_integer(text, start)
        if at == start:
            return -1, np.nan, True
        power += exponent_sign * exponent
    value, certain = _to_float(mantissa, power)
    return at, sign * value, certain


@kernel
def scan(text: np.ndarray, out: Buffers) -> tuple[int, int, int, tuple[int, int, int, int]]:
    """Parse the text into `out`, up to the first fault.

    Returns a key of `FAULTS` or 0, the offset of the faulty token, the number of good lines, and
    how many rows, bare ids, pairs and deferred values were written.
    """
    at = line = n_rows = n_bare = n_pairs = n_deferred = 0
    while at < len(text):
        line_start, first_bare, first_pair = at, n_bare, n_pairs
        flags, comma_before_last_pair = 0, False
        at, comma = _skip_separators(text, at)
        while _byte(text, at) != _LINE_FEED and _byte(text, at) != _HASH:
            token, fault = at, _OK
            digits, sign = _read_sign(text, token)
            at, number = _read_integer(text, digits)
            is_pair = _byte(text, at) == _COLON
            if at == digits or sign < 0:
                return _BAD_ID, token, line, (0, 0, 0, 0)
            if number >= _INT32_MAX:
                return _HUGE_ID, token, line, (0, 0, 0, 0)

            if is_pair:
                start = at + 1
                at, value, certain = _read_float(text, start)
                if at < 0:
                    return _BAD_VALUE, token, line, (0, 0, 0, 0)
                if not certain:
                    out.deferred[n_deferred, 0] = n_pairs
                    out.deferred[n_deferred, 1] = start
                    out.deferred[n_deferred, 2] = at
                    n_deferred += 1
                if n_pairs - first_pair > 1 and comma != comma_before_last_pair:
                    fault = _MIXED_SEPARATORS
                out.ids[n_pairs], out.values[n_pairs] = number, value
                n_pairs, comma_before_last_pair = n_pairs + 1, comma
            else:
                if _byte(text, at) == _POINT:  # Some tools write the id 3 as 3.0.
                    at += 1
                    while _byte(text, at) == _ZERO:
                        at += 1
                if n_pairs > first_pair:
                    fault = _NO_VALUE
                if n_bare > first_bare and not comma:
                    flags |= SPACED_IDS
                out.bare[n_bare] = number
                n_bare += 1

            end = at
            at, comma = _skip_separators(text, end)
            if at == end and _byte(text, at) != _LINE_FEED and _byte(text, at) != _HASH:
                fault = _BAD_VALUE if is_pair else _BAD_ID
            if fault:
                return fault, token, line, (0, 0, 0, 0)

        has_comment = _byte(text, at) == _HASH
        while _byte(text, at) != _LINE_FEED:
            at += 1
        if n_bare == first_bare and n_pairs == first_pair:
            one_space = at == line_start + 1 and _byte(text, line_start) == _SPACE
            flags = BLANK | ONE_SPACE if one_space else BLANK
        elif _byte(text, at - 1) == _SPACE or _byte(text, at - 1) == _TAB:
            flags |= SPACED_END
        if not (has_comment and flags & BLANK):
            out.rows[n_rows, 0], out.rows[n_rows, 1] = line, flags
            out.rows[n_rows, 2], out.rows[n_rows, 3] = n_bare - first_bare, n_pairs - first_pair
            n_rows += 1
        at, line = at + 1, line + 1
    return _OK, at, line, (n_rows, n_bare, n_pairs, n_deferred)
