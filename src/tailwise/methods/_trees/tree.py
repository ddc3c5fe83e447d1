"""Grow one tree, and send rows down it. The work is done in nodes.c.

A tree is a part with three entries:

- `planes`: a sparse row of weights for each node, with the constant feature's weight last;
- `children`: the node for rows behind the plane, whose successor takes the others; 0 in a leaf;
- `leaf_of_row`: the leaf of each training row. With the training labels, which a forest stores
  once, this gives every leaf's scores in a fraction of the room that they would take.
"""

from __future__ import annotations

from ctypes import POINTER, Structure, c_double, c_int, c_int64, c_uint64, c_void_p
from typing import Any

import numpy as np
from scipy import sparse

from tailwise import _native
from tailwise.data.dataset import Rows
from tailwise.errors import TailwiseError
from tailwise.methods.stages import Part

LIBRARY = "tailwise.methods._trees._nodes"


class _Struct(Structure):
    """A C struct whose pointers are set from arrays, which it keeps alive."""

    def point(self, dtype: type, **arrays: Any) -> None:
        held = vars(self).setdefault("arrays", {})
        for name, values in arrays.items():
            held[name] = np.ascontiguousarray(values, dtype)
            setattr(self, name, held[name].ctypes.data)


def _fields(kind: type, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class _Matrix(_Struct):
    _fields_ = _fields(c_int64, "n_rows n_columns") + _fields(c_void_p, "starts columns values")

    def __init__(self, matrix: sparse.csr_array) -> None:
        super().__init__(*matrix.shape)
        self.point(np.int32, starts=matrix.indptr, columns=matrix.indices)
        self.point(np.float32, values=matrix.data)


class _Tree(_Struct):
    _fields_ = (
        _fields(c_uint64, "random")
        + _fields(c_int64, "n_nodes n_done capacity")
        + _fields(c_void_p, "rows firsts sizes children starts features weights")
    )


class Grower(_Struct):
    """The training rows and settings that the trees of a forest share.

    Without `label_weights` a split serves nDCG, as in FastXML. With them it serves the weighted
    DCG, as in PfastreXML.
    """

    _fields_ = (
        _fields(_Matrix, "X Y")
        + _fields(c_void_p, "row_weights label_weights discounts")
        + _fields(c_double, "C bias")
        + _fields(c_int64, "leaf_rows")
    )

    def __init__(
        self, train: Rows, label_weights: np.ndarray | None, C: float, bias: float, leaf_rows: int
    ) -> None:
        self._matrices = _Matrix(train.X), _Matrix(train.Y)
        super().__init__(*self._matrices, C=C, bias=bias, leaf_rows=min(leaf_rows, len(train)))
        discounts = 1 / np.log2(2 + np.arange(train.Y.shape[1]))
        row_weights = np.ones(len(train))
        if label_weights is None:
            label_weights = np.ones(train.Y.shape[1])
            best_gains = np.append(1, np.cumsum(discounts))[np.diff(train.Y.indptr)]
            row_weights = np.rint(2**24 / best_gains) / 2**24  # Rounded, so that sums are exact.
        self.point(np.float64, row_weights=row_weights)
        self.point(np.float32, label_weights=label_weights, discounts=discounts)

    def grow(self, seed: int, index: int) -> Part:
        """The forest's tree number `index`."""
        n_rows, width = self.X.n_rows, self.X.n_columns + 1
        random = int(np.random.SeedSequence([seed, index]).generate_state(1, np.uint64)[0])
        tree = _Tree(random, n_nodes=1)
        firsts, sizes, children = np.zeros((3, 2 * n_rows), np.int32)
        rows, starts = np.arange(n_rows, dtype=np.int32), np.zeros(2 * n_rows + 1, np.int64)
        sizes[0] = n_rows
        tree.point(np.int32, rows=rows, firsts=firsts, sizes=sizes, children=children)
        tree.point(np.int64, starts=starts)

        grow = _native.function(LIBRARY, "grow", c_int, POINTER(Grower), POINTER(_Tree))
        features, weights = np.zeros(0, np.int32), np.zeros(0, np.float32)
        while tree.n_done < tree.n_nodes:
            tree.capacity = 2 * tree.capacity + 2 * (width + n_rows)
            features, weights = (np.resize(each, tree.capacity) for each in (features, weights))
            tree.point(np.int32, features=features)
            tree.point(np.float32, weights=weights)
            if grow(self, tree):
                raise MemoryError("Not enough memory to grow a tree.")

        n_nodes, used = tree.n_nodes, starts[tree.n_nodes]
        leaves = np.flatnonzero(children[:n_nodes] == 0)
        leaves = leaves[np.argsort(firsts[leaves])]
        leaf_of_row = np.empty(n_rows, np.min_scalar_type(n_nodes))
        leaf_of_row[rows] = np.repeat(leaves, sizes[leaves])
        planes = weights[:used].copy(), features[:used].copy(), np.int32(starts[: n_nodes + 1])
        return {
            "planes": sparse.csr_array(planes, (n_nodes, width)),
            "children": children[:n_nodes].copy(),
            "leaf_of_row": leaf_of_row,
        }


def route(tree: Part, X: sparse.csr_array, bias: float) -> np.ndarray:
    """The leaf that each row reaches."""
    planes, children = tree["planes"], tree["children"]
    inner = np.flatnonzero(children)
    sound = (inner < children[inner]) & (children[inner] < len(children) - 1)
    if planes.shape != (len(children), X.shape[1] + 1) or not (len(children) and sound.all()):
        raise TailwiseError("The model is damaged: its nodes do not form a tree.")
    dense, leaves = np.zeros(planes.shape[1], np.float32), np.empty(X.shape[0], np.int32)
    dense[-1] = bias
    matrix, ids, floats = POINTER(_Matrix), _native.array(np.int32), _native.array(np.float32)
    send = _native.function(LIBRARY, "route", None, matrix, matrix, ids, floats, ids)
    send(_Matrix(X), _Matrix(planes), children, dense, leaves)
    return leaves


def dense_product(left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
    """`(left @ right).toarray()`, without building the sparse product first."""
    if left.shape[1] != right.shape[0]:
        raise TailwiseError(f"The model is damaged: {left.shape} does not fit {right.shape}.")
    out = np.zeros((left.shape[0], right.shape[1]), np.float32)
    matrix, floats = POINTER(_Matrix), _native.array(np.float32)
    add = _native.function(LIBRARY, "add_product", None, matrix, matrix, floats)
    add(_Matrix(left), _Matrix(right), out)
    return out
