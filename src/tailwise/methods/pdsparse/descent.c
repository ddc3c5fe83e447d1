/* PD-Sparse's block coordinate descent on the dual, a row at a time.
 *
 * Row i has a variable alpha for each label of its active set. v = sum of alpha * x, and the
 * weights are w = v shrunk towards 0 by l1. Labels are known by key: their id plus 1. */
#include "simplex.h"
#include "table.h"

/* A row's labels, its positives first, each with its alpha. */
typedef struct {
    Slot *slots;
    int64_t size, positives;
} Active;

typedef struct {
    int64_t rows, features, labels;
    float l1, C;
    /* While refitting, v holds the new weights and w only says which may be non-zero. */
    int refitting;
    Table *v, *w;
    Active *active;
    /* Scratch space, with a place for every key. */
    float *scores;
    double *targets, *sorted;
    Slot *best, *changes;
} Solver;

void destroy(Solver *s) {
    for (int64_t j = 0; s->v && s->w && j < s->features; j++) empty(s->v + j), empty(s->w + j);
    for (int64_t i = 0; s->active && i < s->rows; i++) free(s->active[i].slots);
    free(s->v), free(s->w), free(s->active), free(s->scores);
    free(s->targets), free(s->sorted), free(s->best), free(s->changes), free(s);
}

/* A solver at alpha = 0, or NULL if memory runs out. */
Solver *create(const Matrix *Y, int64_t features, float l1, float C) {
    Solver *s = malloc(sizeof(Solver));
    if (!s) return NULL;
    int64_t keys = Y->width + 1;
    *s = (Solver){
        Y->rows, features, Y->width, l1, C,
        .v = calloc(features + 1, sizeof(Table)), .w = calloc(features + 1, sizeof(Table)),
        .active = calloc(Y->rows + 1, sizeof(Active)), .scores = calloc(keys, sizeof(float)),
        .targets = calloc(keys, sizeof(double)), .sorted = calloc(keys, sizeof(double)),
        .best = calloc(keys, sizeof(Slot)), .changes = calloc(keys, sizeof(Slot)),
    };
    int ok = s->v && s->w && s->active && s->scores && s->targets && s->sorted && s->best &&
             s->changes;
    for (int64_t row = 0; ok && row < Y->rows; row++) {
        int64_t start = Y->starts[row], n = Y->starts[row + 1] - start;
        s->active[row] = (Active){calloc(n + 1, sizeof(Slot)), n, n};
        ok = s->active[row].slots != NULL;
        for (int64_t i = 0; ok && i < n; i++) s->active[row].slots[i].key = Y->columns[start + i] + 1;
    }
    if (!ok) destroy(s);
    return ok ? s : NULL;
}

FOR_EACH_CPU(void, score_all, (Solver *s, const Matrix *X, int64_t row), (s, X, row)) {
    memset(s->scores, 0, (s->labels + 1) * sizeof(float));
    for (int64_t at = X->starts[row]; at < X->starts[row + 1]; at++)
        add_table(s->w + X->columns[at], X->values[at], s->scores, s->labels);
}

/* Let the keys from `first` to before `end` compete for the `wanted` places of s->best. */
FOR_EACH_CPU(void, keep_best, (Solver *s, int64_t first, int64_t end, int64_t wanted),
             (s, first, end, wanted)) {
    enum { STRETCH = 64 };
    for (; first < end; first += STRETCH) {
        int64_t last = first + STRETCH < end ? first + STRETCH : end;
        /* Most stretches hold nothing better, which vectors find out quickly. */
        float worst = s->best[wanted - 1].value;
        int better = 0;
        for (int64_t key = first; key < last; key++) better |= s->scores[key] > worst;
        for (int64_t key = first; better && key < last; key++) {
            int64_t at = wanted - 1;
            if (!(s->scores[key] > s->best[at].value)) continue;
            for (; at && s->scores[key] > s->best[at - 1].value; at--) s->best[at] = s->best[at - 1];
            s->best[at] = (Slot){key, s->scores[key]};
        }
    }
}

/* Put the highest scores in s->best, and return how many are above -inf. Of equal scores, the
 * first from label `start` onwards wins. */
static int64_t find_best(Solver *s, int64_t wanted, int64_t start) {
    if (wanted > s->labels) wanted = s->labels;
    for (int64_t at = 0; at < wanted; at++) s->best[at] = (Slot){0, -INFINITY};
    keep_best(s, start + 1, s->labels + 1, wanted);
    keep_best(s, 1, start + 1, wanted);
    while (wanted && !s->best[wanted - 1].key) wanted--;
    return wanted;
}

/* Add the worst offenders to a row's active set, and put the set's scores in s->targets. */
static int widen(Solver *s, const Matrix *X, int64_t row, int64_t wanted, int64_t start) {
    Active *active = s->active + row;
    score_all(s, X, row);
    for (int64_t i = 0; i < active->size; i++) {
        s->targets[i] = s->scores[active->slots[i].key];
        s->scores[active->slots[i].key] = -INFINITY;
    }
    int64_t found = find_best(s, wanted, start);
    Slot *slots = realloc(active->slots, (active->size + found) * sizeof(Slot));
    if (!slots) return 1;
    active->slots = slots;
    for (int64_t i = 0; i < found; i++) {
        s->targets[active->size] = s->best[i].value;
        slots[active->size++] = (Slot){s->best[i].key, 0};
    }
    return 0;
}

