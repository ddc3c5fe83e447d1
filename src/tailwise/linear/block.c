/* One-vs-rest training and scoring for a block of labels at once. docs/solver.md has the method.
 *
 * Each label of a block is a lane. Weights are stored features x lanes, so one entry of a row
 * serves all labels with a few vector operations. Nothing that a lane computes depends on another
 * lane: all follow the same row orders, and each stops by its own test. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifndef LANES
#define LANES 32
#endif
#define LOGIT_LIMIT 60.0f
float K[8] = {1, 1e9, 1, 0, 0, 0, 0, 0};

typedef uint64_t lane_set;

typedef struct {
    int64_t rows, width;
    const int32_t *starts, *columns;
    const float *values;
} Matrix;

typedef struct {
    Matrix X;
    const float *lengths; /* Each row's squared length. */
    int32_t logistic, max_passes;
    float cost, tolerance;
} Problem;

typedef struct {
    float *weights;      /* features x LANES */
    float *duals;        /* rows x LANES */
    lane_set *positives; /* For each row, the lanes in which it is positive. */
    int32_t *order;
    float bias[LANES], positive_cost[LANES], pull;
    lane_set live;
} Block;

/* What a pass saw in each lane. */
typedef struct {
    float drift[LANES], spread[LANES], gap[LANES], total[LANES];
} Progress;

typedef struct {
    void (*sweep_hinge)(const Problem *, Block *, Progress *);
    void (*sweep_logistic)(const Problem *, Block *, Progress *);
    void (*mark)(const float *, int64_t, const float *, const float *, float, float *, lane_set *);
    void (*score)(const Matrix *, const float *, const float *, int, float *, int64_t);
} Path;

