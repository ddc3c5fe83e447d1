/* Decision values of a block of labels. Each label's terms are added in its own fixed order, so
 * its score depends neither on the other labels nor on the CPU's vector width. */
#include "rows.h"

#if defined(__x86_64__) && defined(__GLIBC__) && __has_attribute(target_clones)
#define FOR_EACH_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

/* A table holds one positive and one negative centre of each of GROUP labels. */
enum { GROUP = 16, LANES = 2 * GROUP };

/* Summed as dot products are, which puts a row at a distance of exactly 0 from its copy. */
void squared_lengths(const Matrix *X, float *lengths) {
    for (int64_t row = 0; row < X->rows; row++) {
        float sum = 0;
        for (int32_t at = X->starts[row]; at < X->starts[row + 1]; at++)
            sum += X->values[at] * X->values[at];
        lengths[row] = sum;
    }
}

/* Set `scores` (rows x labels) to each label's bias plus its weighted head scores. */
void weigh_heads(const float *head_scores, int64_t n_rows, int64_t n_heads, int64_t n_labels,
                 int64_t neighbours, const int32_t *columns, const float *weights,
                 const float *biases, float *scores) {
    for (int64_t row = 0; row < n_rows; row++, head_scores += n_heads)
        for (int64_t label = 0, at = 0; label < n_labels; label++) {
            float sum = biases[label];
            for (int64_t end = at + neighbours; at < end; at++)
                sum += weights[at] * head_scores[columns[at]];
            *scores++ = sum;
        }
}

FOR_EACH_CPU
static void add_table(const Matrix *X, const float *table, const float *lengths,
                      const float *weights, int used, int64_t stride, float *scores) {
    for (int64_t row = 0; row < X->rows; row++, scores += stride) {
        float terms[LANES] = {0};
        for (int32_t at = X->starts[row], end = X->starts[row + 1]; at < end; at++) {
            const float *cells = table + (int64_t)X->ids[at] * LANES;
            for (int lane = 0; lane < LANES; lane++) terms[lane] += X->values[at] * cells[lane];
        }
        for (int lane = 0; lane < LANES; lane++)
            terms[lane] = squared_distance(X->lengths[row], lengths[lane], terms[lane]);
        for (int lane = 0; lane < LANES; lane++) terms[lane] = weights[lane] * sqrtf(terms[lane]);
        for (int lane = 0; lane < used; lane++) scores[lane] += terms[lane] + terms[GROUP + lane];
    }
}

/* Add each label's weighted distances to `scores`. A label's 2 * per_side centres start at row
 * `first` of `members`, which lists the rows of `train` that each is the mean of. Returns 1 if
 * memory runs out. */
int add_distances(const Matrix *X, const Matrix *train, const int32_t *member_starts,
                  const int32_t *members, const float *centre_lengths, const float *centre_weights,
                  int64_t n_labels, const int64_t *first, const int64_t *per_side, float *scores) {
    size_t bytes = (X->features + 1) * LANES * sizeof(float);
    float *table = aligned_alloc(64, bytes);
    if (!table) return 1;
    for (int64_t group = 0; group < n_labels; group += GROUP) {
        int used = n_labels - group < GROUP ? n_labels - group : GROUP;
        int64_t passes = 0;
        for (int64_t label = group; label < group + used; label++)
            if (per_side[label] > passes) passes = per_side[label];
        for (int64_t pass = 0; pass < passes; pass++) {
            float lengths[LANES] = {0}, weights[LANES] = {0};
            memset(table, 0, bytes);
            for (int lane = 0; lane < LANES; lane++) {
                int64_t label = group + lane % GROUP;
                if (label >= n_labels || pass >= per_side[label]) continue;
                int64_t centre = first[label] + lane / GROUP * per_side[label] + pass;
                int32_t start = member_starts[centre], end = member_starts[centre + 1];
                for (int32_t at = start; at < end; at++)
                    add_row(table, LANES, lane, train, members[at], 1.0f / (end - start));
                lengths[lane] = centre_lengths[centre], weights[lane] = centre_weights[centre];
            }
            add_table(X, table, lengths, weights, used, n_labels, scores + group);
        }
    }
    free(table);
    return 0;
}
