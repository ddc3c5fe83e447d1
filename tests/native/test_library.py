import ctypes
import gc

import numpy as np
import pytest
from scipy import sparse

from tailwise.native import Matrix, aligned_zeros
from tailwise.native.products import dense_product


@pytest.mark.parametrize("seed", range(5))
def test_the_product_is_scipys_whatever_the_dtypes(seed):
    rng = np.random.default_rng(seed)
    rows, inner, width = rng.integers(1, 40, 3)
    left, right = (
        sparse.csr_array(rng.normal(size=shape) * (rng.random(shape) < 0.3))
        for shape in ((rows, inner), (inner, width))
    )
    right.indices, right.indptr = right.indices.astype(np.int64), right.indptr.astype(np.int64)
    view = Matrix(right)  # It alone holds the converted arrays.
    gc.collect()
    np.testing.assert_allclose(dense_product(left, view), (left @ right).toarray(), atol=1e-5)


def test_what_a_kernel_would_misread_is_refused():
    square = sparse.csr_array(np.eye(3))
    with pytest.raises(ValueError, match="needs a CSR matrix"):
        Matrix(square.tocsc())
    with pytest.raises(ValueError, match="do not fit"):
        dense_product(square[:, :2], Matrix(square))
    assert ctypes.sizeof(Matrix) == 2 * 8 + 3 * ctypes.sizeof(ctypes.c_void_p)


def test_aligned_zeros_start_on_a_cache_line():
    tables = [aligned_zeros(rows, 3) for rows in range(1, 20)]
    assert [(each.ctypes.data % 64, each.any()) for each in tables] == [(0, False)] * 19
