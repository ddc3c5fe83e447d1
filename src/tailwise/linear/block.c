/* One-vs-rest training and scoring for a block of labels at once. docs/solver.md has the method.
 *
 * Each label of a block is a lane. Weights are stored features x lanes, so one entry of a row
 * serves all labels with a few vector operations. Nothing that a lane computes depends on another
 * lane: all follow the same row orders, and each stops by its own test. */
#include "block.h"
#include "orders.h"
#include "prefetch.h"

/* A row is watched while its margin is below this. */
#define NEAR_MARGIN 1.02f
/* Between two full passes, a lane visits at most 1 / SHORT_BUDGET as many rows as one has, in at
 * most SHORT_PASSES passes. With more, a block's watched rows together would be nearly all. */
#define SHORT_BUDGET 10
#define SHORT_PASSES 10

#define WIDTH 4
#define TARGET
#define PATH(name) name##_portable
#define SIGN_BITS(m) ((m[0] & 1) | (m[1] & 2) | (m[2] & 4) | (m[3] & 8))
#include "sweeps.h"

#ifdef __x86_64__
#include <immintrin.h>

#define WIDTH 8
#define TARGET FOR_CPU("avx2")
#define PATH(name) name##_avx2
#define SIGN_BITS(m) _mm256_movemask_ps((__m256)m)
#include "sweeps.h"

#define WIDTH 16
#define TARGET FOR_CPU("avx512f")
#define PATH(name) name##_avx512
#define SIGN_BITS(m) _mm512_test_epi32_mask((__m512i)m, (__m512i)m)
#include "sweeps.h"

static const Path *const PATHS[] = {&path_portable, &path_avx2, &path_avx512};
#else
static const Path *const PATHS[] = {&path_portable};
#endif

int best_path(void) { return CPU_HAS("avx512f") ? 2 : CPU_HAS("avx2") ? 1 : 0; }

static lane_set first_lanes(int count) { return count ? ~(lane_set)0 >> (LANES - count) : 0; }

static void add_to_lane(const Matrix *X, int64_t row, float step, float *weights, int lane) {
    for (int32_t at = X->starts[row]; at < X->starts[row + 1]; at++)
        weights[(int64_t)X->columns[at] * LANES + lane] += step * X->values[at];
}

/* The squared hinge starts with no support vector, and a bias that puts all rows on the margin.
 * The logistic loss starts from the label without positives, and takes its positives out of it. */
static void begin(const Problem *problem, const Matrix *labels, Block *block) {
    const Matrix *X = &problem->X;
    const Room *room = &block->room;
    int logistic = problem->logistic;
    memset(room->positives, 0, X->rows * sizeof(lane_set));
    for (int64_t j = 0; j < X->width; j++) {
        float weight = logistic ? problem->start_weights[j] : 0;
        for (int lane = 0; lane < LANES; lane++) room->weights[j * LANES + lane] = weight;
    }
    for (int64_t row = 0; logistic && row < X->rows; row++)
        for (int lane = 0; lane < LANES; lane++)
            room->duals[row * LANES + lane] = problem->start_duals[row];
    for (int lane = 0; lane < labels->rows; lane++) {
        float sum = logistic ? problem->start_weights[X->width] : 0;
        for (int32_t at = labels->starts[lane]; at < labels->starts[lane + 1]; at++) {
            int64_t row = labels->columns[at];
            room->positives[row] |= LANE(lane);
            room->duals[row * LANES + lane] = logistic ? -LOGIT_LIMIT : 0;
            if (!logistic) continue;
            float share = sigmoid_portable(all_portable(problem->start_duals[row]))[0];
            float dual = problem->cost * share;
            add_to_lane(X, row, dual, room->weights, lane);
            sum += dual;
        }
        block->signed_sum[lane] = sum;
        block->bias[lane] = logistic ? sum : -1;
        block->mass[lane] = logistic; /* Not tracked there; 1 keeps the bias's test tight. */
    }
    memcpy(room->watched, room->positives, X->rows * sizeof(lane_set));
}

/* Run one pass, and return the lanes that have not met their `tolerance`. The test is liblinear's,
 * on the spread of the projected gradients. In addition, the gap between the bias and the value
 * that the duals imply may cost at most a share tolerance^2 / 2 of the objective. */
static lane_set pass(Sweep *sweep, const Problem *problem, Block *block, lane_set live,
                     int64_t count, int full, const float *tolerance) {
    lane_set open = 0;
    EACH_LANE(lane, live)
        block->drift[lane] = block->highest[lane] = block->lowest[lane] = block->watching[lane] = 0;
    sweep(problem, block, live, count, full);
    EACH_LANE(lane, live) {
        block->signed_sum[lane] += block->drift[lane];
        float gap = (block->signed_sum[lane] - block->bias[lane]) / tolerance[lane];
        float spread = block->highest[lane] - block->lowest[lane];
        if (spread > tolerance[lane] || gap * gap > 0.5f * block->mass[lane]) open |= LANE(lane);
    }
    return open;
}

