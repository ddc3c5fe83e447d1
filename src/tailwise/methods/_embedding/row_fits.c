/* One half-round of low-rank matrix completion by alternating least squares. */
#include "../../native/native.h"

INLINE float dot(const Eight *a, const Eight *b, int64_t size) {
    Eight sum = {0};
    for (int64_t k = 0; k < size; k++) sum += a[k] * b[k];
    return ((sum[0] + sum[4]) + (sum[2] + sum[6])) + ((sum[1] + sum[5]) + (sum[3] + sum[7]));
}

INLINE void add(Eight *to, float amount, const Eight *from, int64_t size) {
    for (int64_t k = 0; k < size; k++) to[k] += amount * from[k];
}

/* For the rows i of M from `first` to before `end`, lower sum_j (M_ij - u_i . v_j)^2 + penalty
 * |u_i|^2 over the stored entries, by `steps` of conjugate gradients. Rows of U and V hold `size`
 * groups of eight floats. `scratch` holds three such rows and `errors` a float per column of M.
 * Returns the squared error before the update. */
FOR_EACH_CPU(double, refit_rows,
             (const Matrix *M, int64_t first, int64_t end, int64_t size, float penalty,
              int64_t steps, Eight *U, const Eight *V, Eight *scratch, float *errors),
             (M, first, end, size, penalty, steps, U, V, scratch, errors)) {
    const int32_t *starts = M->starts;
    const float *values = M->values;
    Eight *residual = scratch, *direction = scratch + size, *image = scratch + 2 * size;
    double total = 0;
    for (int64_t i = first; i < end; i++) {
        Eight *u = U + i * size;
        const int32_t *linked = M->columns + starts[i];
        int64_t count = starts[i + 1] - starts[i];
        for (int64_t j = 0; j < count; j++) {
            errors[j] = values[starts[i] + j] - dot(u, V + linked[j] * size, size);
            total += errors[j] * errors[j];
        }
        for (int64_t k = 0; k < size; k++) residual[k] = -penalty * u[k];
        for (int64_t j = 0; j < count; j++) add(residual, errors[j], V + linked[j] * size, size);
        for (int64_t k = 0; k < size; k++) direction[k] = residual[k];
        float norm = dot(residual, residual, size);

        for (int64_t step = 0; step < steps && norm > 1e-20f; step++) {
            float curvature = penalty * dot(direction, direction, size);
            for (int64_t j = 0; j < count; j++) {
                errors[j] = dot(direction, V + linked[j] * size, size);
                curvature += errors[j] * errors[j];
            }
            if (!(curvature > 0)) break;
            add(u, norm / curvature, direction, size);
            if (step == steps - 1) break;
            for (int64_t k = 0; k < size; k++) image[k] = penalty * direction[k];
            for (int64_t j = 0; j < count; j++) add(image, errors[j], V + linked[j] * size, size);
            add(residual, -norm / curvature, image, size);
            float next = dot(residual, residual, size);
            for (int64_t k = 0; k < size; k++)
                direction[k] = residual[k] + next / norm * direction[k];
            norm = next;
        }
    }
    return total;
}
