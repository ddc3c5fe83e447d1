/* Vector helpers for one instruction set. block.c includes this once for each, through sweeps.h,
 * after defining WIDTH (floats in a vector), TARGET, PATH(name) and SIGN_BITS(mask).
 *
 * Only +, -, *, / and comparisons are used, never a fused multiply-add or an approximate
 * reciprocal, so a lane gets the same bits from every instruction set. */

#define VECTORS (LANES / WIDTH)
#define EACH_VECTOR(v) _Pragma("GCC unroll 16") for (int v = 0; v < VECTORS; v++)
#define HELPER static inline __attribute__((always_inline)) TARGET

/* Each inclusion gets its own types and functions under these short names. */
#define floats PATH(floats)
#define flags PATH(flags)
#define all PATH(all)
#define choose PATH(choose)
#define only PATH(only)
#define larger PATH(larger)
#define smaller PATH(smaller)
#define magnitude PATH(magnitude)
#define to_bits PATH(to_bits)
#define from_bits PATH(from_bits)
#define sigmoid PATH(sigmoid)
#define dot_row PATH(dot_row)
#define add_row PATH(add_row)

typedef float floats __attribute__((vector_size(4 * WIDTH), aligned(4), may_alias));
typedef int32_t flags __attribute__((vector_size(4 * WIDTH), aligned(4), may_alias));

HELPER floats all(float value) { return value - (floats){0}; }

HELPER floats only(flags where, floats value) { return (floats)(where & (flags)value); }

HELPER floats choose(flags where, floats yes, floats no) {
    return (floats)((where & (flags)yes) | (~where & (flags)no));
}

HELPER floats larger(floats a, floats b) { return choose(a > b, a, b); }

HELPER floats smaller(floats a, floats b) { return choose(a < b, a, b); }

HELPER floats magnitude(floats value) { return (floats)((flags)value & INT32_MAX); }

/* The flags of a block's vector `v` as bits of a lane set, and back. */
HELPER lane_set to_bits(flags where, int v) { return (lane_set)SIGN_BITS(where) << (v * WIDTH); }

HELPER flags from_bits(lane_set lanes, int v) {
    flags bit = *(const flags *)POWERS_OF_TWO;
    return ((int32_t)(lanes >> (v * WIDTH)) & bit) == bit;
}

/* 1 / (1 + exp(-t)) to a relative error of 3e-6, for |t| <= LOGIT_LIMIT. */
HELPER floats sigmoid(floats t) {
    const float rounder = 12582912.0f; /* Adding 1.5 * 2^23 rounds to a whole number. */
    floats exponent = t * -1.44269504f, shifted = exponent + rounder;
    floats f = exponent - (shifted - rounder);
    floats power = 1.33335581e-3f + f * 1.54035304e-4f;
    power = 5.55041087e-2f + f * (9.61812911e-3f + f * power);
    power = 1.0f + f * (0.693147181f + f * (0.240226507f + f * power));
    floats whole = (floats)(((flags)shifted - (flags)all(rounder) + 127) << 23);
    return 1.0f / (1.0f + power * whole);
}

/* sums += the row's product with every lane's weights. */
HELPER void dot_row(const Matrix *X, int64_t row, const float *weights, floats *sums) {
    for (int32_t at = X->starts[row], end = X->starts[row + 1]; at < end; at++) {
        const floats *w = (const floats *)(weights + (int64_t)X->columns[at] * LANES);
        floats value = all(X->values[at]);
        EACH_VECTOR(v) sums[v] += value * w[v];
    }
}

/* Every lane's weights += its step times the row. */
HELPER void add_row(const Matrix *X, int64_t row, float *weights, const floats *steps) {
    const int32_t *columns = X->columns;
    const float *values = X->values;
    for (int32_t at = X->starts[row], end = X->starts[row + 1]; at < end; at++) {
        floats *w = (floats *)(weights + (int64_t)columns[at] * LANES);
        floats value = all(values[at]);
        EACH_VECTOR(v) w[v] += value * steps[v];
    }
}