static void score_active(Solver *s, const Matrix *X, int64_t row) {
    const Active *active = s->active + row;
    memset(s->targets, 0, active->size * sizeof(double));
    for (int64_t at = X->starts[row]; at < X->starts[row + 1]; at++)
        for (int64_t i = 0; i < active->size; i++)
            s->targets[i] += X->values[at] * get(s->v + X->columns[at], active->slots[i].key);
}

/* Move a row's alphas, given its scores in s->targets. Returns the number of s->changes. */
static int64_t step(Solver *s, Active *active, double length) {
    for (int64_t i = 0; i < active->size; i++) {
        double alpha = active->slots[i].value, score = s->targets[i];
        s->targets[i] = i < active->positives ? alpha - score / length : (1 + score) / length - alpha;
    }
    project(s->targets, active->positives, active->size, s->C, s->sorted);
    int64_t changed = 0, kept = 0;
    for (int64_t i = 0; i < active->size; i++) {
        Slot before = active->slots[i];
        float alpha = i < active->positives ? s->targets[i] : -s->targets[i];
        if (alpha != before.value) s->changes[changed++] = (Slot){before.key, alpha - before.value};
        if (alpha != 0 || i < active->positives || s->refitting)
            active->slots[kept++] = (Slot){before.key, alpha};
    }
    active->size = kept;
    return changed;
}

static inline float shrink(float v, float by) { return v > by ? v - by : v < -by ? v + by : 0; }

static int add_to_weight(Solver *s, int64_t feature, int32_t key, float change) {
    if (s->refitting && get(s->w + feature, key) == 0) return 0;
    float *v = place(s->v + feature, key, s->labels);
    if (!v) return 1;
    float before = *v;
    /* An alpha that returns to 0 must leave no rounding error, or v would fill up with them. */
    *v = fabsf(before + change) < 1e-5f * fabsf(change) ? 0 : before + change;
    if (s->refitting || shrink(*v, s->l1) == shrink(before, s->l1)) return 0;
    float *w = place(s->w + feature, key, s->labels);
    if (w) *w = shrink(*v, s->l1);
    return !w;
}

/* Visit the rows in `order`, each with a label from which its ties are broken. Returns 1 if memory
 * runs out. */
int epoch(Solver *s, const Matrix *X, const int64_t *order, const int64_t *tie_starts,
          int64_t candidates) {
    for (int64_t visit = 0; visit < s->rows; visit++) {
        int64_t row = order[visit];
        Active *active = s->active + row;
        double length = 0;
        for (int64_t at = X->starts[row]; at < X->starts[row + 1]; at++)
            length += (double)X->values[at] * X->values[at];
        if (length == 0 || active->positives == 0) continue;
        if (s->refitting)
            score_active(s, X, row);
        else if (widen(s, X, row, candidates, tie_starts[visit]))
            return 1;
        if (active->size == active->positives) continue;
        int64_t changed = step(s, active, length);
        for (int64_t at = X->starts[row]; at < X->starts[row + 1]; at++)
            for (const Slot *change = s->changes; change < s->changes + changed; change++)
                if (add_to_weight(s, X->columns[at], change->key, change->value * X->values[at]))
                    return 1;
    }
    return 0;
}

/* Start again from alpha = 0 and without l1, on the present non-zero weights and active sets. */
void start_refit(Solver *s) {
    s->refitting = 1;
    for (int64_t j = 0; j < s->features; j++) empty(s->v + j);
    for (int64_t row = 0; row < s->rows; row++)
        for (int64_t i = 0; i < s->active[row].size; i++) s->active[row].slots[i].value = 0;
}

/* Each row's best label under the l1 weights. */
void best_labels(Solver *s, const Matrix *X, int64_t *labels) {
    for (int64_t row = 0; row < X->rows; row++) {
        score_all(s, X, row);
        labels[row] = find_best(s, 1, 0) ? s->best[0].key - 1 : 0;
    }
}

/* Write the weights as a features x labels CSR matrix. Without `labels`, write only `starts`. */
void export_weights(const Solver *s, int64_t *starts, int32_t *labels, float *values) {
    int64_t n = starts[0] = 0;
    for (int64_t j = 0; j < s->features; starts[++j] = n) {
        const Table *table = (s->refitting ? s->v : s->w) + j;
        for (int64_t at = 0; at < (table->dense ? s->labels + 1 : table->capacity); at++) {
            Slot slot = table->dense ? (Slot){at, table->dense[at]} : table->slots[at];
            if (slot.value == 0) continue;
            if (labels) labels[n] = slot.key - 1, values[n] = slot.value;
            n++;
        }
    }
}
