"""The functions of loops.c, which documents their arguments."""

from ctypes import c_int
from functools import partial

import numpy as np

from tailwise.native import FLOATS, INTS, LONGS, MATRIX, SIZE, array, function

_load = partial(function, "tailwise.methods.pooled._loops")
_PAIRS = SIZE, LONGS, LONGS

top_by_group = _load("top_by_group", None, FLOATS, array(np.uint8), *[SIZE] * 4, INTS, FLOATS)
lower_gram = _load("lower_gram", c_int, MATRIX, INTS, SIZE, INTS, FLOATS)
pair_products = _load("pair_products", None, FLOATS, MATRIX, *_PAIRS, FLOATS)
over_positives = _load("over_positives", None, FLOATS, MATRIX, LONGS, *_PAIRS, SIZE, FLOATS, LONGS)
keywords = _load("keywords", None, MATRIX, MATRIX, FLOATS, INTS, FLOATS, FLOATS, FLOATS)
