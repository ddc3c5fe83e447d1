#include "native.h"

/* Add the product of two sparse matrices to a dense one. */
void add_product(const Matrix *left, const Matrix *right, float *restrict out) {
    const int32_t *columns = right->columns;
    const float *values = right->values;
    for (int64_t row = 0; row < left->rows; row++, out += right->width)
        for (int64_t at = left->starts[row]; at < left->starts[row + 1]; at++) {
            float factor = left->values[at];
            int64_t first = right->starts[left->columns[at]];
            int64_t end = right->starts[left->columns[at] + 1];
#pragma GCC unroll 4
            for (int64_t other = first; other < end; other++)
                out[columns[other]] += factor * values[other];
        }
}
