/* The loops over a block of labels, for one instruction set. */
#include "lanes.h"

/* Note one row's signed steps and the gradients that caused them, and move the bias. */
HELPER void PATH(record)(Block *block, int v, floats step, floats gradient, float pull) {
    VECTOR(block->bias, v) += pull * step;
    VECTOR(block->drift, v) += step;
    VECTOR(block->highest, v) = larger(VECTOR(block->highest, v), gradient);
    VECTOR(block->lowest, v) = smaller(VECTOR(block->lowest, v), gradient);
}

/* Dual coordinate descent on the squared hinge loss: each step is exact. */
static TARGET void PATH(sweep_hinge)(const Problem *problem, Block *block, lane_set live,
                                     int64_t count, int full) {
    const Matrix X = problem->X;
    const Room room = block->room;
    const float ridge = 0.5f / problem->cost, pull = problem->pull;
    floats positive_ridge[VECTORS];
    EACH_VECTOR(v) positive_ridge[v] = 0.5f / VECTOR(block->positive_cost, v);
    for (int64_t turn = 0; turn < count; turn++) {
        const int32_t *ahead = prefetch_turns(problem, &room, turn, count, 0);
        int64_t row = room.order[turn];
        lane_set watched = room.watched[row], positives = room.positives[row];
        lane_set visited = full ? live : live & watched, close = 0, moved = 0, kept = 0;
        floats scores[VECTORS], steps[VECTORS];
        dot_lanes(&X, row, ahead, room.weights, visited, scores);
        EACH_VECTOR(v) {
            scores[v] += VECTOR(block->bias, v);
            close |= to_bits(scores[v] > -NEAR_MARGIN, v);
        }
        /* Most rows are negatives well beyond the margin in every lane, and end here. */
        visited &= close | watched | positives;
        if (!visited) continue;
        float length = problem->lengths[row] + pull, *duals = room.duals + row * LANES;
        EACH_VECTOR(v) {
            flags negative = from_bits(~positives, v), active = from_bits(visited, v);
            floats own_ridge = choose(negative, all(ridge), positive_ridge[v]);
            floats old = only(from_bits(watched, v), VECTOR(duals, v));
            floats margin = negated(negative, scores[v]);
            floats gradient = margin - 1.0f + old * own_ridge;
            gradient = only(active & ((old > 0.0f) | (gradient < 0.0f)), gradient);
            floats dual = larger(old - gradient / (length + own_ridge), all(0));
            flags watch = active & ((dual > 0.0f) | (margin < NEAR_MARGIN));
            VECTOR(duals, v) = dual;
            VECTOR(block->mass, v) += dual - old;
            ((flags *)block->watching)[v] -= watch; /* True is -1. */
            steps[v] = negated(negative, dual - old);
            moved |= to_bits(dual != old, v);
            kept |= to_bits(watch, v);
            PATH(record)(block, v, steps[v], gradient, pull);
        }
        room.watched[row] = (watched & ~visited) | kept;
        if (moved) add_lanes(&X, row, room.weights, moved, steps);
    }
}

/* A logistic dual is held as t = logit(dual / cost), which float32 resolves at both ends. Move it
 * towards the root of t - target + length * (change of the dual), and return that change. */
HELPER floats PATH(logistic_step)(floats *logit, floats residual, floats target, floats cost,
                                  float length) {
    floats t = *logit, share = sigmoid(t), old = cost * share, stiffness = length * cost;
    floats enough = 0.25f * magnitude(residual) + 1e-4f;
    for (int round = 0; round < 40; round++) {
        /* Newton's step u cannot overshoot where the sigmoid flattens. Towards t = 0 its slope
         * grows at most e-fold per unit and to at most 1/4, which gives two safe steps. */
        floats u = magnitude(residual) / (1.0f + stiffness * share * (1.0f - share));
        floats damped = larger(2.0f * u / (2.0f + u),
                               magnitude(residual) / (1.0f + 0.25f * stiffness));
        floats size = choose(t * residual > 0.0f, damped, u);
        t -= choose(residual > 0.0f, size, -size);
        share = sigmoid(t);
        residual = t - target + length * (cost * share - old);
        flags open = (size > 0.0f) & (magnitude(residual) > enough);
        if (!to_bits(open, 0)) break;
        residual = only(open, residual);
    }
    *logit = t;
    return cost * share - old;
}