/* The bias couples all rows, which slows coordinate descent. So a proximal term holds it near its
 * last value, and it follows each step only by the share `pull`. This moves the term's centre. */
static void recentre(const Problem *problem, Block *block, lane_set lanes) {
    EACH_LANE(lane, lanes)
        block->bias[lane] += problem->pull * (block->signed_sum[lane] - block->bias[lane]);
}

/* Keep those of the `count` listed rows that one of the lanes watches. */
static int64_t keep_watched(const Room *room, int64_t count, lane_set lanes) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t row = room->listed[kept] = room->listed[i];
        kept += (room->watched[row] & lanes) != 0;
    }
    return kept;
}

/* Passes over the watched rows alone, after full pass number `round`. For a rare label they are
 * very few. Round 0 is one pass over the positives, to give the negatives something to meet. */
static void short_passes(Sweep *sweep, const Problem *problem, Block *block, lane_set live,
                         int round) {
    const Room *room = &block->room;
    int64_t count = problem->X.rows, budget[LANES];
    float tolerance[LANES];
    EACH_LANE(lane, live) {
        /* While the watched rows still change, there is no use in solving for them exactly. */
        float rough = 0.1f * (block->highest[lane] - block->lowest[lane]);
        tolerance[lane] = rough > 0.5f * problem->tolerance ? rough : 0.5f * problem->tolerance;
        budget[lane] = count / SHORT_BUDGET;
    }
    for (int turn = 0; turn < (round ? SHORT_PASSES : 1); turn++) {
        EACH_LANE(lane, live) if ((budget[lane] -= block->watching[lane]) < 0) live &= ~LANE(lane);
        if (!live) break;
        for (int64_t row = 0; turn == 0 && row < count; row++) room->listed[row] = row;
        count = keep_watched(room, count, live);
        deal(room->listed, count, round * SHORT_PASSES + turn, room->order);
        lane_set open = pass(sweep, problem, block, live, count, 0, tolerance);
        if (round) recentre(problem, block, live);
        live = open;
    }
}

/* Solve for the labels whose positive rows are the rows of `labels`, at most LANES of them. Leaves
 * the solution in `room->weights` and `bias`, and each label's count of full passes in `passes`. */
void solve(int path, const Problem *problem, const Matrix *labels, const float *positive_costs,
           const Room *room, float *bias, int32_t *passes) {
    Sweep *sweep = problem->logistic ? PATHS[path]->sweep_logistic : PATHS[path]->sweep_hinge;
    Block block = {.room = *room};
    float tolerance[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        float factor = lane < labels->rows ? positive_costs[lane] : 1;
        block.positive_cost[lane] = problem->cost * factor;
        tolerance[lane] = problem->tolerance;
    }
    begin(problem, labels, &block);
    lane_set live = first_lanes(labels->rows);
    for (int round = 0; live && round < problem->max_passes; round++) {
        if (round) recentre(problem, &block, live);
        if (!problem->logistic) short_passes(sweep, problem, &block, live, round);
        EACH_LANE(lane, live) passes[lane] = round + 1;
        shuffle_runs(problem->X.rows, round, room->listed, room->order);
        live = pass(sweep, problem, &block, live, problem->X.rows, 1, tolerance);
    }
    memcpy(bias, block.bias, sizeof block.bias);
}

/* Choose the weights to keep, and count each lane's. With `reach` (each feature's largest
 * magnitude) the threshold is a share of the lane's largest weight x reach; without, it is on the
 * weight itself. With `mean`, the bias takes over the average effect of the dropped weights. */
void prune(int path, const float *weights, int64_t features, const float *reach, const float *mean,
           float threshold, float *bias, int lanes, lane_set *kept, int64_t *counts) {
    PATHS[path]->mark(weights, features, reach, mean, threshold, bias, kept);
    lane_set used = first_lanes(lanes);
    for (int64_t j = 0; j < features; j++)
        for (lane_set rest = kept[j] &= used; rest; rest &= rest - 1)
            counts[__builtin_ctz(rest)]++;
}

/* Copy the kept weights into CSR arrays. `next` holds where each lane begins, and is used up. */
void gather(const float *weights, int64_t features, const lane_set *kept, int64_t *next,
            int32_t *columns, float *values) {
    for (int64_t j = 0; j < features; j++)
        for (lane_set rest = kept[j]; rest; rest &= rest - 1) {
            int lane = __builtin_ctz(rest);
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
        for (int lane = 0; lane < lanes; lane++) {
            const int32_t *start = W->starts + which[first + lane];
            for (int32_t at = start[0]; at < start[1]; at++)
                dense[(int64_t)W->columns[at] * LANES + lane] = 0;
        }
    }
}

/* liblinear's print hook. One written in Python would take the GIL at every message. */
void ignore_text(const char *text) { (void)text; }
