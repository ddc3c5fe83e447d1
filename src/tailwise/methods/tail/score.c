/* Decision values of a block of labels. Each label's terms are added in its own fixed order, so
 * its score depends neither on the other labels nor on the CPU's vector width. */
#include "rows.h"

#if defined(__x86_64__) && defined(__GLIBC__) && __has_attribute(target_clones)
#define FOR_EACH_CPU __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

/* A table holds one positive and one negative centre of each of GROUP labels. */
enum { GROUP = 16, LANES = 2 * GROUP, ROWS_PER_TILE = 256 };

typedef float Octet __attribute__((vector_size(32), aligned(4), may_alias));

/* Summed as dot products are, which puts a row at a distance of exactly 0 from its copy. */
void squared_lengths(const Matrix *X, float *lengths) {
    for (int64_t row = 0; row < X->rows; row++) {
        float sum = 0;
        for (int32_t at = X->starts[row]; at < X->starts[row + 1]; at++)
            sum += X->values[at] * X->values[at];
        lengths[row] = sum;
    }
}

/* A block of classifiers; `Classifiers` in classifiers.py says more. Label i has 2 * per_side[i]
 * centres from first[i] on, and its neighbours are rows of a heads x rows table of scores. */
typedef struct {
    int64_t labels, k;
    const int64_t *first, *per_side;
    const int32_t *member_starts, *members;
    const float *centre_lengths, *centre_weights;
    const int64_t *neighbours;
    const float *head_weights, *bias;
} Model;

/* Set `sums` (rows x GROUP) to the bias and weighted head scores of `used` labels from `group`. */
FOR_EACH_CPU
static void weigh_heads(const Model *model, int64_t group, int used, const float *head_scores,
                        int64_t n_rows, float *sums) {
    float tile[GROUP][ROWS_PER_TILE] = {0};
    for (int64_t start = 0; start < n_rows; start += ROWS_PER_TILE) {
        int64_t rows = n_rows - start < ROWS_PER_TILE ? n_rows - start : ROWS_PER_TILE;
        for (int64_t lane = 0, label = group; lane < used; lane++, label++) {
            for (int64_t row = 0; row < rows; row++) tile[lane][row] = model->bias[label];
            for (int64_t at = label * model->k; at < (label + 1) * model->k; at++) {
                const float *scores = head_scores + model->neighbours[at] * n_rows + start;
                float weight = model->head_weights[at];
                for (int64_t row = 0; row < rows; row++) tile[lane][row] += weight * scores[row];
            }
        }
        for (int64_t row = 0; row < rows; row++)
            for (int64_t lane = 0; lane < GROUP; lane++) *sums++ = tile[lane][row];
    }
}

/* Add to `sums` each row's weighted distances to the centres in `table`. */
FOR_EACH_CPU
static void weigh_distances(const Matrix *X, const float *table, const float *restrict lengths,
                            const float *restrict weights, float *restrict sums) {
    for (int64_t row = 0; row < X->rows; row++, sums += GROUP) {
        Octet dots[LANES / 8] = {0};
        for (int64_t at = X->starts[row], end = X->starts[row + 1]; at < end; at++) {
            const Octet *cells = (const Octet *)(table + (int64_t)X->ids[at] * LANES);
            for (int64_t v = 0; v < LANES / 8; v++) dots[v] += X->values[at] * cells[v];
        }
        float terms[LANES], length = X->lengths[row];
        for (int64_t v = 0; v < LANES / 8; v++) ((Octet *)terms)[v] = dots[v];
        for (int64_t lane = 0; lane < LANES; lane++)
            terms[lane] = squared_distance(length, lengths[lane], terms[lane]);
        for (int64_t lane = 0; lane < LANES; lane++)
            terms[lane] = weights[lane] * sqrtf(terms[lane]);
        for (int64_t lane = 0; lane < GROUP; lane++)
            sums[lane] += terms[lane] + terms[GROUP + lane];
    }
}

/* Put in `table` the positive and the negative centre number `pass` of each label of the
 * group that has one. Returns whether any has. */
static int load_centres(const Model *model, int64_t group, int used, int64_t pass,
                        const Matrix *train, float *table, float *lengths, float *weights) {
    int loaded = 0;
    for (int lane = 0; lane < LANES; lane++) {
        int64_t label = group + lane % GROUP;
        if (lane % GROUP >= used || pass >= model->per_side[label]) continue;
        if (!loaded++) memset(table, 0, train->features * LANES * sizeof(float));
        int64_t centre = model->first[label] + lane / GROUP * model->per_side[label] + pass;
        int64_t start = model->member_starts[centre], end = model->member_starts[centre + 1];
        for (int64_t at = start; at < end; at++) {
            look_ahead(train, model->members, at, end);
            add_row(table, LANES, lane, train, model->members[at], 1.0f / (end - start));
        }
        lengths[lane] = model->centre_lengths[centre];
        weights[lane] = model->centre_weights[centre];
    }
    return loaded;
}

/* Fill `scores`, rows of X x labels. Returns 1 if memory runs out. */
int score_labels(const Matrix *X, const Matrix *train, const Model *model, const float *head_scores,
                 float *scores) {
    float *table = aligned_alloc(64, (X->features + 1) * LANES * sizeof(float));
    float *sums = aligned_alloc(64, (X->rows + 1) * GROUP * sizeof(float));
    int failed = !table || !sums;
    for (int64_t group = 0; group < model->labels && !failed; group += GROUP) {
        int used = model->labels - group < GROUP ? model->labels - group : GROUP;
        weigh_heads(model, group, used, head_scores, X->rows, sums);
        for (int64_t pass = 0;; pass++) {
            float lengths[LANES] = {0}, weights[LANES] = {0};
            if (!load_centres(model, group, used, pass, train, table, lengths, weights)) break;
            weigh_distances(X, table, lengths, weights, sums);
        }
        for (int64_t row = 0; row < X->rows; row++)
            memcpy(scores + row * model->labels + group, sums + row * GROUP, used * sizeof(float));
    }
    free(table), free(sums);
    return failed;
}
