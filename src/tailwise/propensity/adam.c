/* Adam for one logistic model per label, under the losses for missing labels.
 *
 * Labels do not interact, so a block of 32 takes a whole epoch at a time while its parameters stay
 * in the cache. A block has a row of 32 values for each feature, one for the biases, and one for
 * the logits of the propensities. Its labels are one 32-bit mask per training row.
 * Only exactly rounded operations train, so every processor gives the same bits. */
#include "../native/native.h"

typedef int32_t ints __attribute__((vector_size(32), aligned(4)));
enum { LANES = 8, PARTS = 4 };
typedef Eight block_row[PARTS];
enum loss { UNBIASED, PRODUCT, ALTERNATING };

#define EACH_PART _Pragma("GCC unroll 4") for (int part = 0; part < PARTS; part++)
#define ALL(value) ((Eight){0} + (float)(value))

INLINE Eight pick(ints where, Eight yes, Eight no) {
    return (Eight)((where & (ints)yes) | (~where & (ints)no));
}

INLINE Eight at_least(Eight x, float low) { return pick(x < ALL(low), ALL(low), x); }

INLINE ints observed(uint32_t mask, int part) {
    const ints bits = {1, 2, 4, 8, 16, 32, 64, 128};
    return (bits & (int32_t)(mask >> (LANES * part))) == bits;
}

/* 1 / (1 + e^-z) to a relative 1e-5, through e^-z = 2^whole * 2^rest with |rest| <= 1/2. */
INLINE Eight sigmoid(Eight z) {
    const float rounder = 12582912.0f; /* Adding 1.5 * 2^23 leaves an integer in the low bits. */
    Eight power = at_least(-at_least(z, -30), -30) * 1.44269504f;
    Eight whole = power + rounder, rest = power - (whole - rounder);
    Eight series = (1 + 0.69312419f * rest) +
                    rest * rest * (0.24024099f + rest * (0.05590642f + rest * 0.00958285f));
    return 1 / (1 + (Eight)((ints)series + ((ints)whole << 23)));
}

/* 1 / sqrt(x) to a relative 1e-5: a guess from the exponent bits, then two Newton steps. */
INLINE Eight inverse_root(Eight x) {
    Eight y = (Eight)(0x5f375a86 - ((ints)x >> 1)), half = 0.5f * x;
    y *= 1.5f - half * y * y;
    return y * (1.5f - half * y * y);
}

INLINE void predict(Matrix X, int32_t row, const block_row *weights, block_row f) {
    EACH_PART f[part] = weights[X.width][part];
    for (int32_t at = X.starts[row]; at < X.starts[row + 1]; at++) {
        EACH_PART f[part] += X.values[at] * weights[X.columns[at]][part];
    }
    EACH_PART f[part] = sigmoid(f[part]);
}

/* Add one batch's gradient, summed over its rows. */
INLINE void add_gradient(Matrix X, const int32_t *rows, int64_t n_rows, const uint32_t *masks,
                         const block_row *weights, block_row *gradient, enum loss loss) {
    block_row p, inverse;
    EACH_PART {
        p[part] = sigmoid(weights[X.width + 1][part]);
        inverse[part] = 1 / (loss == UNBIASED ? p[part] : at_least(p[part], 1e-3f));
    }
    for (int64_t i = 0; i < n_rows; i++) {
        int32_t row = rows[i];
        block_row f, slope;
        predict(X, row, weights, f);
        EACH_PART {
            ints y = observed(masks[row], part);
            if (loss == PRODUCT) {
                Eight both = p[part] * f[part];
                Eight shared = pick(y, ALL(-1), both / at_least(1 - both, 1e-7f));
                slope[part] = shared * (1 - f[part]);
                gradient[X.width + 1][part] += shared * (1 - p[part]);
            } else {
                slope[part] = f[part] - pick(y, inverse[part], ALL(0));
            }
            if (loss == ALTERNATING)
                gradient[X.width + 1][part] +=
                    p[part] - pick(y, 1 / at_least(f[part], 1e-3f), ALL(0));
            gradient[X.width][part] += slope[part];
        }
        for (int32_t at = X.starts[row]; at < X.starts[row + 1]; at++) {
            float value = X.values[at];
            Eight *target = gradient[X.columns[at]];
            EACH_PART target[part] += value * slope[part];
        }
    }
}

/* One block's pass over `rows`. `gradient` is zero before and after. `rates` has each batch's
 * step size, with Adam's corrections for its start from zero. */
FOR_EACH_CPU(void, epoch,
             (const Matrix *data, const int32_t *rows, int64_t n_rows, const uint32_t *masks,
              block_row *weights, block_row *mean, block_row *square, block_row *gradient,
              const float *rates, int64_t batch, float penalty, int loss),
             (data, rows, n_rows, masks, weights, mean, square, gradient, rates, batch, penalty,
              loss)) {
    const Matrix X = *data;
    for (int64_t first = 0; first < n_rows; first += batch) {
        int64_t size = n_rows - first < batch ? n_rows - first : batch;
        add_gradient(X, rows + first, size, masks, weights, gradient, loss);
        float rate = *rates++, share = 1.0f / size;
        for (int64_t at = 0; at < X.width + 2; at++) {
            float decay = at < X.width ? penalty : 0;
            EACH_PART {
                Eight g = gradient[at][part] * share + decay * weights[at][part];
                Eight m = 0.9f * mean[at][part] + 0.1f * g;
                Eight v = 0.999f * square[at][part] + 0.001f * g * g;
                mean[at][part] = m, square[at][part] = v, gradient[at][part] = ALL(0);
                weights[at][part] -= rate * m * inverse_root(v + 1e-18f);
            }
        }
    }
}

/* The cross-entropy of the observed labels against p * f, summed over `rows` and the block's first
 * `labels` labels. Likelihoods are multiplied first, so that a row takes one logarithm. */
FOR_EACH_CPU(double, observed_loss,
             (const Matrix *data, const int32_t *rows, int64_t n_rows, const uint32_t *masks,
              const block_row *weights, int64_t labels),
             (data, rows, n_rows, masks, weights, labels)) {
    const Matrix X = *data;
    uint32_t used = labels >= 32 ? ~0u : (1u << labels) - 1;
    block_row p, f;
    EACH_PART p[part] = pick(observed(used, part), sigmoid(weights[X.width + 1][part]), ALL(0));
    double total = 0;
    for (int64_t i = 0; i < n_rows; i++) {
        predict(X, rows[i], weights, f);
        Eight likelihood = ALL(1);
        EACH_PART {
            Eight both = p[part] * f[part];
            likelihood *= at_least(pick(observed(masks[rows[i]], part), both, 1 - both), 1e-9f);
        }
        double product = 1;
        for (int lane = 0; lane < LANES; lane++) product *= likelihood[lane];
        total -= log(product);
    }
    return total;
}
