"""The vector type and the products on it, against NumPy."""

import numpy as np
import pytest
from numba import njit
from scipy import sparse
from scipy.special import expit

from tailwise.linear.sigmoid import LOGIT_LIMIT, sigmoid
from tailwise.utils import lanes, products
from tailwise.utils.csr import Csr
from tailwise.utils.lanes import LANES, aligned_zeros, load, store

RNG = np.random.default_rng(0)


@njit
def everything(given, out):
    a, b = load(given, 0), load(given, 1)
    store(out, 0, (2 * a - b) / (abs(b) + 1.5))
    store(out, 1, lanes.where((a > b) & ~(a < 0) | (b >= 1), -a, 7))
    store(out, 2, lanes.maximum(a, b) + lanes.minimum(a, 0) + lanes.sqrt(abs(a)))
    store(out, 3, lanes.where(lanes.from_bits(0b1010), lanes.with_lane(a, 3, 9), 0))
    return lanes.to_bits(a > b), lanes.lowest_bit(40), lanes.get_lane(b, 31), lanes.total(a)


def test_every_operation_gives_numpys_bits():
    a, b = given = RNG.normal(size=(2, LANES)).astype(np.float32)
    bits, lowest, last, total = everything(given, out := np.empty((4, LANES), np.float32))
    np.testing.assert_array_equal(out[0], (2 * a - b) / (abs(b) + 1.5))
    np.testing.assert_array_equal(out[1], np.where((a > b) & ~(a < 0) | (b >= 1), -a, 7))
    np.testing.assert_array_equal(out[2], np.maximum(a, b) + np.minimum(a, 0) + np.sqrt(abs(a)))
    np.testing.assert_array_equal(out[3], [0, a[1], 0, 9, *[0] * 28])
    assert (bits, lowest, last) == (sum(1 << int(x) for x in np.flatnonzero(a > b)), 3, b[31])
    assert total == pytest.approx(a.sum(), abs=1e-5)


def test_a_vector_beyond_the_array_fails_the_bounds_check():
    first = njit(boundscheck=True)(lambda array, at: lanes.get_lane(load(array, at), 0))
    assert first(np.arange(70, dtype=np.float32), 1) == 32
    for at in (-1, 2):
        with pytest.raises(IndexError):
            first(np.arange(70, dtype=np.float32), at)


def test_the_sigmoid_keeps_its_relative_error():
    @njit
    def in_place(values):
        for at in range(len(values) // LANES):
            store(values, at, sigmoid(load(values, at)))

    logits = np.linspace(-LOGIT_LIMIT, LOGIT_LIMIT, 100 * LANES, dtype=np.float32)
    in_place(found := logits.copy())
    np.testing.assert_allclose(found, expit(logits.astype(float)), rtol=6e-6)


def test_a_square_is_transposed_between_strided_places():
    source, target = RNG.random((LANES, 3 * LANES), np.float32), aligned_zeros(LANES, 2 * LANES)
    njit(lambda *arguments: products.transpose_square(*arguments))(source, 2, 3, target, 1, 2)
    np.testing.assert_array_equal(target[:, LANES:], source[:, 2 * LANES :].T)
    assert not target[:, :LANES].any() and target.ctypes.data % 64 == 0


@pytest.mark.parametrize("width", [50, 3000])  # A long panel is prefetched.
def test_products_are_scipys(width):
    X = sparse.random_array((40, width), density=0.1, format="csr", dtype=np.float32, rng=0)
    panel, out = RNG.random((width, LANES), np.float32), np.empty((30, LANES), np.float32)
    rows = Csr.of(X).rows(slice(10, 40))
    products.multiply_panel(rows, panel, out)
    np.testing.assert_allclose(out, X[10:] @ panel, rtol=1e-5)
    gram = products.dense_product(rows, Csr.of(X.T.tocsr()))
    np.testing.assert_allclose(gram, (X[10:] @ X.T).toarray(), rtol=1e-5)
    np.testing.assert_array_equal(products.squared_norms(rows), np.diag(gram[:, 10:]))
    assert (rows.to_scipy() != X[10:]).nnz == 0


def test_what_would_misdirect_a_kernel_is_refused():
    X = sparse.csr_array(np.ones((2, 3)))
    with pytest.raises(ValueError, match="needs a CSR"):
        Csr.of(X.T)
    with pytest.raises(ValueError, match="3 columns do not fit 2 rows"):
        products.dense_product(Csr.of(X), Csr.of(X))
