/* The loops over a block of labels, for one instruction set. */
#include "lanes.h"

#define hinge_step PATH(hinge_step)
#define logistic_step PATH(logistic_step)
#define Step PATH(Step)

/* What one coordinate step did: the change of the dual variable, its value afterwards, the
 * projected gradient before, and the row's share of the duality gap before. */
typedef struct {
    floats change, alpha, gradient, gap;
} Step;

/* The exact minimum over one dual variable of the squared hinge loss, which `state` holds. */
HELPER Step hinge_step(floats *state, floats margin, floats cost, floats ridge, float length,
                       flags live) {
    floats old = *state, gradient = margin - 1.0f + old * ridge;
    gradient = only(live & ((old > 0.0f) | (gradient < 0.0f)), gradient);
    floats alpha = larger(old - K[2] * gradient / (length + ridge), all(0));
    *state = alpha;
    return (Step){alpha - old, alpha, gradient, (old - alpha) * gradient * cost * (length + ridge)};
}

/* The same for the logistic loss. `state` holds t = logit(alpha / cost), which float32 resolves
 * at both ends. The minimum is the root of t + margin + length * (alpha(t) - old alpha). */
HELPER Step logistic_step(floats *state, floats margin, floats cost, float length, flags live) {
    floats t = *state, share = sigmoid(t), old = cost * share, stiffness = length * cost;
    floats target = smaller(larger(-margin, all(-LOGIT_LIMIT)), all(LOGIT_LIMIT));
    floats gradient = only(live, t - target), residual = gradient;
    floats gap = 0.5f * old * (1.0f - share) * gradient * gradient;
    floats enough = 0.25f * magnitude(gradient) + 1e-4f;
    for (int round = 0; round < 40; round++) {
        /* Newton's step cannot overshoot where the sigmoid flattens. Towards t = 0 its slope
         * grows at most e-fold per unit, so 2u / (2 + u) < log(1 + u) cannot either. */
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
    *state = t;
    return (Step){cost * share - old, cost * share, gradient, gap};
}

/* One pass of dual coordinate descent over the rows in `block->order`, for the live lanes. */
HELPER void PATH(sweep)(const Problem *problem, Block *block, Progress *progress, int logistic) {
    const Matrix X = problem->X;
    const int32_t *order = block->order;
    float *weights = block->weights;
    const float cost = problem->cost, ridge = 0.5f / cost, pull = block->pull;
    floats bias[VECTORS], high[VECTORS], low[VECTORS], gap[VECTORS], total[VECTORS], sum[VECTORS];
    floats positive_cost[VECTORS], positive_ridge[VECTORS];
    flags live[VECTORS];
    EACH_VECTOR(v) {
        bias[v] = ((floats *)block->bias)[v];
        sum[v] = high[v] = low[v] = gap[v] = total[v] = all(0);
        positive_cost[v] = ((floats *)block->positive_cost)[v];
        positive_ridge[v] = 0.5f / positive_cost[v];
        live[v] = from_bits(block->live, v);
    }
    for (int64_t turn = 0; turn < X.rows; turn++) {
        prefetch_turns(problem, block, turn);
        int64_t row = order[turn];
        floats *state = (floats *)(block->duals + row * LANES), scores[VECTORS], steps[VECTORS];
        EACH_VECTOR(v) scores[v] = all(0);
        dot_row(&X, row, weights, scores);
        lane_set positives = block->positives[row];
        flags moved = {0};
        float length = problem->lengths[row] + pull;
        EACH_VECTOR(v) {
            flags positive = from_bits(positives, v), flip = ~positive & INT32_MIN;
            floats margin = (floats)((flags)(scores[v] + (bias[v] + pull * sum[v])) ^ flip);
            floats own_cost = choose(positive, positive_cost[v], all(cost));
            Step step = logistic ? logistic_step(state + v, margin, own_cost, length, live[v])
                                 : hinge_step(state + v, margin, own_cost,
                                              choose(positive, positive_ridge[v], all(ridge)),
                                              length, live[v]);
            steps[v] = (floats)((flags)step.change ^ flip);
            sum[v] += steps[v];
            moved |= step.change != 0.0f;
            high[v] = larger(high[v], step.gradient);
            low[v] = smaller(low[v], step.gradient);
            gap[v] += step.gap;
            total[v] += step.alpha;
        }
        if (to_bits(moved, 0)) add_row(&X, row, weights, steps);
    }
    EACH_VECTOR(v) {
        ((floats *)progress->drift)[v] = sum[v];
        ((floats *)progress->spread)[v] = high[v] - low[v];
        ((floats *)progress->gap)[v] = gap[v];
        ((floats *)progress->total)[v] = total[v];
    }
}

static TARGET void PATH(sweep_hinge)(const Problem *problem, Block *block, Progress *progress) {
    PATH(sweep)(problem, block, progress, 0);
}

static TARGET void PATH(sweep_logistic)(const Problem *problem, Block *block, Progress *progress) {
    PATH(sweep)(problem, block, progress, 1);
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
    EACH_VECTOR(v) ((floats *)bias)[v] += lost[v];
}

/* Write the first `lanes` scores of each row to `out`, whose rows are `stride` apart. */
static TARGET void PATH(score)(const Matrix *X, const float *weights, const float *bias, int lanes,
                               float *out, int64_t stride) {
    for (int64_t row = 0; row < X->rows; row++) {
        floats sums[VECTORS];
        float scores[LANES];
        EACH_VECTOR(v) sums[v] = all(0);
        dot_row(X, row, weights, sums);
        float *target = lanes == LANES ? out + row * stride : scores;
        EACH_VECTOR(v) ((floats *)target)[v] = sums[v] + ((const floats *)bias)[v];
        if (lanes < LANES) memcpy(out + row * stride, scores, lanes * sizeof(float));
    }
}

static const Path PATH(path) = {PATH(sweep_hinge), PATH(sweep_logistic), PATH(mark), PATH(score)};

#undef WIDTH
#undef TARGET
#undef PATH
#undef SIGN_BITS