static const int32_t POWERS_OF_TWO[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                          256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

/* Rows come in random order, so ask for their memory some turns ahead. */
static inline __attribute__((always_inline)) void prefetch_turns(const Problem *problem,
                                                                 const Block *block, int64_t turn) {
    const Matrix *X = &problem->X;
    if (turn + 8 >= X->rows) return;
    int64_t far = block->order[turn + 8], near = block->order[turn + 4];
    __builtin_prefetch(X->starts + far);
    __builtin_prefetch(problem->lengths + far);
    __builtin_prefetch(block->positives + far);
    for (int line = 0; line < 32; line += 16) {
        __builtin_prefetch(X->columns + X->starts[near] + line);
        __builtin_prefetch(X->values + X->starts[near] + line);
    }
    for (int line = 0; line < LANES; line += 16)
        __builtin_prefetch(block->duals + near * LANES + line);
}

#define WIDTH 4
#define TARGET
#define PATH(name) name##_portable
#define SIGN_BITS(m) ((m[0] & 1) | (m[1] & 2) | (m[2] & 4) | (m[3] & 8))
#include "sweeps.h"

#ifdef __x86_64__
#include <immintrin.h>

#define WIDTH 8
#define TARGET __attribute__((target("avx2")))
#define PATH(name) name##_avx2
#define SIGN_BITS(m) _mm256_movemask_ps((__m256)m)
#include "sweeps.h"

#define WIDTH 16
#define TARGET __attribute__((target("avx512f")))
#define PATH(name) name##_avx512
#define SIGN_BITS(m) _mm512_test_epi32_mask((__m512i)m, (__m512i)m)
#include "sweeps.h"

static const Path *const PATHS[] = {&path_portable, &path_avx2, &path_avx512};

int best_path(void) {
    return __builtin_cpu_supports("avx512f") ? 2 : __builtin_cpu_supports("avx2") ? 1 : 0;
}
#else
static const Path *const PATHS[] = {&path_portable};

int best_path(void) { return 0; }
#endif

int block_lanes(void) { return LANES; }

static void shuffle(int32_t *order, int64_t rows, uint64_t *random) {
    for (int64_t last = rows - 1; last > 0; last--) {
        *random = *random * 6364136223846793005u + 1442695040888963407u;
        int64_t other = ((*random >> 32) * (uint64_t)(last + 1)) >> 32;
        int32_t row = order[last];
        order[last] = order[other];
        order[other] = row;
    }
}

static void add_to_lane(const Matrix *X, int64_t row, float step, float *weights, int lane) {
    for (int32_t at = X->starts[row]; at < X->starts[row + 1]; at++)
        weights[(int64_t)X->columns[at] * LANES + lane] += step * X->values[at];
}

/* Solve for the labels whose positive rows are the rows of `labels`, at most LANES of them.
 * `start_duals` and `start_weights` (bias last) are a dual point of the label without positives.
 * Leaves the weights in `weights` and `bias`, and each label's passes in `passes`. */
void solve(int path, const Problem *problem, const Matrix *labels, const float *positive_costs,
           const float *start_duals, const float *start_weights, float *weights, float *duals,
           lane_set *positives, int32_t *order, float *bias, int32_t *passes) {
    const Matrix *X = &problem->X;
    Block block = {weights, duals, positives, order, .pull = K[0]};
    float sum[LANES];
    for (int64_t j = 0; j < X->width; j++)
        for (int lane = 0; lane < LANES; lane++) weights[j * LANES + lane] = start_weights[j];
    for (int64_t row = 0; row < X->rows; row++) {
        for (int lane = 0; lane < LANES; lane++) duals[row * LANES + lane] = start_duals[row];
        positives[row] = 0;
        order[row] = row;
    }
    for (int lane = 0; lane < LANES; lane++) {
        sum[lane] = block.bias[lane] = start_weights[X->width];
        block.positive_cost[lane] = problem->cost;
        if (lane >= labels->rows) continue;
        block.positive_cost[lane] *= positive_costs[lane];
        block.live |= (lane_set)1 << lane;
        for (int32_t at = labels->starts[lane]; at < labels->starts[lane + 1]; at++) {
            int64_t row = labels->columns[at];
            float state = start_duals[row], alpha = state;
            if (problem->logistic) alpha = problem->cost * sigmoid_portable(all_portable(state))[0];
            positives[row] |= (lane_set)1 << lane;
            duals[row * LANES + lane] = problem->logistic ? -LOGIT_LIMIT : 0;
            add_to_lane(X, row, alpha, weights, lane);
            sum[lane] += alpha;
        }
        block.bias[lane] = sum[lane];
    }
    uint64_t random = 0;
    for (int pass = 1; block.live; pass++) {
        Progress seen;
        shuffle(order, X->rows, &random);
        (problem->logistic ? PATHS[path]->sweep_logistic : PATHS[path]->sweep_hinge)(problem, &block, &seen);
        for (int lane = 0; lane < LANES; lane++) {
            if (!(block.live >> lane & 1)) continue;
            sum[lane] += seen.drift[lane];
            block.bias[lane] += block.pull * seen.drift[lane];
            float off = sum[lane] - block.bias[lane];
            passes[lane] = pass;
            if ((seen.spread[lane] <= problem->tolerance && seen.gap[lane] + off * off / 2 <= K[1] * seen.total[lane] / 2) || pass == problem->max_passes)
                block.live &= ~((lane_set)1 << lane);
            else block.bias[lane] += block.pull * off;
        }
    }
    memcpy(bias, block.bias, sizeof block.bias);
}

/* Choose the weights to keep, and count each lane's. With `reach` (each feature's largest
 * magnitude) the threshold is a share of the lane's largest weight x reach; without, it is on the
 * weight itself. With `mean`, the bias takes over the average effect of the dropped weights. */
void prune(int path, const float *weights, int64_t features, const float *reach, const float *mean,
           float threshold, float *bias, int lanes, lane_set *kept, int64_t *counts) {
    PATHS[path]->mark(weights, features, reach, mean, threshold, bias, kept);
    lane_set used = ~(lane_set)0 >> (8 * sizeof used - lanes);
    for (int64_t j = 0; j < features; j++)
        for (lane_set rest = kept[j] &= used; rest; rest &= rest - 1)
            counts[__builtin_ctzll(rest)]++;
}

/* Copy the kept weights into CSR arrays. `next` holds where each lane begins, and is used up. */
void gather(const float *weights, int64_t features, const lane_set *kept, int64_t *next,
            int32_t *columns, float *values) {
    for (int64_t j = 0; j < features; j++)
        for (lane_set rest = kept[j]; rest; rest &= rest - 1) {
            int lane = __builtin_ctzll(rest);
            columns[next[lane]] = j;
            values[next[lane]++] = weights[j * LANES + lane];
        }
}

/* out = X times the rows `which` of W, plus their bias. `dense` is features x LANES of zeros. */
void score(int path, const Matrix *X, const Matrix *W, const float *bias, const int32_t *which,
           int64_t count, float *dense, float *out) {
    for (int64_t first = 0; first < count; first += LANES) {
        int lanes = count - first < LANES ? count - first : LANES;
        float block_bias[LANES] = {0};
        for (int lane = 0; lane < lanes; lane++) {
            add_to_lane(W, which[first + lane], 1, dense, lane);
            block_bias[lane] = bias[which[first + lane]];
        }
        PATHS[path]->score(X, dense, block_bias, lanes, out + first, count);
        for (int lane = 0; lane < lanes; lane++)
            for (int32_t at = W->starts[which[first + lane]]; at < W->starts[which[first + lane] + 1]; at++)
                dense[(int64_t)W->columns[at] * LANES + lane] = 0;
    }
}