/* Dual coordinate descent on the logistic loss. Every row matters, so all passes are full. */
static TARGET void PATH(sweep_logistic)(const Problem *problem, Block *block, lane_set live,
                                        int64_t count, int full) {
    const Matrix X = problem->X;
    const Room room = block->room;
    const float pull = problem->pull;
    for (int64_t turn = 0; turn < count; turn++) {
        const int32_t *ahead = prefetch_turns(problem, &room, turn, count, 1);
        int64_t row = room.order[turn];
        floats scores[VECTORS], steps[VECTORS];
        dot_lanes(&X, row, ahead, room.weights, live, scores);
        float length = problem->lengths[row] + pull;
        EACH_VECTOR(v) {
            steps[v] = all(0);
            if (!IN_VECTOR(live, v)) continue;
            flags negative = from_bits(~room.positives[row], v);
            floats *logit = &VECTOR(room.duals + row * LANES, v);
            floats cost = choose(negative, all(problem->cost), VECTOR(block->positive_cost, v));
            floats target = negated(~negative, scores[v] + VECTOR(block->bias, v));
            target = smaller(larger(target, all(-LOGIT_LIMIT)), all(LOGIT_LIMIT));
            floats gradient = only(from_bits(live, v), *logit - target);
            floats change = PATH(logistic_step)(logit, gradient, target, cost, length);
            steps[v] = negated(negative, change);
            PATH(record)(block, v, steps[v], gradient, pull);
        }
        add_lanes(&X, row, room.weights, live, steps);
    }
}

/* Mark in `kept` the weights that survive pruning; see `prune` in block.c. */
static TARGET void PATH(mark)(const float *weights, int64_t features, const float *reach,
                              const float *mean, float threshold, float *bias, lane_set *kept) {
    const floats *w = (const floats *)weights;
    floats limit[VECTORS], lost[VECTORS];
    EACH_VECTOR(v) limit[v] = all(reach ? 0 : 1), lost[v] = all(0);
    for (int64_t j = 0; reach && j < features; j++)
        EACH_VECTOR(v) limit[v] = larger(limit[v], magnitude(w[j * VECTORS + v]) * reach[j]);
    EACH_VECTOR(v) limit[v] *= threshold;
    for (int64_t j = 0; j < features; j++) {
        lane_set lanes = 0;
        float scale = reach ? reach[j] : 1, typical = mean ? mean[j] : 0;
        EACH_VECTOR(v) {
            floats weight = w[j * VECTORS + v];
            flags keep = (magnitude(weight) * scale >= limit[v]) & (weight != 0.0f);
            lost[v] += only(~keep, weight) * typical;
            lanes |= to_bits(keep, v);
        }
        kept[j] = lanes;
    }
    EACH_VECTOR(v) VECTOR(bias, v) += lost[v];
}

/* Write the first `lanes` scores of each row to `out`, whose rows are `stride` apart. */
static TARGET void PATH(score)(const Matrix *X, const float *weights, const float *bias, int lanes,
                               float *out, int64_t stride) {
    for (int64_t row = 0; row < X->rows; row++) {
        floats sums[VECTORS];
        float scores[LANES];
        EACH_VECTOR(v) sums[v] = all(0);
        dot_row(X, row, features_ahead(X, row, row + 3), weights, sums, VECTORS);
        float *target = lanes == LANES ? out + row * stride : scores;
        EACH_VECTOR(v) VECTOR(target, v) = sums[v] + VECTOR(bias, v);
        if (lanes < LANES) memcpy(out + row * stride, scores, lanes * sizeof(float));
    }
}

static const Path PATH(path) = {PATH(sweep_hinge), PATH(sweep_logistic), PATH(mark), PATH(score)};

#undef WIDTH
#undef TARGET
#undef PATH
#undef SIGN_BITS
