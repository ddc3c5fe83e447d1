/* L1-regularised logistic regression by Newton steps, each found by coordinate descent: the
 * newGLMNET method of Yuan, Ho and Lin (JMLR 2012), which LIBLINEAR also uses. */
#include "../../native/native.h"

#define SUFFICIENT_DECREASE 0.01
#define MOST_HALVINGS 20
#define LEAST_CURVATURE 1e-12

/* A row's margin, its loss's first two derivatives, and the margin's change in a full step. */
typedef struct {
    double margin, slope, curvature, change;
} RowState;

/* A weight that may move in this step: the loss's derivatives, and where the step takes it. */
typedef struct {
    int64_t column;
    double slope, curvature, target;
} Coordinate;

typedef struct {
    int64_t n_rows;
    const int64_t *starts;
    const int32_t *rows;
    const float *values;
    const double *costs;
    RowState *state;
} Regression;

/* How far a weight is from optimal: the least size of a subgradient of the objective. */
static inline double violation(double weight, double slope) {
    if (weight != 0) return fabs(slope + copysign(1, weight));
    return fabs(slope) > 1 ? fabs(slope) - 1 : 0;
}

/* The loss after a share of the step. The rows' derivatives are set for that point. */
static double loss_at(const Regression *problem, double share) {
    double loss = 0;
    for (int64_t i = 0; i < problem->n_rows; i++) {
        RowState *row = problem->state + i;
        double margin = row->margin + share * row->change, cost = problem->costs[i];
        double odds = exp(-fabs(margin)), likelier = 1 / (1 + odds);
        loss += cost * (log(1 + odds) + (margin < 0 ? -margin : 0));
        row->slope = -cost * (margin < 0 ? likelier : odds * likelier);
        row->curvature = cost * odds * likelier * likelier;
    }
    return loss;
}

static void differentiate(const Regression *problem, Coordinate *each) {
    double slope = 0, curvature = LEAST_CURVATURE;
    for (int64_t at = problem->starts[each->column]; at < problem->starts[each->column + 1]; at++) {
        const RowState *row = problem->state + problem->rows[at];
        double value = problem->values[at];
        slope += value * row->slope;
        curvature += value * value * row->curvature;
    }
    each->slope = slope;
    each->curvature = curvature;
}

static inline void swap(Coordinate *first, Coordinate *second) {
    Coordinate kept = *first;
    *first = *second;
    *second = kept;
}

/* Minimise the quadratic model plus the L1 term. Returns the number of sweeps that it took. */
static int find_step(const Regression *problem, Coordinate *free_weights, int64_t n_free,
                     double enough, int most_sweeps, uint64_t *random) {
    RowState *state = problem->state;
    int64_t n_active = n_free;
    double worst_before = INFINITY;
    for (int sweep = 1; sweep <= most_sweeps; sweep++) {
        for (int64_t i = n_active - 1; i > 0; i--)
            swap(free_weights + i, free_weights + ((next_random(random) >> 32) * (i + 1) >> 32));
        double total = 0, worst = 0, settled_below = 1 - worst_before / problem->n_rows;
        for (int64_t i = 0; i < n_active; i++) {
            Coordinate *each = free_weights + i;
            int64_t first = problem->starts[each->column], end = problem->starts[each->column + 1];
            double slope = each->slope;
            for (int64_t at = first; at < end; at++) {
                const RowState *row = state + problem->rows[at];
                slope += problem->values[at] * row->curvature * row->change;
            }
            if (each->target == 0 && fabs(slope) < settled_below) {
                swap(free_weights + i--, free_weights + --n_active);
                continue;
            }
            double off = violation(each->target, slope);
            total += off;
            worst = off > worst ? off : worst;
            double pull = each->target * each->curvature - slope;
            double target = fabs(pull) > 1 ? (pull - copysign(1, pull)) / each->curvature : 0;
            double move = target - each->target;
            if (move == 0) continue;
            if (fabs(move) > 10) { /* The model is not to be trusted where the loss is flat. */
                move = copysign(10, move);
                target = each->target + move;
            }
            each->target = target;
            for (int64_t at = first; at < end; at++)
                state[problem->rows[at]].change += move * problem->values[at];
        }
        if (total <= enough && n_active == n_free) return sweep;
        worst_before = total <= enough ? INFINITY : worst;
        if (total <= enough) n_active = n_free; /* Confirm it on the weights set aside. */
    }
    return most_sweeps + 1;
}

/* Go as far along the step as lowers the objective enough. Returns 0 if no distance does. */
static int take_step(const Regression *problem, const Coordinate *free_weights, int64_t n_free,
                     double *weights, double *loss) {
    double promised = 0;
    for (const Coordinate *each = free_weights; each < free_weights + n_free; each++) {
        double weight = weights[each->column];
        promised += each->slope * (each->target - weight) + fabs(each->target) - fabs(weight);
    }
    double share = 1;
    for (int halving = 0; halving < MOST_HALVINGS; halving++, share /= 2) {
        double new_loss = loss_at(problem, share), rise = new_loss - *loss;
        for (const Coordinate *each = free_weights; each < free_weights + n_free; each++) {
            double weight = weights[each->column];
            rise += fabs(weight + share * (each->target - weight)) - fabs(weight);
        }
        if (!(rise <= SUFFICIENT_DECREASE * share * promised)) continue;
        for (const Coordinate *each = free_weights; each < free_weights + n_free; each++)
            weights[each->column] += share * (each->target - weights[each->column]);
        for (RowState *row = problem->state; row < problem->state + problem->n_rows; row++) {
            row->margin += share * row->change;
            row->change = 0;
        }
        *loss = new_loss;
        return 1;
    }
    return 0;
}

/* Minimise |w|_1 + sum of cost_i log(1 + exp(-w . v_i)), where v_i is row i times its class, +1 or
 * -1, given in CSC form. It stops when the summed violation has fallen to `tolerance` of its first
 * value, or after `most_steps` steps of that many sweeps. Returns -1 if memory runs out. */
int fit_logistic(int64_t n_rows, int64_t n_columns, const int64_t *starts, const int32_t *rows,
                 const float *values, const double *costs, double tolerance, int most_steps,
                 uint64_t random, double *weights) {
    RowState *state = calloc(n_rows * sizeof(RowState) + n_columns * sizeof(Coordinate), 1);
    if (!state) return -1;
    Coordinate *free_weights = (Coordinate *)(state + n_rows);
    Regression problem = {n_rows, starts, rows, values, costs, state};
    for (int64_t column = 0; column < n_columns; column++) weights[column] = 0;

    double loss = loss_at(&problem, 0), at_first = 0, inner_tolerance = 1, worst_before = INFINITY;
    for (int step = 0; step < most_steps; step++) {
        double total = 0, worst = 0;
        int64_t n_free = 0;
        for (int64_t column = 0; column < n_columns; column++) {
            Coordinate each = {.column = column, .target = weights[column]};
            differentiate(&problem, &each);
            if (each.target == 0 && fabs(each.slope) < 1 - worst_before / n_rows) continue;
            free_weights[n_free++] = each;
            double off = violation(each.target, each.slope);
            total += off;
            worst = off > worst ? off : worst;
        }
        if (step == 0) at_first = total;
        if (total <= tolerance * at_first) break;
        worst_before = worst;
        double enough = inner_tolerance * at_first;
        if (find_step(&problem, free_weights, n_free, enough, most_steps, &random) == 1)
            inner_tolerance /= 4;
        if (!take_step(&problem, free_weights, n_free, weights, &loss)) break;
    }
    free(state);
    return 0;
}
