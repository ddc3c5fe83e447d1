/* Least squares on sparse rows, for a panel of WIDTH target columns at once.
 *
 * One pass over the rows serves the whole panel, a column to each SIMD lane, and the panel's
 * weights stay in the cache. Lanes never mix, so every instruction set gives the same bits.
 */
#include "../../native/native.h"

#define WIDTH 32 /* As in least_squares.py. */
#define AHEAD 24 /* Entries between asking for a line of the panel and using it. */
#define LANES for (int k = 0; k < WIDTH; k++)

typedef float Line[WIDTH];

INLINE void prefetch(Line line) {
    __builtin_prefetch(line);
    __builtin_prefetch(line + WIDTH / 2);
}

/* out = the row times the panel. */
INLINE void multiply(Matrix X, int64_t row, Line *panel, Line out) {
    Eight sum[WIDTH / 8] = {0};
    int64_t entries = X.starts[X.rows];
    for (int64_t at = X.starts[row], end = X.starts[row + 1]; at < end; at++) {
        if (at + AHEAD < entries) prefetch(panel[X.columns[at + AHEAD]]);
        const Eight *line = (Eight *)panel[X.columns[at]];
        for (int k = 0; k < WIDTH / 8; k++) sum[k] += X.values[at] * line[k];
    }
    for (int k = 0; k < WIDTH / 8; k++) ((Eight *)out)[k] = sum[k];
}

/* panel += the outer product of the row and the amounts. */
INLINE void spread(Matrix X, int64_t row, Line amounts, Line *panel) {
    Eight amount[WIDTH / 8];
    for (int k = 0; k < WIDTH / 8; k++) amount[k] = ((Eight *)amounts)[k];
    for (int64_t at = X.starts[row], end = X.starts[row + 1]; at < end; at++) {
        Eight *line = (Eight *)panel[X.columns[at]];
        float value = X.values[at];
        for (int k = 0; k < WIDTH / 8; k++) line[k] += value * amount[k];
    }
}

/* out = X panel. */
FOR_EACH_CPU(void, product, (const Matrix *rows, Line *panel, Line *out), (rows, panel, out)) {
    const Matrix X = *rows;
    for (int64_t i = 0; i < X.rows; i++) multiply(X, i, panel, out[i]);
}

/* Lower |targets - X w|^2 + penalty |w|^2 from the given w, by conjugate gradients with a
 * diagonal preconditioner. `squares` is the diagonal of X'X; the last three panels are scratch. */
FOR_EACH_CPU(void, ridge,
             (const Matrix *rows, const float *restrict squares, const float *restrict penalty,
              int64_t steps, float tolerance, Line *restrict targets, Line *restrict w,
              Line *restrict residual, Line *restrict direction, Line *restrict image),
             (rows, squares, penalty, steps, tolerance, targets, w, residual, direction, image)) {
    const Matrix X = *rows;
    Line line, error = {0}, goal;
    for (int64_t j = 0; j < X.width; j++) LANES residual[j][k] = -penalty[k] * w[j][k];
    for (int64_t i = 0; i < X.rows; i++) {
        multiply(X, i, w, line);
        LANES line[k] = targets[i][k] - line[k];
        spread(X, i, line, residual);
    }
    for (int64_t j = 0; j < X.width; j++) LANES {
        direction[j][k] = residual[j][k] / (squares[j] + penalty[k]);
        image[j][k] = penalty[k] * direction[j][k];
        error[k] += residual[j][k] * direction[j][k];
    }
    LANES goal[k] = tolerance * tolerance * error[k];

    for (int64_t step = 0; step < steps; step++) {
        Line curvature = {0}, length, next = {0}, turn;
        for (int64_t i = 0; i < X.rows; i++) {
            multiply(X, i, direction, line);
            spread(X, i, line, image);
        }
        for (int64_t j = 0; j < X.width; j++)
            LANES curvature[k] += direction[j][k] * image[j][k];
        LANES length[k] = error[k] > goal[k] && curvature[k] > 0 ? error[k] / curvature[k] : 0;
        for (int64_t j = 0; j < X.width; j++) LANES {
            w[j][k] += length[k] * direction[j][k];
            residual[j][k] -= length[k] * image[j][k];
            image[j][k] = residual[j][k] / (squares[j] + penalty[k]);
            next[k] += residual[j][k] * image[j][k];
        }
        int unfinished = 0;
        LANES {
            turn[k] = length[k] > 0 ? next[k] / error[k] : 0;
            error[k] = next[k];
            unfinished |= error[k] > goal[k];
        }
        if (!unfinished) return;
        for (int64_t j = 0; j < X.width; j++) LANES {
            direction[j][k] = image[j][k] + turn[k] * direction[j][k];
            image[j][k] = penalty[k] * direction[j][k];
        }
    }
}

/* Minimise |targets - X w|^2 + penalty |w|^2 + 2 threshold |X w|_1 by dual coordinate descent:
 * one sweep over the rows, which keeps w = X' duals.
 *
 * The matrix holds the rows in the order of their visits, so that it is read straight through.
 * Visit t is to row `visits[t]`, whose squared length is `squares[t]` > 0, and moves that row's
 * dual the share `steps[t]` of the way to its best value. */
FOR_EACH_CPU(void, sparse_output_ridge,
             (const Matrix *rows, const int32_t *restrict visits, const float *restrict squares,
              const float *restrict steps, float penalty, float threshold, Line *restrict targets,
              Line *restrict w, Line *restrict duals),
             (rows, visits, squares, steps, penalty, threshold, targets, w, duals)) {
    const Matrix X = *rows;
    for (int64_t t = 0; t < X.rows; t++) {
        if (t + 2 < X.rows) prefetch(targets[visits[t + 2]]), prefetch(duals[visits[t + 2]]);
        int64_t i = visits[t];
        float inverse = 1 / squares[t], scale = 1 / (squares[t] + penalty);
        Line output, change;
        multiply(X, t, w, output);
        LANES {
            /* The best dual zeroes the row's output, unless the pull beats the L1 term. */
            float zeroing = duals[i][k] - output[k] * inverse;
            float pull = targets[i][k] - penalty * zeroing;
            float excess = fabsf(pull) - threshold;
            float best = zeroing + scale * copysignf(0.5f * (excess + fabsf(excess)), pull);
            change[k] = steps[t] * (best - duals[i][k]);
            duals[i][k] += change[k];
        }
        spread(X, t, change, w);
    }
}
